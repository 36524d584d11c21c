/* Notices when a step stands still on a node, and has a snapshot taken. Once it is cancelled or has
 * timed out, it is too late for that. Uses libc alone. */
#ifndef JOBPROF_COLLECTORS_SNAPSHOT_STALL_H
#define JOBPROF_COLLECTORS_SNAPSHOT_STALL_H

#include "collectors/watcher/ranks.h"

/* Empty when zeroed. */
struct stall {
    uint64_t since_ns;
    uint64_t calls;
    uint64_t snapshot_after_ns; /* for how long the stall had lasted at its last snapshot, or 0 */
    bool had_ranks;
    unsigned snapshots;
    pid_t sampler;
    int socket;
    bool wants_live; /* these three are for `jobprof top --stacks` */
    pid_t live_sampler;
    int live_socket;
};

/* Call after each poll. Sets the watch's still_since_unix_ns. */
void stall_poll(struct stall *stall, const char *step_spool, struct watch *watch,
                const struct followed_ranks *ranks, const struct family *family);

void stall_end(struct stall *stall);

/* Call often. It starts one if that has been wanted, as soon as the last is done. */
void stall_take_live_snapshot(struct stall *stall, const char *step_spool, bool is_wanted);

#endif
