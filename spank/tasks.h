/* What slurmstepd notes of a profiled step's tasks, and tells its watcher. The functions are in the
 * order of their hooks. */
#ifndef JOBPROF_SPANK_TASKS_H
#define JOBPROF_SPANK_TASKS_H

#include <slurm/spank.h>

#include "formats/request.h"

/* Starts the watcher. */
void tasks_begin(const char *job_spool, struct request *request, unsigned timeout_ms);

/* As root in each task, which may have been moved to the job's own mount namespace. */
void tasks_show_spool(void);

void tasks_add(spank_t spank, struct request *request);

/* As the user in each task, once Slurm has bound it. */
void tasks_note_binding(spank_t spank);

void tasks_end(struct request *request);

#endif
