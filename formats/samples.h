/* Samples' sections of a part, and the file in the spool that they are made from. */
#ifndef JOBPROF_FORMATS_SAMPLES_H
#define JOBPROF_FORMATS_SAMPLES_H

#include "formats/part.h"
#include "formats/record.h"

/* Stored in files: add at the end. */
enum sample_event {
    SAMPLE_CPU_CLOCK,
    SAMPLE_CYCLES
};

enum {
    SAMPLING_HAS_KERNEL = 1,  /* else time in the kernel gives no samples */
    SAMPLING_ENDED_EARLY = 2, /* the sampler did not last to the step's end */
    SAMPLING_NO_RESOLVER = 4, /* these two leave frames with the names of their symbols alone */
    SAMPLING_SLOW_RESOLVER = 8,
    SAMPLING_IS_LIGHT = 16, /* the summary mode's: a stack's `samples` are then a weight */
    /* Why some of a script's samples have the interpreter's frames. */
    SAMPLING_UNKNOWN_INTERPRETER = 32,
    SAMPLING_CLOSED_INTERPRETER = 64,
    SAMPLING_TORN_SCRIPT = 128,
};

/* How a step was sampled on one node, or why it was not. */
struct part_sampling {
    struct section section;
    uint32_t event;
    uint32_t flags;
    uint64_t ns_per_sample; /* of CPU time; 0 if that is not known */
    uint64_t lost;
    uint64_t stack_bytes; /* that a sample copies */
    char why[REASON_SIZE];
    char remedy[REASON_SIZE];
    uint64_t light_samples; /* how many were taken */
    uint64_t start_unix_ns; /* of the first period */
    uint64_t period_ns;
};

#define SYMBOL_SIZE 256

enum {
    FRAME_INLINED = 1,
    FRAME_UNNAMED = 2,    /* no symbol covers it, so it is called after its module and offset */
    FRAME_UNREADABLE = 4, /* its module could not be read, or was no longer the file that had run */
    FRAME_PROGRAM = 8,    /* no function, but the name of the process, outermost in each stack */
    FRAME_CUT = 16,       /* stands for the outer frames that are not known */
    FRAME_KERNEL = 32,
    FRAME_UNOPTIMIZED = 64,
    FRAME_OF_HEADER = 128, /* from one of the system's, as std::vector is */
    FRAME_OF_SCRIPT = 256,
    FRAME_OF_PACKAGE = 512, /* of a library that a script uses, in any language */
    FRAME_AWAITS_GIL = 1024,
};

/* Frames are numbered from 0 in their order, and come before the stacks that have them. In
 * earlier releases only the innermost of a stack had a file and a line. What is not known is empty
 * or 0. */
struct part_frame {
    struct section section;
    uint32_t flags;
    uint32_t line;
    char function[SYMBOL_SIZE];
    char module[128]; /* its file's name */
    char file[256];
};

/* An upload has this in place of a frame's file. */
#define HIDDEN_FILE "?"

#define MAX_SAMPLE_FRAMES 1000000
#define MAX_SAMPLE_DEPTH 256

/* The stacks that follow are of that run's ranks. With an empty key, of the other processes. */
struct part_stack_owner {
    struct section section;
    char run_key[RUN_KEY_SIZE];
};

/* Ends after its last frame, padded to 8 bytes. */
struct part_stack {
    struct section section;
    uint64_t samples;
    uint64_t depth;
    uint32_t frames[MAX_SAMPLE_DEPTH]; /* the innermost first */
};

#define WHOLE_TIME (-1)
#define FUNCTIONS_OF_SLICE 12

/* One of the user's busiest functions in a slice of the last owner's samples. A slice is those of
 * one rank, or of all processes that are none, or those of one period. Unlike a stack's, its
 * samples include those of sleeping threads. */
