/* Reads the clock in a loop under 20 frames and 40 KiB of stack. For each of some windows of time
 * it prints the share that brief interruptions took. */
#include <stdio.h>
#include <stdlib.h>

#include "formats/clock.h"

/* A turn of the loop takes 30 ns. Anything longer than an interrupt is another process's turn. */
#define LEAST_GAP_NS 500
#define MOST_GAP_NS 200000

#define WINDOWS 10
#define WINDOW_NS (100 * NS_PER_MS)

static double interrupted_share(void)
{
    uint64_t lost_ns = 0;
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t before_ns = start_ns;
    while (before_ns - start_ns < WINDOW_NS) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (now_ns - before_ns > LEAST_GAP_NS && now_ns - before_ns < MOST_GAP_NS)
            lost_ns += now_ns - before_ns;
        before_ns = now_ns;
    }
    return (double)lost_ns / (double)(before_ns - start_ns);
}

/* NOLINTNEXTLINE(misc-no-recursion): the stack is the point */
__attribute__((noinline)) static double descend(int frames)
{
    volatile char locals[2048] = "";
    double share = frames ? descend(frames - 1) : interrupted_share();
    return share + locals[0];
}

int main(void)
{
    for (int i = 0; i < WINDOWS; i++)
        printf("interrupted %.6f\n", descend(20));
    return EXIT_SUCCESS;
}
