#ifndef JOBPROF_COLLECTORS_WATCHER_ADOPT_H
#define JOBPROF_COLLECTORS_WATCHER_ADOPT_H

#include <stdint.h>

/* A record's pages are charged to the job until its step ends, and a script may start thousands of
 * MPI programs. This replaces the records of those that have ended with copies of our own. It does
 * nothing until the spool has grown since used_bytes, which it keeps. */
void adopt_ended_records(const char *step_spool, uint64_t *used_bytes);

#endif
