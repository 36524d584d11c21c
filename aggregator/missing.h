/* What was not measured, why, and what to do about it. */
#ifndef JOBPROF_AGGREGATOR_MISSING_H
#define JOBPROF_AGGREGATOR_MISSING_H

#include "aggregator/efficiency.h"
#include "formats/summary.h"

json_t *missing_from_run(const struct run *run, const struct efficiency *efficiency);
json_t *missing_from_job(const struct job *job);

/* Unless the array has that entry already. */
void missing_add(json_t *missing, const char *what, const char *why, const char *remedy);

#endif
