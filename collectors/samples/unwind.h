/* From a sample to its frames, by the tables that compilers write for exceptions. libdw reads
 * those. Its own unwinder is not used: that takes a session for each process, and works each
 * rule out anew at each sample. */
#ifndef JOBPROF_COLLECTORS_SAMPLES_UNWIND_H
#define JOBPROF_COLLECTORS_SAMPLES_UNWIND_H

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "collectors/samples/processes.h"
#include "common/stacks.h"

/* DWARF's numbers. Compilers find a frame by the first two, and at times by the third. */
enum {
#ifdef __aarch64__
    STACK_POINTER = 31,
    FRAME_POINTER = 29,
    BASE_POINTER = 19,
    PROGRAM_COUNTER = 32,
#else
    STACK_POINTER = 7,
    FRAME_POINTER = 6,
    BASE_POINTER = 3,
    PROGRAM_COUNTER = 16,
#endif
    REGISTER_COUNT = PROGRAM_COUNTER + 1
};

/* A thread's registers and the top of its stack, as a sample has them. */
struct cpu_state {
    uint64_t registers[REGISTER_COUNT];
    uint64_t stack_start;
    uint64_t stack_bytes;
    const char *stack;
};

/* The registers are in the kernel's order. */
struct cpu_state state_of_sample(const uint64_t *registers, const void *stack, uint64_t bytes);

struct unwinder {
    GHashTable *remembered; /* the rules of the addresses that it has met lately */
    uint64_t stack_pointers[MAX_UNWOUND_FRAMES]; /* in each frame of the last stack */
};

struct unwinder *unwinder_create(void);

/* Adds up to MAX_UNWOUND_FRAMES, and sets STACK_CUT unless the last is the thread's first, or the
 * process's evaluator. */
void unwind(struct unwinder *unwinder, struct process *process, struct cpu_state state,
            struct sampled_stack *stack);

/* The same for a state that has only the stack pointer and the program counter. */
void unwind_asleep(struct unwinder *unwinder, struct process *process, struct cpu_state state,
                   struct sampled_stack *stack);

#endif
