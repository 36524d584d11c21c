/* Follows the ranks' records from outside, so that the timeline costs their calls nothing. */
#ifndef JOBPROF_COLLECTORS_WATCHER_RANKS_H
#define JOBPROF_COLLECTORS_WATCHER_RANKS_H

#include <sys/types.h>

#include "collectors/watcher/family.h"
#include "formats/record_walk.h"
#include "formats/timeline.h"

/* True if the process of that segment has put its end on record. */
bool record_notes_end(const char *step_spool, const char *file_name);

/* Empty when zeroed. */
struct followed_ranks {
    void *tree;
    uint64_t calls; /* these two at the last poll; polls of MPI are left out */
    unsigned living;
    pid_t awaited_pid; /* of a rank that the node's others seem to wait for, or 0 */
};

/* Adds the ranks' time, their time in MPI and the bytes that they sent, since the last poll. */
void ranks_poll(struct followed_ranks *ranks, const char *step_spool, struct interval *amounts);

/* The content of PROGRESS_FILE, from a struct followed_ranks. */
void ranks_write_progress(const void *data, FILE *file);

void ranks_release(struct followed_ranks *ranks);

/* A script may start more processes than the watcher can keep, so it forgets those that have long
 * gone. What was seen of a rank is needed when the step is collected. So this adds those that the
 * family has forgotten, and that have a record, to ENDED_RANKS_FILE, and empties its list of them.
 */
void ended_ranks_keep(struct family *family, const char *step_spool);

#endif
