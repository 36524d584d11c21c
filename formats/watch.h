/* What the watcher has seen of a step on one node. The file, in the step's spool folder, is a
 * struct watch and then its processes. The watcher replaces it whole after each poll. */
#ifndef JOBPROF_FORMATS_WATCH_H
#define JOBPROF_FORMATS_WATCH_H

#include <limits.h>
#include <unistd.h>

#include "common/common.h"
#include "formats/binding.h"
#include "formats/part.h"

#define WATCH_FORMAT 5
#define WATCH_FILE "watch"

/* The struct watched_process of ranks that ended so long ago that the watch has dropped them. */
#define ENDED_RANKS_FILE "ended-ranks"

/* Beyond this many at one time, further processes go unseen. */
#define MAX_WATCHED 8192

/* At the step's end the watcher leaves its counters, ports and GPUs here, as sections of a part. */
#define METERS_FILE "meters"

#define EVENT_LIST_SIZE 16384

enum {
    WATCH_SCRIPT = 1,
    WATCH_NO_HARDWARE = 2, /* these two concern only the basic events */
    WATCH_GIVES_WAY = 4,
    WATCH_LIGHT_SAMPLES = 8,   /* once the step has worked for a while */
    WATCH_ONLY_IF_UNEVEN = 16, /* those, only once one of its ranks is waited for */
    WATCH_STACKS = 32,         /* of faults, and of a step that stands still */
};

/* What a step is to be watched for. */
struct watch_order {
    uint32_t job_id; /* 0 without Slurm */
    char step[16];
    uint32_t cpus;
    uint32_t modes;
    uint32_t flags;
    char system_root[PATH_MAX];
    char events[EVENT_LIST_SIZE];
};

/* For each GPU, Slurm's index and the numbers of its device file, like "0=195:2,1=195:3". Those are
 * 0:0 if Slurm does not tell. */
#define GPU_LIST_SIZE (MAX_GPUS * sizeof "4294967295=4095:1048575")

/* Totals since a process started, with those of the children that it has waited for. */
struct totals {
    uint64_t cpu_ns;
    uint64_t
        bytes_read; /* these two passed read, write and their like, also on pipes and sockets */
    uint64_t bytes_written;
    uint64_t storage_bytes_read; /* these two as in struct part_resources */
    uint64_t storage_bytes_written;
};

/* Makes each figure of `into` a function of itself and the same figure of `other`. */
static inline void totals_combine(struct totals *into, const struct totals *other,
                                  uint64_t (*combine)(uint64_t, uint64_t))
{
    *into = (struct totals){combine(into->cpu_ns, other->cpu_ns),
                            combine(into->bytes_read, other->bytes_read),
                            combine(into->bytes_written, other->bytes_written),
                            combine(into->storage_bytes_read, other->storage_bytes_read),
                            combine(into->storage_bytes_written, other->storage_bytes_written)};
}

/* What was last seen of processes. */
struct remains {
    struct totals totals;
    uint64_t faults;
    uint64_t unseen_cpu_ns; /* what they took afterwards, if they went on until the next poll */
};

/* What the figures of the tasks' parent may lack. */
struct unwaited {
    struct remains lost;          /* they lack this */
    struct remains due_to_parent; /* the tasks, and those that ended with them */
    uint64_t is_likely;           /* some process has ignored SIGCHLD */
};

/* What tells a spike of memory between two polls from one of mapped files or the page cache. */
struct spike_bounds {
    uint64_t mapped_file_bytes; /* the most that the largest process had in its resident set */
    uint64_t cache_bytes;       /* the most that the cgroup had of that and of the kernel's own */
    uint64_t most_bytes;        /* that the step can have had between any two polls */
    uint64_t last_bytes;        /* these two at the last poll that found a process */
    uint64_t faults;
    uint64_t huge_fault_bytes; /* the transparent huge pages that anyone on the node has taken */
};

/* Each new page takes a fault, so this is the most that the step can have had since that poll. */
static inline uint64_t spike_ceiling_bytes(const struct spike_bounds *bounds, uint64_t faults)
{
    return bounds->last_bytes + excess(faults, bounds->faults) * (unsigned)getpagesize();
}

struct watch {
    uint32_t format;
    uint32_t count; /* of the processes that follow */
    uint64_t unix_ns;
    uint64_t still_since_unix_ns; /* the last poll that found progress */
    struct totals totals;         /* never more than the truth */
    uint64_t memory_bytes;        /* now */
    uint64_t peak_memory_bytes;
    uint64_t job_peak_memory_bytes; /* of all the job's steps at one time, or 0 */
    struct spike_bounds spikes;
    struct unwaited unwaited;
    uint64_t seen_cpu_ns;       /* of the processes, each up to the last poll that found it */
    uint64_t counted_cpu_ns;    /* by a counter that they inherit, at the end; else 0 */
    uint64_t note_bytes;        /* that the processes have written for us */
    uint64_t uncounted_storage; /* as storage_uncounted() has given it at any time */
    uint64_t flags;             /* as a part's resources have them */
    double ready_threads;       /* running or waiting for a CPU, on average */
    uint32_t source;            /* of the memory figures: an enum resource_source */
    int32_t awaited_pid;        /* as struct followed_ranks has it */
    uint32_t most_processes;
    uint32_t most_threads;
    uint32_t cpu_permille;       /* since the poll before */
    struct binding binding;      /* of the busy processes, when they were the most */
    char app[PROGRAM_NAME_SIZE]; /* of the process with the most CPU time, once that is notable */
};

/* An interpreter takes this long to start. What has taken less, such as `sleep`, has no line of the
 * user's to wait in. */
#define LEAST_SLEEPER_CPU_NS UINT64_C(10000000)

struct watched_process {
    int32_t pid;
    uint32_t cpu_permille; /* since the poll before */
    uint64_t resident_bytes;
    uint64_t running_unix_ns; /* it used the CPU at some time after this; 0 if never seen to */
    uint64_t gone_unix_ns;    /* the first poll that did not find it, or 0 */
    struct totals totals;     /* at the last poll that found it */
    uint64_t peak_step_memory_bytes; /* the most that the whole step had at a poll that found it */
    uint64_t first_thread_cpu_ns;    /* between readings, each keeps its share of the whole */
    uint64_t other_thread_cpu_ns;    /* of the other thread that has had the most */
};

#endif
