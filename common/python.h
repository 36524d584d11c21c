/* Reads the stacks of CPython 3.8 to 3.14 from its memory, from outside or from within. It calls
 * nothing of Python's, allocates nothing and uses libc alone. */
#ifndef JOBPROF_COMMON_PYTHON_H
#define JOBPROF_COMMON_PYTHON_H

#include "common/script.h"

/* Every CPython since 3.7 exports this. The GIL lies within it. */
#define PYTHON_RUNTIME "_PyRuntime"

/* The members of CPython's structures that are read. */
enum python_member {
    RUNTIME_INTERPRETERS,
    INTERPRETER_NEXT,
    INTERPRETER_THREADS,
    THREAD_NEXT,
    THREAD_ID,
    THREAD_FRAME,
    FRAME_PREVIOUS,
    FRAME_CODE,
    FRAME_INSTRUCTION,
    FRAME_OWNER,
    CODE_FILE,
    CODE_NAME,
    CODE_LINES,
    CODE_FIRST_LINE,
    CODE_INSTRUCTIONS,
    OBJECT_TYPE,
    BYTES_SIZE,
    BYTES_CONTENT,
    TEXT_LENGTH,
    TEXT_STATE,
    TEXT_ASCII,
    FRAME_COPY, /* without a GIL, 3.14 has a copy of the instructions for each thread */
    CODE_COPIES,
    PYTHON_MEMBERS
};

struct python {
    unsigned minor; /* of its version */
    bool is_free_threaded;
    uint64_t runtime;
    uint64_t code_type;
    uint16_t at[PYTHON_MEMBERS]; /* their offsets */
};

/* Returns false for a version that is not known, and if the memory has failed. */
bool python_open(struct python *python, struct memory *memory, const struct symbols *symbols);

/* The state of the thread whose pthread_t is at that address, or a little below it; else 0. With
 * an address of 0, the state of the main thread. */
uint64_t python_find_thread(const struct python *python, struct memory *memory, uint64_t address);

/* A thread's pthread_t. */
uint64_t python_thread_id(const struct python *python, struct memory *memory, uint64_t thread);

/* Gives the thread's frames, the innermost first, and returns how many. */
size_t python_stack(const struct python *python, struct memory *memory, uint64_t thread,
                    struct script_position *positions, size_t most);

void python_describe(const struct python *python, struct memory *memory,
                     const struct script_position *position, struct script_line *line);

#endif
