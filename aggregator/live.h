/* Groups the rows of a running job: a world's ranks by their current call, a step by its name. */
#ifndef JOBPROF_AGGREGATOR_LIVE_H
#define JOBPROF_AGGREGATOR_LIVE_H

#include "formats/live.h"
#include "formats/summary.h"

/* An array of {step, app, ranks, nodes, groups}. A group is like an entry of last_calls, with
 * mpi_share, cpu and memory_bytes as [least, most], or null. Sorts the rows. */
json_t *live_view(GArray *rows);

#endif
