/* collectors/scripts/ puts a script's own frames in place of its interpreter's, for the sampler.
 *
 * A sample has only the native stack, and the script's is in the interpreter's heap. So the kernel
 * wakes the sampler at each sample, and that reads the script's stack from outside, some tens of
 * microseconds later. The process is never stopped. The native frames below the script's, such as
 * NumPy's or MPI's, are kept if the thread is still in that call. Else the sample is the line's. */
#ifndef JOBPROF_COLLECTORS_SCRIPTS_SCRIPTS_H
#define JOBPROF_COLLECTORS_SCRIPTS_SCRIPTS_H

#include "collectors/samples/unwind.h"

struct scripts;

/* It adds to those flags of a struct part_sampling why a stack could not be read. */
struct scripts *scripts_create(GPtrArray *modules, uint32_t *flags);

/* What is known of a thread at a sample. */
struct native_stack {
    struct process *process;
    pid_t thread;
    const struct cpu_state *state;
    const uint64_t *stack_pointers; /* for each of its frames */
    uint64_t age_ns;
    uint64_t futex; /* the address that it sleeps on, or 0 */
};

/* Changes the stack, if the thread runs a script. It stays within MAX_UNWOUND_FRAMES. */
void scripts_join(struct scripts *scripts, const struct native_stack *native,
                  struct sampled_stack *stack);

/* Whether there has been a script whose stack can be read. */
bool scripts_were_read(const struct scripts *scripts);

#endif
