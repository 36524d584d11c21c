/* The plugin at a job's start and end on a node. The environment is Slurm's, not the job's. */
#ifndef JOBPROF_SPANK_JOB_HOOKS_H
#define JOBPROF_SPANK_JOB_HOOKS_H

#include <slurm/spank.h>

#include "common/config.h"

/* Decides whether the job gets the site's default, and leaves that, its attempt and its leader in
 * its spool. */
void job_prolog(spank_t spank, const struct config *config);

/* Starts the finisher in the background if the job was profiled or is to be counted as skipped, and
 * has the spool removed. */
void job_epilog(spank_t spank, const struct config *config);

/* True in the extern step, if its first and last hooks have to call those two. */
bool job_hooks_need_stand_in(spank_t spank);

#endif
