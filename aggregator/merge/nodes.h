/* What was used on each node, and which nodes the job had. */
#ifndef JOBPROF_AGGREGATOR_MERGE_NODES_H
#define JOBPROF_AGGREGATOR_MERGE_NODES_H

#include <glib.h>
#include <stdbool.h>

#include "formats/part.h"

/* Of one step or several, on one node or several. The figures are those of struct part_resources,
 * and the texts belong to the job. */
struct node_use {
    const char *name;
    const char *bound_cpus;
    uint64_t start_unix_ns;
    uint64_t end_unix_ns;
    uint64_t cpu_ns;
    uint64_t peak_memory_bytes;
    uint64_t job_peak_memory_bytes;
    uint64_t memory_limit_bytes;
    uint64_t job_memory_limit_bytes;
    uint64_t bytes_read;
    uint64_t bytes_written;
    struct part_timeline *timeline; /* the step's own, cut after its last interval; may be NULL */
    uint32_t cpus;
    uint32_t sockets;
    uint32_t source;
    uint32_t flags;
    uint32_t processes;
    uint32_t threads;
    float ready_threads;
    uint32_t bound_cpu_count;
    uint32_t narrowest_binding;
    uint32_t widest_binding;
};

/* What a part says that has no section of resources. */
struct node_use node_use_of_step(const struct part_step *step, GStringChunk *texts);

void node_use_take(struct node_use *use, const struct part_resources *resources,
                   GStringChunk *texts);

/* One struct node_use for each node of these struct step, in the order of the nodes' names. */
GArray *nodes_of_steps(const GPtrArray *steps);

/* Sums, but the memory is that of the node that needed the most. */
struct node_use nodes_total(const GArray *nodes);

/* Adds the nodes of a list to a table from name to CPUs. cpus is like "4(x2),8", and may be empty.
 */
void nodes_add_allocated(GHashTable *allocated, const char *names, const char *cpus);

int compare_node_names(const void *first, const void *second); /* of two char ** */

#endif
