#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/pmu/guest.h"

/* A Cortex-A57 has these beside its counter of cycles. */
#define GENERAL_COUNTERS 6

static void *loop(void *unused)
{
    uint64_t rounds = (uint64_t)LOOP_INSTRUCTIONS / 2;
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(rounds) : : "cc");
    return unused;
}

static void loop_in_family(void)
{
    pthread_t thread;
    if (fork() == 0) {
        loop(NULL);
        _exit(EXIT_SUCCESS);
    }
    EXPECT(pthread_create(&thread, NULL, loop, NULL) == 0);
    loop(NULL);
    pthread_join(thread, NULL);
    wait(NULL);
}

/* As a tool of the user's would. Returns -1 if the kernel refuses. */
static int open_counter(void)
{
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_HARDWARE,
                                         .config = PERF_COUNT_HW_INSTRUCTIONS,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
}

static double take_least_count(const int *counters, int count)
{
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < count; i++) {
        uint64_t value = 0;
        EXPECT(read(counters[i], &value, sizeof value) == sizeof value);
        EXPECT(ioctl(counters[i], PERF_EVENT_IOC_RESET, 0) == 0);
        least = value < least ? value : least;
    }
    return (double)least;
}

/* It stops between its loops, for the test to look. Returns whether its own counters saw all of
 * the second. */
static bool loop_under_tool(int count)
{
    int counters[GENERAL_COUNTERS];
    for (int i = 0; i < count; i++)
        counters[i] = open_counter();
    loop(NULL);
    take_least_count(counters, count);
    raise(SIGSTOP);
    loop(NULL);
    return take_least_count(counters, count) >= LOOP_INSTRUCTIONS;
}

static void loop_before_tool(void)
{
    for (int i = 0; i < 10; i++)
        loop(NULL);
    raise(SIGSTOP);
}

/* The first keeps its return address in a register, and the second on the stack. */
__attribute__((noinline)) static void leaf(void)
{
    for (int i = 0; i < 8; i++)
        loop(NULL);
}

__attribute__((noinline)) static void branch(void)
{
    leaf();
    for (int i = 0; i < 2; i++)
        loop(NULL);
}

int run_workload(const char *name)
{
    if (strcmp(name, "late-tool") == 0)
        loop_before_tool();
    if (strcmp(name, "small-tool") == 0)
        return loop_under_tool(GENERAL_COUNTERS - 1) ? EXIT_SUCCESS : EXIT_TOOL_SHARED;
    if (strcmp(name, "large-tool") == 0 || strcmp(name, "late-tool") == 0)
        return loop_under_tool(GENERAL_COUNTERS) ? EXIT_SUCCESS : EXIT_TOOL_SHARED;
    if (strcmp(name, "family") == 0)
        loop_in_family();
    else if (strcmp(name, "split") == 0)
        branch();
    else
        loop(NULL);
    if (strcmp(name, "killed") == 0)
        raise(SIGKILL);
    if (strcmp(name, "refused") == 0)
        EXPECT(getuid() == JOB_USER && open_counter() < 0);
    return EXIT_SUCCESS;
}
