/* `jobprof run` as one of the ranks that srun or mpirun has started, as in a container. It sees
 * only its own process, and a report of that would be a broken one of the whole program. */
#ifndef JOBPROF_RUNNER_ONE_RANK_H
#define JOBPROF_RUNNER_ONE_RANK_H

#include <stdbool.h>

#include "common/error.h"

/* True if this is such a rank in a container that the step's own profile has entered. */
bool is_rank_of_profiled_container(void);

/* True if the spool's records are of only some ranks, for that reason. Rank 0 says what to do. */
bool refuse_lone_rank(const char *spool, notify_function *notify);

#endif
