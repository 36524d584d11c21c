/* Reaches the nodes of a running job, through Slurm's own commands and with the caller's rights. */
#ifndef JOBPROF_RUNNER_REACH_H
#define JOBPROF_RUNNER_REACH_H

#include "common/error.h"
#include "formats/live.h"

struct reach;

/* The job is one of the caller's, by its id as Slurm writes it. Starts the probe in one step that
 * takes none of the job's resources. */
struct reach *reach_open(const char *job, const char *probe_path, struct error *err);

const char *reach_job_name(const struct reach *reach);
unsigned reach_node_count(const struct reach *reach);

/* Adds each node's struct live_row. Returns how many nodes have answered in time, or -1 once the
 * probe has gone. */
int reach_look(struct reach *reach, GArray *rows, struct error *err);

void reach_close(struct reach *reach);

#endif
