/* The ranks of a node read one counter. They are all scaled alike, by the rank that has measured
 * its rate best, so that their times stay exactly comparable. */
#ifndef JOBPROF_COLLECTORS_NODE_CLOCKS_H
#define JOBPROF_COLLECTORS_NODE_CLOCKS_H

#include "formats/record.h"
#include "formats/tick_line.h"

/* Empty when zeroed. */
struct node_clocks {
    struct tick_scale {
        struct clock_reading first;
        struct clock_reading last;
    } by_source[TICKS_CYCLE_COUNTER + 1];
};

void node_clocks_add(struct node_clocks *clocks, const struct record_process *process);

struct rank_clock {
    struct tick_line line;
    uint32_t number; /* the same for ranks that share it */
};

/* The last argument is the rank's JOBPROF_TEST_CLOCK, which makes its clock another machine's. */
struct rank_clock node_clock_of(const struct node_clocks *clocks,
                                const struct record_process *process, const char *test_clock);

#endif
