/* What the sample mode adds to a run's summary. */
#ifndef JOBPROF_AGGREGATOR_HOTSPOTS_HOTSPOTS_H
#define JOBPROF_AGGREGATOR_HOTSPOTS_HOTSPOTS_H

#include "aggregator/merge/job.h"
#include "formats/summary.h"

/* Sets `hotspots` and `sampling`, and adds to `missing`. */
void set_hotspots(json_t *summary, const struct run *run);

/* The whole tree of calls, as in `sampling.flame.frames`, or null. */
json_t *all_calls_summary(const struct run *run);

#endif
