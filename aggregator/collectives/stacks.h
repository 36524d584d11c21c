/* The distinct stacks of a series' calls on each rank. */
#ifndef JOBPROF_AGGREGATOR_COLLECTIVES_STACKS_H
#define JOBPROF_AGGREGATOR_COLLECTIVES_STACKS_H

#include "aggregator/collectives/book.h"
#include "aggregator/collectives/call_list.h"

/* False ends the walk. */
typedef bool stack_visitor(void *context, const struct member *member, const struct stack *stack,
                           const struct call_list *calls);

/* Rank by rank, and for each in order of first call. */
void stacks_visit(const struct series *series, stack_visitor *visit, void *context);

#endif
