/* The programs that a step has run. A process notes each exec, and each child that it has waited
 * for, so static programs and those that the watcher never sees are known too. */
#ifndef JOBPROF_FORMATS_PROGRAMS_H
#define JOBPROF_FORMATS_PROGRAMS_H

#include "formats/section.h"

/* A named pipe in the step's spool folder, for struct program_note. Unlike a file it cannot grow,
 * and is not subject to a file size limit. The watcher holds a lock on it, which tells its pid. */
#define PROGRAM_NOTES_FILE "program-notes"

/* The watcher's sums: each struct part_program. */
#define PROGRAMS_FILE "programs"

/* Further ones are summed under an empty name. */
#define MAX_PROGRAMS 512

#define SHORT_NAME_SIZE 32
#define NOTED_NAME_SIZE 28

enum program_event {
    WILL_EXECUTE,
    HAS_NOT_EXECUTED, /* after all */
    HAS_ENDED,
    WANTS_SNAPSHOT /* from `jobprof top`; nothing else is set */
};

struct program_note {
    uint16_t event;
    uint16_t wait_status; /* with HAS_ENDED */
    int32_t pid;
    int32_t parent;
    uint32_t
        peak_kib; /* these two as getrusage has them, with the children that it has waited for */
    uint64_t cpu_ns;
    uint64_t boot_ns;           /* by CLOCK_BOOTTIME */
    int32_t grandparent;        /* with HAS_ENDED */
    char name[NOTED_NAME_SIZE]; /* of the file to execute, or with HAS_ENDED of the parent's */
};

enum {
    PROGRAM_IS_FORK = 1, /* its processes have executed nothing, and have their parents' name */
    PROGRAM_LACKS_ELAPSED = 2,
    PROGRAM_LACKS_NOTES = 4 /* some did not fit into the pipe */
};

/* All processes of one program. */
struct part_program {
    struct section section;
    char name[SHORT_NAME_SIZE];
    uint64_t flags;
    uint64_t count;
    uint64_t elapsed_ns;
    uint64_t cpu_ns; /* without their children's */
    uint64_t
        unseen_cpu_ns; /* the most that those without a note of their end took after a last poll */
    uint64_t most_cpu_ns; /* these two of one process */
    uint64_t peak_bytes;  /* 0 if it is not known */
};

static inline void part_program_add(struct part_program *sum, const struct part_program *more)
{
    sum->flags |= more->flags;
    sum->count += more->count;
    sum->elapsed_ns += more->elapsed_ns;
    sum->cpu_ns += more->cpu_ns;
    sum->unseen_cpu_ns += more->unseen_cpu_ns;
    sum->most_cpu_ns = more->most_cpu_ns > sum->most_cpu_ns ? more->most_cpu_ns : sum->most_cpu_ns;
    sum->peak_bytes = more->peak_bytes > sum->peak_bytes ? more->peak_bytes : sum->peak_bytes;
}

#endif
