/* Gives the processes in containers their pids on the node. See formats/containers.h. */
#ifndef JOBPROF_COLLECTORS_WATCHER_GUESTS_H
#define JOBPROF_COLLECTORS_WATCHER_GUESTS_H

#include <sys/types.h>

/* Call before the step's tasks start. Returns a socket, or -1. */
int guests_listen(const char *step_spool);

/* Notes those that have announced themselves since the last call. The socket may be -1. */
void guests_take(int socket, const char *step_spool);

/* The id by which a thread knows itself, in its own pid namespace. */
pid_t guest_thread_id(pid_t pid, pid_t thread);

#endif
