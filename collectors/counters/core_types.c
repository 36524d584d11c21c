#include "collectors/counters/core_types.h"

#include <glob.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>

#include "collectors/watcher/proc.h"

/* From Linux 5.13 on, the upper half of a generic event's config may name the PMU. */
#define PMU_TYPE_SHIFT 32

/* A core's PMU has the file `cpus`, where others have `cpumask`. */
struct core_types core_types_find(const char *root)
{
    struct core_types types = {0};
    char pattern[PATH_MAX];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/sys/bus/event_source/devices/*/cpus", root);
    if (glob(pattern, 0, NULL, &found) != 0)
        return types;
    for (; types.count < found.gl_pathc && types.count < MAX_CORE_TYPES; types.count++) {
        char text[32];
        char *folder = found.gl_pathv[types.count];
        *strrchr(folder, '/') = '\0';
        kernel_file_read(text, sizeof text, "%s/type", folder);
        types.each[types.count].pmu_type = (uint32_t)strtoul(text, NULL, 10);
        snprintf(types.each[types.count].name, CORE_TYPE_NAME_SIZE, "%s", strrchr(folder, '/') + 1);
    }
    globfree(&found);
    return types;
}

void event_set_codes(struct event *event, struct event_code code, const struct core_types *types)
{
    bool is_generic = code.type == PERF_TYPE_HARDWARE || code.type == PERF_TYPE_HW_CACHE;
    event->code_count = 1;
    event->codes[0] = code;
    if (types->count < 2 || !(is_generic || code.type == PERF_TYPE_RAW))
        return;
    event->code_count = types->count;
    for (unsigned i = 0; i < types->count; i++) {
        uint64_t pmu_type = types->each[i].pmu_type;
        event->codes[i] = (struct event_code){
            .type = is_generic ? code.type : (uint32_t)pmu_type,
            .config = is_generic ? code.config | pmu_type << PMU_TYPE_SHIFT : code.config};
        memcpy(event->core_types[i], types->each[i].name, CORE_TYPE_NAME_SIZE);
    }
}
