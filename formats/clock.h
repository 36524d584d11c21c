/* The clock of rank records. Its ticks mean something only on the node that read them. */
#ifndef JOBPROF_FORMATS_CLOCK_H
#define JOBPROF_FORMATS_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND 1000000000
#define NS_PER_MS UINT64_C(1000000)

enum tick_source {
    TICKS_MONOTONIC,
    TICKS_CYCLE_COUNTER
};

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_ticks(uint32_t source)
{
#ifdef __x86_64__
    if (__builtin_expect(source == TICKS_CYCLE_COUNTER, 1))
        return __builtin_ia32_rdtsc();
#else
    (void)source;
#endif
    return clock_ns(CLOCK_MONOTONIC);
}

/* Two of these give the ticks' rate. */
struct clock_reading {
    uint64_t ticks;
    uint64_t monotonic_ns;
};

#endif
