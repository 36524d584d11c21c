/* Follows the rings of a step's ranks on one node, from each rank's start to its end. */
#ifndef JOBPROF_COLLECTORS_TRACES_RINGS_H
#define JOBPROF_COLLECTORS_TRACES_RINGS_H

#include "collectors/traces/output.h"

struct tracing_order {
    const char *step_spool;
    int end; /* a descriptor that becomes readable when the step has ended */

    /* Called when the first rank is there. Gives how many ranks to expect, too. */
    struct trace_output *(*open_output)(const void *context, unsigned *ranks);
    const void *context;
};

void rings_follow(const struct tracing_order *order);

#endif
