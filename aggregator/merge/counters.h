/* Events summed over nodes and steps. */
#ifndef JOBPROF_AGGREGATOR_MERGE_COUNTERS_H
#define JOBPROF_AGGREGATOR_MERGE_COUNTERS_H

#include <glib.h>

#include "formats/part.h"

#define NODES_NAMED 3

struct counter_sum {
    struct part_counter total; /* its label has the first reason that a node has given */
    unsigned parts;
    unsigned failures; /* of those, how many have given a reason */
    const char *failed_nodes[NODES_NAMED];
};

/* sums is an array of struct counter_sum, in which a name and a role come once. */
void counters_add(GArray *sums, const struct counter_sum *more);

#endif
