/* --perf-access in slurmstepd. The functions are in the order of their hooks. */
#ifndef JOBPROF_SPANK_ACCESS_H
#define JOBPROF_SPANK_ACCESS_H

#include <slurm/spank.h>

#include "common/config.h"

/* For any step: takes the sysctl from another job, as one that is suspended, before this one runs.
 */
void access_guard(spank_t spank, const struct config *config);

/* Grants it or refuses, if the step asks, and logs which. Returns what it has granted. */
enum perf_access access_begin(spank_t spank, const struct config *config);

/* With the user's effective id. */
void access_tell_user(void);

/* In each task: as root, and then as the user. */
void access_keep_capabilities(void);
void access_raise_capability(void);

/* After the last task, or when there will be none. */
void access_end(const struct config *config);

#endif
