/* Work that takes a given CPU time, nearly all of it in the function that this is inlined into. */
#ifndef JOBPROF_TESTS_PROGRAMS_SAMPLE_SPIN_H
#define JOBPROF_TESTS_PROGRAMS_SAMPLE_SPIN_H

#include <time.h>

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* A macro, so that its line is the caller's. */
#define SPIN(seconds)                                                                              \
    for (double end = thread_seconds() + (seconds); thread_seconds() < end;)                       \
        for (int turn = 0; turn < 1000000; turn++)                                                 \
    __asm__ volatile("")

/* With -fno-optimize-sibling-calls. */
#define OWN_FRAME __attribute__((noinline))

#endif