struct part_slice {
    struct section section;
    int32_t rank;                /* negative for no rank, and in a period */
    int32_t period;              /* or WHOLE_TIME */
    uint32_t frame;              /* with the function's busiest line */
    uint32_t depth;              /* how many of the user's functions are above it */
    uint64_t all;                /* the whole slice's, MPI's included */
    uint64_t total;              /* with all that it calls, but for MPI and OpenMP */
    uint64_t own;                /* without the user's other functions */
    uint64_t asleep;             /* a part of those */
    uint64_t awaiting_gil;       /* and a part of those */
    uint64_t all_in_scripts;     /* the part of `all` that has a script's frames */
    uint64_t all_awaiting_peers; /* and of that, the part in torch.distributed */
};

/* In the step's spool folder: a struct samples_head, and then as many of each of the others as that
 * says. The sampler replaces it whole from time to time. */
#define SAMPLES_FILE "samples"
#define SAMPLES_FORMAT 3

/* These have the same format, with each process as the owner of its stacks. The first has the stack
 * of each one's last fault. */
#define FAULTS_FILE "faults"
#define SNAPSHOT_FILE "snapshot"
#define LIVE_SNAPSHOT_FILE "snapshot-now"

/* The sampler makes this empty file once it needs a SIGIO for each sample. */
#define PROMPT_SAMPLES_FILE "prompt-samples"

/* When they run out, every two become one. */
#define SAMPLE_PERIODS 32
#define PID_BITS 22

/* With this, what stands for the pid is the number of a rank that torchrun or its like has given.
 */
#define LAUNCHED_RANK (1U << 31)

/* The pid is that of a rank, or 0. */
static inline uint32_t sample_owner(uint32_t pid, uint32_t period)
{
    return pid | period << PID_BITS;
}

static inline uint32_t pid_of_owner(uint32_t owner)
{
    return owner & (LAUNCHED_RANK | ((1U << PID_BITS) - 1));
}

static inline uint32_t period_of_owner(uint32_t owner)
{
    return (owner & ~LAUNCHED_RANK) >> PID_BITS;
}

#define MAX_SAMPLED_MODULES 8192
#define MAX_SAMPLED_PROGRAMS 4096
#define MAX_SAMPLED_FUNCTIONS 32768
#define MAX_UNWOUND_FRAMES 128
#define SAMPLED_STACKS_BYTES ((size_t)8 << 20)

struct samples_head {
    uint32_t format;
    uint32_t module_count;   /* struct sampled_module, numbered from 1 as a record's are */
    uint32_t program_count;  /* struct sampled_program */
    uint32_t function_count; /* struct sampled_function */
    struct part_sampling sampling;
    /* To the file's end there are struct sampled_stack (common/stacks.h). The owner is as
     * sample_owner() makes it. The frames are as a record's, and the last is the index of the
     * program. */
};

/* Its size and time tell whether a file that has no build id has changed. */
struct sampled_module {
    struct module_file file;
    int64_t bytes;
    int64_t modified_s;
    int64_t modified_ns;
};

struct sampled_program {
    char name[16];
};

struct sampled_function {
    uint64_t first_frame;
    uint64_t size;
    char name[SYMBOL_SIZE]; /* empty in a stripped file */
};

/* A stack's flags there. */
enum {
    STACK_CUT = 1,
    STACK_IN_KERNEL = 2,
    STACK_IN_HANDLER = 4, /* of a signal */
    STACK_UNREADABLE = 8, /* the stack pointer points to no memory */
    STACK_ASLEEP = 16,    /* POOLED_APART */
    STACK_AWAITS_GIL = 32
};

/* jobprof-sampler STEP_SPOOL has a socket as its stdin. There it gets a struct sampler_order, maps
 * the rings, and answers with a uint64_t: the bytes of data in each, or 0 if it has failed. It then
 * gets a struct part_sampling, and again at the step's end. It exits once its file is whole.
 *
 * A further argument names the file to write, which says what to do, and then there is no answer.
 * An order without rings is for light samples or a snapshot, whose events it opens itself. */
#define MAX_RINGS 1024
#define LEAST_RING_BYTES ((uint64_t)128 << 10)
#define MOST_RING_BYTES ((uint64_t)2 << 20)
#define ALL_RINGS_BYTES ((uint64_t)128 << 20)

struct sampler_order {
    uint32_t format;
    uint32_t ring_count;
    uint64_t ring_bytes; /* 0 for as many as the kernel allows */
    int32_t descriptors[MAX_RINGS];
};

#endif
