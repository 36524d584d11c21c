/* Edits of LD_PRELOAD that leave the user's own entries as they were. */
#ifndef JOBPROF_COMMON_PRELOAD_H
#define JOBPROF_COMMON_PRELOAD_H

#include <stdbool.h>

/* As an entry of the environment begins. */
#define PRELOAD_PREFIX "LD_PRELOAD="

/* Takes our libraries, of any install, out of an LD_PRELOAD value, in place. */
void preload_remove(char *list);

bool preload_has_ours(const char *list);

#endif
