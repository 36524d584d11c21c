/* Which ranks come late to collective calls, where, and what that costs the others. */
#ifndef JOBPROF_AGGREGATOR_CALLS_LATENESS_H
#define JOBPROF_AGGREGATOR_CALLS_LATENESS_H

#include "aggregator/collectives/arrivals.h"
#include "formats/summary.h"

struct lateness;

struct lateness *lateness_create(void);
void lateness_free(struct lateness *lateness);

/* Call before the calls of each series. */
void lateness_begin_series(struct lateness *lateness, const struct series *series,
                           double clock_error_ns);

void lateness_add_call(struct lateness *lateness, const struct joined_call *call);

/* The ranks and sites that cost the most first. */
json_t *lateness_summary(const struct lateness *lateness);

#endif
