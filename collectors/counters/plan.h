/* Which events a step counts. Uses libc alone. */
#ifndef JOBPROF_COLLECTORS_COUNTERS_PLAN_H
#define JOBPROF_COLLECTORS_COUNTERS_PLAN_H

#include "collectors/counters/counting.h"
#include "formats/watch.h"

struct plan {
    struct core_types types;
    bool spares_pmu; /* nothing else wants a counter, so samples may take one */
    size_t count;
    struct event events[MAX_EVENTS];
};

/* Names are resolved by the program jobprof-events, in a child. That calls become_user first,
 * unless it is NULL, and goes on only if it returns 0. Nothing that the child says is trusted. */
void plan_make(struct plan *plan, const struct watch_order *order, const char *resolver,
               int (*become_user)(void));

#endif
