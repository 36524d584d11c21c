/* How the stacks of one kind of interpreter are read. Each is a file here, and a row in scripts.c.
 */
#ifndef JOBPROF_COLLECTORS_SCRIPTS_INTERPRETER_H
#define JOBPROF_COLLECTORS_SCRIPTS_INTERPRETER_H

#include <sys/types.h>

#include "common/script.h"

/* One thread, and what its interpreter wants to remember of it. That begins as zeros. */
struct script_thread {
    pid_t pid;
    pid_t id;
    uint64_t state;
    uint64_t handle;
};

struct interpreter {
    const char *evaluator; /* the exported function that runs the script's code */
    const char *lock;      /* the exported object that has its global lock in it, or NULL */

    /* What the others get as `opened`, for g_free. NULL for a version that is not known. */
    void *(*open)(struct memory *memory, const struct symbols *symbols);

    /* Gives the thread's frames, the innermost first, and returns how many. */
    size_t (*read_stack)(const void *opened, struct memory *memory, struct script_thread *thread,
                         struct script_position *positions, size_t most);

    void (*describe)(const void *opened, struct memory *memory,
                     const struct script_position *position, struct script_line *line);
};

extern const struct interpreter python_interpreter;
extern const struct interpreter r_interpreter;

#endif
