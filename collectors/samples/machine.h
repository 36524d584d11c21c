/* A thread's registers and the top of its stack, as a sample has them. */
#ifndef JOBPROF_COLLECTORS_SAMPLES_MACHINE_H
#define JOBPROF_COLLECTORS_SAMPLES_MACHINE_H

#include <elfutils/libdw.h>
#include <stdbool.h>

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

struct machine {
    uint64_t registers[REGISTER_COUNT];
    uint64_t stack_start;
    uint64_t stack_bytes;
    const char *stack;
};

/* The registers are in the kernel's order. */
struct machine machine_of_sample(const uint64_t *registers, const void *stack, uint64_t bytes);

/* Returns false outside the copy of the stack. */
bool machine_read(const struct machine *machine, uint64_t address, uint64_t *value);

/* Works out a rule of libdw's for a frame. Returns false if it cannot. */
bool machine_evaluate(const struct machine *machine, const Dwarf_Op *operations, size_t count,
                      uint64_t frame_address, uint64_t *result);

#endif
