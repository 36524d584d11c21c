/* CPU time, memory, threads and I/O in summary.json. */
#ifndef JOBPROF_AGGREGATOR_RESOURCES_H
#define JOBPROF_AGGREGATOR_RESOURCES_H

#include "aggregator/merge/job.h"
#include "formats/summary.h"

/* Sets the members resources, io, libraries and per_node. */
void set_run_resources(json_t *summary, const struct run *run);

/* Sets the member per_node, and adds to totals. */
void set_job_resources(json_t *summary, const struct job *job);

#endif
