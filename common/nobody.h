#ifndef JOBPROF_COMMON_NOBODY_H
#define JOBPROF_COMMON_NOBODY_H

#include <grp.h>
#include <stdbool.h>
#include <unistd.h>

#define NOBODY_ID 65534

/* Root gives up all its ids and groups for good. Any other user stays who it is. */
static inline bool become_nobody(void)
{
    return geteuid() != 0 ||
           (setgroups(0, NULL) == 0 && setresgid(NOBODY_ID, NOBODY_ID, NOBODY_ID) == 0 &&
            setresuid(NOBODY_ID, NOBODY_ID, NOBODY_ID) == 0);
}

#endif
