/* Turns a node's ticks into nanoseconds of its clock. */
#ifndef JOBPROF_FORMATS_TICK_LINE_H
#define JOBPROF_FORMATS_TICK_LINE_H

#include <stdint.h>

struct tick_line {
    uint64_t first_ticks;
    int64_t first_ns;
    double ns_per_tick;
};

/* For figures from a file, which may be anything. A few of these can be added up. */
static inline int64_t bounded_ns(double ns)
{
    const double most_ns = 2e18;
    if (ns > -most_ns && ns < most_ns)
        return (int64_t)ns;
    return ns > 0 ? (int64_t)most_ns : ns < 0 ? -(int64_t)most_ns : 0;
}

static inline int64_t tick_line_ns(const struct tick_line *line, uint64_t ticks)
{
    double since = (double)(int64_t)(ticks - line->first_ticks);
    return line->first_ns + bounded_ns(since * line->ns_per_tick);
}

#endif
