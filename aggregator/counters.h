/* A run's counters, and what follows from them. */
#ifndef JOBPROF_AGGREGATOR_COUNTERS_H
#define JOBPROF_AGGREGATOR_COUNTERS_H

#include "aggregator/merge/job.h"
#include "formats/summary.h"

/* Sets the members counters, processor and hardware, and adds to missing. */
void set_run_counters(json_t *summary, const struct run *run);

#endif
