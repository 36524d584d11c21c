/* Whether a run's last calls prove a deadlock. docs/report.md gives the rules. */
#ifndef JOBPROF_AGGREGATOR_DEADLOCK_H
#define JOBPROF_AGGREGATOR_DEADLOCK_H

#include "aggregator/merge/job.h"
#include "formats/summary.h"

/* The summary's member: null unless they do. */
json_t *deadlock_summary(const struct run *run);

#endif
