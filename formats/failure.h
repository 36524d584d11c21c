/* Which process failed first, and how. */
#ifndef JOBPROF_FORMATS_FAILURE_H
#define JOBPROF_FORMATS_FAILURE_H

#include <signal.h>
#include <stdbool.h>

#include "formats/programs.h"
#include "formats/snapshot.h"

/* In the step's spool folder: a struct process_end for processes that have not ended well. The
 * first that signals have ended are kept, and after those the last that gave an exit code. A slot
 * that is not in use has no pid. */
#define ENDS_FILE "ends"
#define KEPT_ENDS 1024

struct process_end {
    int32_t pid;
    int32_t wait_status;
    uint64_t unix_ns;
    uint64_t cpu_ns;
    char program[SHORT_NAME_SIZE];
};

/* Whether a process gets this signal for what it has done itself. */
static inline bool is_fault(int signal)
{
    return signal == SIGILL || signal == SIGABRT || signal == SIGBUS || signal == SIGFPE ||
           signal == SIGSEGV;
}

/* Stored in files: add at the end. */
enum failure_cause {
    FAILED_BY_FAULT,
    FAILED_BY_ABORT,
    FAILED_BY_MPI_ERROR,
    FAILED_BY_EXIT, /* with a code of 0 if a rank has only left out MPI_Finalize */
    FAILED_BY_KILL, /* any other signal */
    FAILURE_CAUSES
};

/* Processes that are killed within this time of each other are taken to have been killed as one. */
#define KILLED_TOGETHER_NS UINT64_C(500000000)

enum {
    FAILURE_WAS_NOT_ALONE = 1, /* in being killed */
    FAILURE_OVERFLOWED_STACK = 2,
    FAILURE_OF_CHILD = 4 /* it is neither a rank nor a task */
};

/* The first of one run's processes on a node. */
struct part_failure {
    struct section section;
    uint32_t cause;
    uint32_t flags;
    int32_t rank;
    int32_t number; /* the signal, or the code */
    uint64_t unix_ns;
    uint64_t stack; /* as in a snapshot, or 0 */
    char call[FUNCTION_NAME_SIZE];
    char program[SHORT_NAME_SIZE];
    char run_key[RUN_KEY_SIZE]; /* empty for a process that is no rank */
    char exception[64];         /* the type of the one that a Python script has ended with */
};

/* A crash is seen only once its parent has waited for it, and a peer may have given up by then.
 * So what is often a consequence counts as first only if it came clearly sooner. */
static inline uint64_t failure_order_ns(const struct part_failure *failure)
{
    uint64_t doubts = failure->cause == FAILED_BY_KILL ? 4 : failure->cause > FAILED_BY_ABORT;
    return failure->unix_ns + doubts * KILLED_TOGETHER_NS;
}

#endif
