/* perf's names for cache events: a cache, then an operation and a result. */
#include <linux/perf_event.h>

#include "collectors/events/sources/source.h"

static const struct {
    const char *name;
    const char *description;
} caches[] = {
    [PERF_COUNT_HW_CACHE_L1D] = {"L1-dcache", "Level 1 data cache"},
    [PERF_COUNT_HW_CACHE_L1I] = {"L1-icache", "Level 1 instruction cache"},
    [PERF_COUNT_HW_CACHE_LL] = {"LLC", "Last level cache"},
    [PERF_COUNT_HW_CACHE_DTLB] = {"dTLB", "Data TLB"},
    [PERF_COUNT_HW_CACHE_ITLB] = {"iTLB", "Instruction TLB"},
    [PERF_COUNT_HW_CACHE_BPU] = {"branch", "Branch predictor"},
    [PERF_COUNT_HW_CACHE_NODE] = {"node", "The NUMA node's memory"},
};

#define ACCESS(operation, result)                                                                  \
    (PERF_COUNT_HW_CACHE_OP_##operation << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const struct {
    const char *name;
    uint64_t config;
    const char *description;
} accesses[] = {
    {"loads", ACCESS(READ, ACCESS), "reads"},
    {"load-misses", ACCESS(READ, MISS), "reads that missed"},
    {"stores", ACCESS(WRITE, ACCESS), "writes"},
    {"store-misses", ACCESS(WRITE, MISS), "writes that missed"},
    {"prefetches", ACCESS(PREFETCH, ACCESS), "prefetches"},
    {"prefetch-misses", ACCESS(PREFETCH, MISS), "prefetches that missed"},
};

static char *name_of(size_t cache, size_t access)
{
    return g_strconcat(caches[cache].name, "-", accesses[access].name, NULL);
}

static bool resolve(const char *name, const struct machine *machine, struct event *event)
{
    for (size_t cache = 0; cache < G_N_ELEMENTS(caches); cache++) {
        for (size_t access = 0; access < G_N_ELEMENTS(accesses); access++) {
            g_autofree char *known = name_of(cache, access);
            if (g_ascii_strcasecmp(name, known) != 0)
                continue;
            struct event_code code = {.type = PERF_TYPE_HW_CACHE,
                                      .config = cache | accesses[access].config};
            event_set_codes(event, code, &machine->core_types);
            return true;
        }
    }
    return false;
}

static void list(const struct machine *machine G_GNUC_UNUSED, GArray *entries)
{
    for (size_t cache = 0; cache < G_N_ELEMENTS(caches); cache++) {
        for (size_t access = 0; access < G_N_ELEMENTS(accesses); access++) {
            g_autofree char *name = name_of(cache, access);
            g_autofree char *description =
                g_strconcat(caches[cache].description, ": ", accesses[access].description, NULL);
            entries_add(entries, name, description);
        }
    }
}

const struct source cache_source = {
    .title = "Cache events",
    .resolve = resolve,
    .list = list,
};
