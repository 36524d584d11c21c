/* A step's samples, over its nodes. */
#ifndef JOBPROF_AGGREGATOR_MERGE_SAMPLES_H
#define JOBPROF_AGGREGATOR_MERGE_SAMPLES_H

#include "common/stacks.h"
#include "formats/samples.h"

/* In one job the same text is the same pointer. */
struct frame {
    const char *function;
    const char *module;
    const char *file;
    uint32_t line;
    uint32_t flags;
};

struct step_samples {
    GPtrArray *frames;     /* struct frame, each once */
    struct stacks *stacks; /* with indices of those, and of the run's key as the owner */
    GPtrArray *run_keys;
    GArray *refusals; /* struct part_sampling: each reason that a node has given */
    unsigned sampled_nodes;
    uint32_t events;      /* a bit for each enum sample_event */
    uint32_t flags;       /* of any node */
    uint64_t stack_bytes; /* the least */
    uint64_t lost;
    double samples;
    double timed_samples; /* those of the nodes that know what time a sample stands for */
    double timed_ns;

    /* For reading. */
    GHashTable *indices; /* by frame */
    GArray *of_part;     /* guint: the indices, by the part's numbers */
    uint64_t ns_per_sample;
    guint owner;
};

/* Takes any section of formats/samples.h. A PART_SAMPLING makes *samples if that is NULL. What is
 * out of place or out of range is left out. */
void samples_add(struct step_samples **samples, GStringChunk *texts, const struct section *section);

void step_samples_free(struct step_samples *samples);

#endif
