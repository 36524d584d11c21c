#ifndef JOBPROF_AGGREGATOR_CALL_SITES_H
#define JOBPROF_AGGREGATOR_CALL_SITES_H

#include "aggregator/merge/job.h"
#include "formats/place.h"

/* Sets the run's `call_sites`, and adds to its `missing`. */
void set_call_sites(json_t *summary, const struct run *run);

#endif
