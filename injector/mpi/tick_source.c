#include "injector/mpi/tick_source.h"

#include <stdbool.h>
#include <stdlib.h>

#ifdef __x86_64__

#include <cpuid.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool cpu_says_invariant(void)
{
    const unsigned power_management_leaf = 0x80000007;
    const unsigned invariant_counter = 1U << 8;
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    return __get_cpuid(power_management_leaf, &eax, &ebx, &ecx, &edx) && (edx & invariant_counter);
}

/* Hypervisors often hide the CPU's word, so that a guest can be moved. */
static bool kernel_keeps_time_by_it(void)
{
    char name[8] = "";
    int file = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                    O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_counter = read(file, name, sizeof name - 1) > 0 && strcmp(name, "tsc\n") == 0;
    close(file);
    return is_counter;
}

static bool counter_is_steady(void)
{
    return kernel_keeps_time_by_it() || cpu_says_invariant();
}

#else

/* Arm's runs at one rate for all cores, and Linux lets every process read it. */
static bool counter_is_steady(void)
{
    return true;
}

#endif

enum tick_source best_tick_source(void)
{
    if (getenv("JOBPROF_TEST_NO_CYCLE_COUNTER"))
        return TICKS_MONOTONIC;
    return counter_is_steady() ? TICKS_CYCLE_COUNTER : TICKS_MONOTONIC;
}
