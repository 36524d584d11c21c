/* How time and messages are spread over a run's ranks, in as many bins as a picture can show. */
#ifndef JOBPROF_AGGREGATOR_SPREAD_H
#define JOBPROF_AGGREGATOR_SPREAD_H

#include "aggregator/merge/job.h"
#include "formats/summary.h"

json_t *rank_bins_summary(const struct run *run);
json_t *matrix_summary(const struct run *run);

#endif
