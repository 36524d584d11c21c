/* Takes one rank's cells out of its ring, as chunks. A program that writes all over its memory may
 * have made the ring anything. */
#ifndef JOBPROF_COLLECTORS_TRACES_DRAIN_H
#define JOBPROF_COLLECTORS_TRACES_DRAIN_H

#include "collectors/traces/output.h"

struct drain;

/* Takes the descriptor over. Returns NULL unless that is a ring which its rank has set up. */
struct drain *drain_open(int file);

/* Lets the ring have this much in all, if it can be allocated. Returns what it has then. */
uint64_t drain_grow(struct drain *drain, uint64_t bytes);

/* Takes the blocks that are sealed, and returns their number. Stops when the output must end, with
 * so many threads in all rings. */
size_t drain_sealed(struct drain *drain, struct trace_output *output, size_t all_threads);

size_t drain_threads(const struct drain *drain);
uint64_t drain_bytes(const struct drain *drain);
bool drain_rank_has_ended(const struct drain *drain);

/* Takes each thread's next block as far as it is filled, and leaves the outcome in the spool. */
void drain_close(struct drain *drain, struct trace_output *output, const char *step_spool);

#endif
