/* collectors/snapshot/ tells where a step's threads were at one moment. stall.h chooses the moment
 * while the step runs, jobprof-sampler takes the stacks, and this names them. */
#ifndef JOBPROF_COLLECTORS_SNAPSHOT_SNAPSHOT_H
#define JOBPROF_COLLECTORS_SNAPSHOT_SNAPSHOT_H

#include <glib.h>

#include "formats/live.h"
#include "formats/part_writer.h"
#include "formats/snapshot.h"

struct named_stack {
    int pid; /* or with LAUNCHED_RANK the number of such a rank */
    unsigned threads;
    bool has_overflowed;
    char program[16];
    GArray *frames; /* struct part_snapshot_frame; never empty */
};

/* Of struct named_stack, from that file of the sampler's. Each begins with the function that the
 * user's innermost one has called, so that stacks are alike however deep in a library they are. */
GArray *named_stacks_read(const char *step_spool, const char *file);

/* Gives the frames, each a struct part_frame, the hash that names them. */
GArray *snapshot_frames(const GArray *frames);

static inline uint64_t snapshot_stack_of(const GArray *frames)
{
    return frames->len ? g_array_index(frames, struct part_snapshot_frame, 0).stack : 0;
}

/* Takes a snapshot now, and adds it to a step's rows, which are those from that index on. */
void snapshot_add_live(struct live *live, guint first_row, const char *step_spool);

void snapshot_write_frames(const GArray *frames, struct part_writer *writer);

#endif
