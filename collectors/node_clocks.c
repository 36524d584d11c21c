#include "collectors/node_clocks.h"

#include <glib.h>
#include <math.h>

static bool counts_cycles(const struct record_process *process)
{
    return process->tick_source == TICKS_CYCLE_COUNTER;
}

void node_clocks_add(struct node_clocks *clocks, const struct record_process *process)
{
    struct tick_scale *best = &clocks->by_source[counts_cycles(process)];
    if (process->last.ticks > process->first.ticks &&
        process->last.monotonic_ns > process->first.monotonic_ns &&
        process->last.ticks - process->first.ticks > best->last.ticks - best->first.ticks)
        *best = (struct tick_scale){process->first, process->last};
}

struct rank_clock node_clock_of(const struct node_clocks *clocks,
                                const struct record_process *process, const char *test_clock)
{
    const struct tick_scale *scale = &clocks->by_source[counts_cycles(process)];
    char *rest = NULL;
    double offset_ns = g_ascii_strtod(test_clock, &rest) * NS_PER_SECOND;
    rest += strspn(rest, " ");
    double rate = 1 + (*rest == ',' ? g_ascii_strtod(rest + 1, NULL) / 1e6 : 0);
    struct tick_line line = {
        .first_ticks = scale->first.ticks,
        .first_ns = bounded_ns((double)scale->first.monotonic_ns * rate + offset_ns),
        .ns_per_tick = fabs(rate) * (double)(scale->last.monotonic_ns - scale->first.monotonic_ns) /
                       (double)MAX(scale->last.ticks - scale->first.ticks, 1)};
    return (struct rank_clock){line, 2 * g_str_hash(test_clock) + counts_cycles(process)};
}
