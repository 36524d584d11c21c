/* From a sample to its frames, by the tables that compilers write for exceptions. libdw reads
 * those. Its own unwinder is not used: that takes a session for each process, and works each rule
 * out anew at each sample. */
#ifndef JOBPROF_COLLECTORS_SAMPLES_UNWIND_H
#define JOBPROF_COLLECTORS_SAMPLES_UNWIND_H

#include "collectors/samples/machine.h"
#include "collectors/samples/processes.h"
#include "common/stacks.h"

/* Remembers the rules of the addresses that it has met lately. */
struct unwinder;

struct unwinder *unwinder_create(void);

/* Adds up to MAX_UNWOUND_FRAMES, and sets STACK_CUT unless the last is the thread's first. */
void unwind(struct unwinder *unwinder, struct process *process, struct machine machine,
            struct sampled_stack *stack);

#endif
