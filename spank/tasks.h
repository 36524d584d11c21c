/* What slurmstepd notes of a profiled step's tasks, and tells its watcher. The functions are in the
 * order of their hooks. */
#ifndef JOBPROF_SPANK_TASKS_H
#define JOBPROF_SPANK_TASKS_H

#include <slurm/spank.h>

#include "common/config.h"
#include "formats/request.h"

/* Starts the watcher. granted is what the job's own tools have been given. */
void tasks_begin(spank_t spank, const struct config *config, const char *job_spool,
                 struct request *request, enum perf_access granted);

/* As root in each task, which may have been moved to the job's own mount namespace. */
void tasks_show_spool(void);

/* After the last, it waits until the watcher has opened their counters. */
void tasks_add(spank_t spank, const struct config *config, struct request *request);

/* As the user in each task, once Slurm has bound it and changed to its directory. */
void tasks_take_notes(spank_t spank, const struct request *request);

/* Returns how many milliseconds it has waited for the watcher, at most half of what a hook may. */
unsigned tasks_end(spank_t spank, const struct config *config, const char *job_spool,
                   struct request *request);

#endif
