/* A step's family is its tasks and their descendants. A member that has been seen is followed
 * also as an orphan. Members are found by listing /proc, since not every kernel lists a process's
 * children. */
#ifndef JOBPROF_COLLECTORS_WATCHER_FAMILY_H
#define JOBPROF_COLLECTORS_WATCHER_FAMILY_H

#include "collectors/watcher/proc.h"

struct bounds {
    uint64_t least;
    uint64_t most;
};

/* What forks.c knows of a member's anonymous memory. */
struct fork_state {
    uint64_t lineage;     /* the same for all that go back to one exec; 0 until it is known */
    uint64_t stack_start; /* an exec changes one of these two */
    bool is_fork;
    bool was_alone; /* in its lineage, at the poll before */
    bool is_sampled;
    uint32_t first; /* the index of its lineage's first member */
    uint32_t next;  /* that of the next one plus 1, or 0 */
    uint32_t size;  /* of its lineage if it is the first member, else 0 */
    uint32_t polls; /* the member's, when these next two were read */
    uint64_t bytes;
    uint64_t faults;
    uint64_t exclusive_bytes;   /* at least this much is its own */
    uint64_t sampled_bytes;     /* of those, what only a sample has shown */
    uint64_t faulted_bytes;     /* what may have become its own since its last sample */
    double copy_rate;           /* how much of such bytes that sample found to be so */
    uint64_t surplus_bytes;     /* over its parent when it was first seen, until a sample */
    uint64_t recent_gain_bytes; /* these two since the poll before */
    uint64_t recent_faulted_bytes;
    uint32_t tried_polls;    /* the member's, at the last try to sample it */
    struct bounds copy;      /* what it has made, and shares with its later forks alone */
    struct bounds inherited; /* its ancestors' copies */
};

struct member {
    struct watched_process seen; /* first: members are sorted and found by its pid */
    struct proc_status status;
    struct proc_footprint footprint; /* read only where no cgroup counts it */
    struct fork_state fork;
    struct remains due;          /* of descendants that have gone; see remains_of */
    struct remains before_due;   /* what it had of its children before that */
    struct remains inherited[2]; /* the same, at the last poll and the one before */
    bool is_overdue;
    bool is_task;
    bool is_hidden; /* at the last poll */
    uint32_t polls;
    uint32_t ready_threads;
    struct proc_threads threads; /* the most that a reading has found */
    uint64_t threads_cpu_ns;     /* the process's at the last one */
    cpu_set_t cpus;
};

/* Empty when zeroed. */
struct family {
    struct member *members; /* by pid; those who are gone stay while there is room */
    size_t count;
    size_t capacity;
    pid_t *node_pids; /* all that the last poll found on the node, in order */
    size_t node_pid_count;
    const char *mark; /* a value in the environment of its processes and no others, or NULL */
    uint64_t start_ticks;
    struct watched_process *forgotten; /* who have lost their slot; the caller empties this list */
    size_t forgotten_count;
    struct unwaited unwaited;
    uint64_t polled_unix_ns;
    uint64_t lineages;
};

/* A daemon leaves its parent and its process group, perhaps before any poll. It is known by the
 * mark in its environment. */
void family_set_mark(struct family *family, const char *mark);

/* No process that is on the node now will be taken for a member. */
void family_rule_out_others(struct family *family);

void family_add_task(struct family *family, pid_t pid);

/* Brings all members up to date, and finds the new ones. */
void family_poll(struct family *family, uint64_t unix_ns);

/* The member that has or last had this pid, or NULL. */
struct member *family_find(const struct family *family, pid_t pid);

/* Of all members, living or gone. Never more than the truth. */
struct remains family_totals(const struct family *family);

void family_release(struct family *family);

/* Just past the last member. Nothing may be added to a null pointer, not even 0. */
static inline struct member *family_end(const struct family *family)
{
    return family->count ? family->members + family->count : family->members;
}

static inline uint32_t permille_of(uint64_t cpu_ns, uint64_t interval_ns)
{
    return (uint32_t)(cpu_ns / (interval_ns / 1000 + 1));
}

static inline bool is_alive(const struct member *member)
{
    return !member->seen.gone_unix_ns;
}

static inline uint64_t member_faults(const struct member *member)
{
    return member->status.faults + member->status.children_faults;
}

static inline uint64_t member_shared_bytes(const struct member *member, bool only_huge)
{
    return member->footprint.huge_bytes + (only_huge ? 0 : member->footprint.shared_bytes);
}

static inline void remains_add(struct remains *sum, const struct remains *more)
{
    totals_combine(&sum->totals, &more->totals, add_measured);
    sum->faults += more->faults;
    sum->unseen_cpu_ns += more->unseen_cpu_ns;
}

/* Call once the tasks' parent has waited for them. Those who still live count as unwaited. */
struct unwaited unwaited_at_end(const struct family *family);

#endif
