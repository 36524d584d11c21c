/* Where the ranks that did not finish were. */
#ifndef JOBPROF_AGGREGATOR_LAST_CALLS_H
#define JOBPROF_AGGREGATOR_LAST_CALLS_H

#include "aggregator/merge/job.h"
#include "formats/summary.h"

json_t *last_calls_summary(const struct run *run);

/* One entry. The function's name is empty outside MPI. */
json_t *last_call_summary(const char *name, const struct last_call *call);

#endif
