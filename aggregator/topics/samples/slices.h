/* The user's functions in a part of a run's samples: in some of its ranks, or of its time. */
#ifndef JOBPROF_AGGREGATOR_TOPICS_SAMPLES_SLICES_H
#define JOBPROF_AGGREGATOR_TOPICS_SAMPLES_SLICES_H

#include "aggregator/topics/samples/samples.h"

/* As in struct part_slice. */
struct sliced_function {
    const struct frame *frame; /* with its busiest line */
    double line_samples;
    unsigned depth;
    double total;
    double own;
    double asleep;
    double awaiting_gil;
};

typedef struct sliced {
    struct map *functions; /* struct sliced_function, the one with the most of its own first */
    double all;
    double asleep; /* these two in any of them */
    double awaiting_gil;
    unsigned slices;
} sliced_t;

void sliced_clear(struct sliced *sliced);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sliced_t, sliced_clear)

/* Those of the ranks in a set like "0-2,7", or those of the other ranks. With a set of NULL, those
 * of all the run's processes. */
struct sliced sliced_by_ranks(const struct run *run, const char *rank_set, bool in_set);

/* In seconds since the run's start. */
struct sliced sliced_by_time(const struct run *run, double from_s, double to_s);

/* All zeros if that function has no samples there. */
struct sliced_function sliced_like(const struct sliced *sliced, const struct frame *frame);

/* Of double, by rank: the share of its scripts' time in torch.distributed, or NAN. */
GArray *shares_awaiting_peers(const struct run *run);

/* The members `ranks` and `periods` of `sampling`. */
json_t *ranks_that_differ(const struct run *run, double samples);
json_t *periods_summary(const struct run *run, double elapsed_s);

#endif
