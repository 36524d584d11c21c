#ifndef JOBPROF_COMMON_STATUS_H
#define JOBPROF_COMMON_STATUS_H

#include <sys/wait.h>

/* What our programs exit with after a mistake in the command line. */
#define EXIT_USAGE 2

/* Of two wait statuses, the one that srun would exit with: a signal counts as 128 plus its number.
 */
static inline int worse_status(int one, int other)
{
    int one_code = WIFSIGNALED(one) ? 128 + WTERMSIG(one) : WEXITSTATUS(one);
    int other_code = WIFSIGNALED(other) ? 128 + WTERMSIG(other) : WEXITSTATUS(other);
    return other_code > one_code ? other : one;
}

#endif
