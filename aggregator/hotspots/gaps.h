#ifndef JOBPROF_AGGREGATOR_HOTSPOTS_GAPS_H
#define JOBPROF_AGGREGATOR_HOTSPOTS_GAPS_H

#include "aggregator/hotspots/profile.h"
#include "formats/summary.h"

/* Adds to `missing` why there is no profile, which is then NULL, or what it lacks. */
void explain_profile(json_t *missing, const struct run *run, const struct profile *profile);

#endif
