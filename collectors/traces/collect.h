/* What a part says about a rank's trace. */
#ifndef JOBPROF_COLLECTORS_TRACES_COLLECT_H
#define JOBPROF_COLLECTORS_TRACES_COLLECT_H

#include "collectors/node_clocks.h"
#include "collectors/symbols/places.h"

struct traced_rank {
    const char *step_spool;
    const struct record *record;
    const struct part_rank *rank;
    const struct node_clocks *clocks;
    const struct places *places; /* may be NULL */
};

/* After the rank's other sections. Does nothing for one that was not traced. */
void write_trace_facts(const struct traced_rank *traced, struct part_writer *writer);

#endif
