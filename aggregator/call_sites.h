#ifndef JOBPROF_AGGREGATOR_CALL_SITES_H
#define JOBPROF_AGGREGATOR_CALL_SITES_H

#include "aggregator/merge/job.h"
#include "formats/summary.h"

/* Sets the run's `call_sites`, and adds to its `missing`. */
void set_call_sites(json_t *summary, const struct run *run);

/* Like "exchange (halo.c:88)" or "solver+0x12f4", for g_free. */
char *place_name(const struct part_place *place);

#endif
