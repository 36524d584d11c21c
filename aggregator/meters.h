/* Energy, network and GPUs in summary.json. Call these once per_node and missing are there. */
#ifndef JOBPROF_AGGREGATOR_METERS_H
#define JOBPROF_AGGREGATOR_METERS_H

#include "aggregator/merge/job.h"
#include "formats/summary.h"

/* Sets the member network of a run's or the job's summary, and of its nodes. */
void set_network(json_t *summary, const GPtrArray *steps);

void set_run_gpus(json_t *summary, const struct run *run);

/* Sets the member energy of the summary and of its nodes. */
void set_job_energy(json_t *summary, const struct job *job);

/* A table from name to entry of the summary's per_node. */
GHashTable *nodes_by_name(const json_t *summary);

#endif
