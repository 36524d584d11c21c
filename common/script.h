/* What the readers of interpreters' stacks share. A script is a program that an interpreter runs.
 * This uses libc alone. */
#ifndef JOBPROF_COMMON_SCRIPT_H
#define JOBPROF_COMMON_SCRIPT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The interpreter's memory. It may change while it is read, so nothing in it can be trusted. */
struct memory {
    bool (*read)(struct memory *memory, uint64_t address, void *into, size_t size);
    bool has_failed; /* a read has, or has given nonsense; all further ones then give 0 */
};

/* Of at most 8 bytes. */
static inline uint64_t memory_number(struct memory *memory, uint64_t address, size_t size)
{
    uint64_t number = 0;
    memory->has_failed = memory->has_failed || !memory->read(memory, address, &number, size);
    return memory->has_failed ? 0 : number;
}

static inline uint64_t memory_word(struct memory *memory, uint64_t address)
{
    return memory_number(memory, address, sizeof(uint64_t));
}

/* Where one of the interpreter's exported symbols is, or 0. */
struct symbols {
    uint64_t (*address_of)(const struct symbols *symbols, const char *name);
};

/* Where a frame stands. That is quick to read, unlike its names. */
struct script_position {
    uint64_t identity; /* the same in one process for the same position, and only for that */
    uint64_t code;
    int64_t offset;
};

struct script_line {
    char function[256]; /* empty for a frame that is none of the script's */
    char file[512];
    uint32_t line; /* 0 if it is not known */
};

#endif
