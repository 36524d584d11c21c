/* A rank's call log as sections of a part: ticks become nanoseconds of the node's clock. */
#ifndef JOBPROF_COLLECTORS_CALL_LOG_H
#define JOBPROF_COLLECTORS_CALL_LOG_H

#include "collectors/symbols/places.h"

/* The ranks of a node read one counter. They are all scaled alike, by the rank that has measured
 * its rate best, so that their times stay exactly comparable. Empty when zeroed. */
struct node_clocks {
    struct tick_scale {
        struct clock_reading first;
        struct clock_reading last;
    } by_source[TICKS_CYCLE_COUNTER + 1];
};

void node_clocks_add(struct node_clocks *clocks, const struct record_process *process);

/* After the rank's other sections. The places may be NULL. */
void write_call_log(const char *path, const struct record *record, const struct node_clocks *clocks,
                    const struct places *places, struct part_writer *writer);

#endif
