/* Keeps summary.json under SUMMARY_MAX_BYTES, and says in its member `cut` what that took. */
#ifndef JOBPROF_AGGREGATOR_FIT_H
#define JOBPROF_AGGREGATOR_FIT_H

#include "formats/summary.h"

/* Each of these adds to the array `cut`. A run or a job's summary may have this many nodes. */
#define MAX_NODES_OF_RUN 64
#define MAX_NODES_OF_JOB 256

/* What only pictures and the per-call modes need goes too, if the run would take more room than
 * that. Returns the bytes that it takes. */
size_t fit_run(json_t *run, size_t room_bytes, json_t *cut);

void fit_nodes(json_t *owner, size_t most, const char *run_id, json_t *cut);

/* run_id is NULL for what belongs to the job. */
void note_cut(json_t *cut, const char *what, const char *run_id, size_t kept, size_t total);

/* What a member of the summary, or an element of one, takes in the file. */
size_t stored_bytes(const json_t *value);

#endif
