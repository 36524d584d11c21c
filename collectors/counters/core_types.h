/* The PMUs of a hybrid CPU's types of core. Uses libc alone. */
#ifndef JOBPROF_COLLECTORS_COUNTERS_CORE_TYPES_H
#define JOBPROF_COLLECTORS_COUNTERS_CORE_TYPES_H

#include "formats/events.h"

struct core_types {
    unsigned count; /* 0 on most x86 CPUs and without a PMU, 1 on most Arm CPUs */
    struct {
        uint32_t pmu_type;
        char name[CORE_TYPE_NAME_SIZE];
    } each[MAX_CORE_TYPES];
};

/* Here and in the other collectors, root is what comes before /sys: "" on a real node. */
struct core_types core_types_find(const char *root);

/* Sets the codes of one of perf's generic events, or of a raw code, for each type of core. */
void event_set_codes(struct event *event, struct event_code code, const struct core_types *types);

#endif
