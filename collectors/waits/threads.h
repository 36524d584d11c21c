/* The living threads of a step. The family is brought up to date only once a second, which would
 * miss most of a script's commands, so this also looks at the ids that the kernel has given out
 * since. */
#ifndef JOBPROF_COLLECTORS_WAITS_THREADS_H
#define JOBPROF_COLLECTORS_WAITS_THREADS_H

#include "collectors/waits/sleeps.h"
#include "collectors/watcher/family.h"

#define RECORD_NAME_SIZE 48

/* All zeros but for the first four when it is new. */
struct followed_thread {
    pid_t pid;
    pid_t id;
    pid_t parent;                  /* of its process */
    char record[RECORD_NAME_SIZE]; /* its process's, if that has one */
    pid_t guest_id;                /* as it knows itself in a container, once that has been read */
    bool has_gone;
    bool has_busy_child; /* these two of a main thread, at the last poll */
    bool has_busy_thread;
    uint64_t worked_ns; /* the last poll before which it had used a CPU much */
    uint64_t first_seen_ns;
    uint64_t cpu_ns;
    uint64_t cpu_wait_ns;
    uint64_t fresh_cpu_wait_ns; /* that is in no sum yet */
    int64_t unsettled_ns;       /* it neither ran nor was ready, and no sleep is known for that */
    struct sleep sleep;         /* at the last poll */
    struct sleep last_sleep;    /* at the last that found it asleep */
    unsigned turn;              /* in which it could claim a free core then */
    double core_share;          /* how much of one it got */
    struct watched_wait held;   /* counts only if the thread works again */
    uint64_t held_cpu_ns;
};

/* Empty when zeroed. */
struct followed_threads {
    struct followed_thread *all; /* by pid, and then by id */
    size_t count;
    size_t capacity;
    pid_t last_id;           /* that the kernel had given out */
    uint64_t family_unix_ns; /* of the family's last poll that was taken over */
    struct timespec spool_changed;
};

/* Adds the new ones, and notes which have a record. */
void threads_find(struct followed_threads *threads, const struct family *family,
                  const char *step_spool);

/* The thread that a process began with, or NULL. */
struct followed_thread *threads_main(const struct followed_threads *threads, pid_t pid);

/* Takes out those with has_gone. */
void threads_drop_gone(struct followed_threads *threads);

/* Just past the last one. */
static inline struct followed_thread *threads_end(const struct followed_threads *threads)
{
    return threads->count ? threads->all + threads->count : threads->all;
}

#endif
