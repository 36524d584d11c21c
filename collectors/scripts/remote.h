/* Another process's memory, which is read in blocks. A stack is mostly where it was the last time,
 * so those blocks are fetched in one system call. That is quicker, and gives them all of nearly the
 * same moment. */
#ifndef JOBPROF_COLLECTORS_SCRIPTS_REMOTE_H
#define JOBPROF_COLLECTORS_SCRIPTS_REMOTE_H

#include <glib.h>
#include <sys/types.h>

#include "common/script.h"

/* Forgets what has been read. `expected` is from the next function, or NULL. The result lasts
 * until the next call. */
struct memory *remote_begin(pid_t pid, const GArray *expected);

/* Sets that array to the blocks that have been needed since, or lately. */
void remote_list_needed(GArray *blocks);

/* Whether the kernel has forbidden a read since. */
bool remote_was_refused(void);

#endif
