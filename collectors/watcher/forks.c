#include "collectors/watcher/forks.h"

#include <linux/kcmp.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "collectors/watcher/page_samples.h"

/* The points to sample in a lineage, and in each of its members. */
#define POINTS 2048
#define LEAST_POINTS 96
#define MOST_POINTS 512

/* A sample may be off by this part of a member's memory. */
#define ERROR_PART 48

#define WORTH_A_SAMPLE_BYTES (UINT64_C(1) << 20)

/* The kernel's exact answer walks a process's page tables and holds it up meanwhile. Tables of
 * this size map 256 MiB at most, which takes a millisecond or two. */
#define MAX_WALKED_TABLE_BYTES (UINT64_C(512) * 1024)

static struct member *next_in_lineage(const struct family *family, const struct member *member)
{
    return member->fork.next ? &family->members[member->fork.next - 1] : NULL;
}

static bool takes_part(const struct member *member)
{
    return is_alive(member) && member->fork.lineage;
}

static uint64_t slack_of(const struct fork_state *fork)
{
    return (uint64_t)((double)fork->faulted_bytes * fork->copy_rate);
}

static void follow_growth(struct member *member)
{
    struct fork_state *fork = &member->fork;
    uint64_t bytes = member->footprint.anonymous_bytes;
    uint64_t faulted = excess(member->status.faults, fork->faults) * (unsigned)getpagesize();
    uint64_t gained = excess(bytes, fork->bytes);
    /* What it has freed may have been shared, which the upper bound allows for. */
    uint64_t freed = MIN(excess(fork->bytes, bytes), fork->exclusive_bytes);
    if (fork->polls != member->polls)
        fork->recent_gain_bytes = fork->recent_faulted_bytes = 0;
    fork->recent_gain_bytes += gained;
    fork->recent_faulted_bytes += excess(faulted, gained);
    fork->exclusive_bytes += gained - freed;
    fork->faulted_bytes += excess(faulted, gained) + freed;
    fork->bytes = bytes;
    fork->faults = member->status.faults;
    fork->polls = member->polls;
}

/* What the parent had to itself is shared from now on. It is a copy of its own, beside what the
 * lineage shared already, unless there was no other process. */
static void hand_down(struct fork_state *parent, struct fork_state *child)
{
    uint64_t kept = MIN(parent->exclusive_bytes, excess(parent->bytes, child->bytes));
    uint64_t handed = parent->exclusive_bytes - kept;
    if (!parent->was_alone) {
        parent->copy.least = MAX(parent->copy.least, handed);
        parent->copy.most = MAX(parent->copy.most, handed + slack_of(parent));
    }
    child->lineage = parent->lineage;
    child->inherited = (struct bounds){parent->inherited.least + parent->copy.least,
                                       parent->inherited.most + parent->copy.most};
    child->surplus_bytes = excess(child->bytes, parent->bytes);
    child->faulted_bytes = MAX(child->faulted_bytes, child->surplus_bytes);
    parent->exclusive_bytes = kept;
    parent->sampled_bytes = 0;
    /* Either may have come after the fork. */
    parent->faulted_bytes =
        parent->recent_faulted_bytes + MIN(parent->recent_gain_bytes, child->faulted_bytes);
    parent->is_sampled = false;
}

static bool runs_same_program(const struct member *one, const struct member *other)
{
    return one != other && is_alive(one) && one->polls &&
           one->status.stack_start == other->status.stack_start;
}

/* For an orphan, or the fork of a process that has since executed another program. */
static struct member *find_relative(const struct family *family, const struct member *member)
{
    struct member *largest = NULL;
    for (struct member *other = family->members; other < family_end(family); other++) {
        if (takes_part(other) && runs_same_program(other, member) &&
            (!largest || other->fork.exclusive_bytes > largest->fork.exclusive_bytes))
            largest = other;
    }
    return largest;
}

/* Until its exec, a task has the pages of whoever started it, and a child of vfork its parent's. */
static bool has_borrowed_memory(const struct member *member)
{
    return member->status.is_fork &&
           (member->is_task ||
            syscall(SYS_kcmp, member->seen.pid, member->status.parent, KCMP_VM, 0, 0) == 0);
}

// NOLINTNEXTLINE(misc-no-recursion): once for each ancestor that is new too
static void join(struct family *family, struct member *member)
{
    const struct proc_status *status = &member->status;
    if (!is_alive(member) || !member->polls || member->fork.lineage || has_borrowed_memory(member))
        return;
    uint64_t faulted = status->faults * (unsigned)getpagesize();
    member->fork = (struct fork_state){.lineage = ++family->lineages,
                                       .stack_start = status->stack_start,
                                       .is_fork = status->is_fork,
                                       .was_alone = !status->is_fork,
                                       .polls = member->polls,
                                       .bytes = member->footprint.anonymous_bytes,
                                       .faults = status->faults,
                                       .faulted_bytes = faulted,
                                       .recent_gain_bytes = member->footprint.anonymous_bytes,
                                       .copy_rate = 1};
    struct member *parent = status->is_fork ? family_find(family, status->parent) : NULL;
    if (parent && runs_same_program(parent, member))
        join(family, parent);
    if (status->is_fork && !(parent && runs_same_program(parent, member) && takes_part(parent)))
        parent = find_relative(family, member);
    if (parent)
        hand_down(&parent->fork, &member->fork);
}

/* Chains each lineage from its first member, which learns how many they are. */
static void link_lineages(struct family *family)
{
    for (size_t i = 0; i < family->count; i++)
        family->members[i].fork.next = family->members[i].fork.size = 0;
    for (uint32_t i = 0; i < family->count; i++) {
        struct fork_state *fork = &family->members[i].fork;
        if (!takes_part(&family->members[i]))
            continue;
        /* Most members are ranks that have never forked, and need no search. */
        uint32_t first = fork->is_fork || !fork->was_alone || !fork->is_sampled ? 0 : i;
        while (first < i && !(family->members[first].fork.size &&
                              family->members[first].fork.lineage == fork->lineage))
            first++;
        struct fork_state *head = &family->members[first].fork;
        fork->first = first;
        if (head->size++) {
            fork->next = head->next;
            head->next = i + 1;
        }
    }
}

static uint32_t lineage_size(const struct family *family, const struct member *member)
{
    return takes_part(member) ? family->members[member->fork.first].fork.size : 0;
}

static void own_all(struct fork_state *fork)
{
    fork->exclusive_bytes = fork->bytes;
    fork->faulted_bytes = fork->sampled_bytes = 0;
    fork->copy = fork->inherited = (struct bounds){0};
    fork->copy_rate = 1;
    fork->is_sampled = true;
}

void forks_follow(struct family *family)
{
    struct member *end = family_end(family);
    for (struct member *member = family->members; member < end; member++) {
        if (member->fork.stack_start != member->status.stack_start ||
            member->fork.is_fork != member->status.is_fork)
            member->fork.lineage = 0;
        if (takes_part(member))
            follow_growth(member);
    }
    for (struct member *member = family->members; member < end; member++)
        join(family, member);
    link_lineages(family);
    for (struct member *member = family->members; member < end; member++) {
        member->fork.was_alone = lineage_size(family, member) == 1;
        if (member->fork.was_alone)
            own_all(&member->fork);
    }
}

static uint64_t pick(struct bounds bounds, bool is_most)
{
    return is_most ? bounds.most : bounds.least;
}

static uint64_t lineage_bytes(const struct family *family, struct member *head, bool is_most)
{
    uint64_t exclusive_bytes = 0;
    uint64_t copies_bytes = 0;
    uint64_t most_shared = 0;
    uint64_t most_besides_copies = 0;
    for (struct member *member = head; member; member = next_in_lineage(family, member)) {
        const struct fork_state *fork = &member->fork;
        uint64_t exclusive =
            MIN(fork->exclusive_bytes + (is_most ? slack_of(fork) : 0), fork->bytes);
        uint64_t shared = fork->bytes - exclusive;
        uint64_t copy = MIN(pick(fork->copy, is_most), shared);
        exclusive_bytes += exclusive;
        copies_bytes += copy;
        most_shared = MAX(most_shared, shared);
        most_besides_copies =
            MAX(most_besides_copies, excess(shared, copy + pick(fork->inherited, is_most)));
    }
    return exclusive_bytes + MAX(most_shared, most_besides_copies + copies_bytes);
}

struct bounds forks_bytes(const struct family *family)
{
    struct bounds sum = {0};
    for (struct member *head = family->members; head < family_end(family); head++) {
        if (!head->fork.size)
            continue;
        uint64_t least = lineage_bytes(family, head, false);
        uint64_t most = lineage_bytes(family, head, true);
        sum.least += least;
        sum.most += MAX(least, most);
    }
    return sum;
}

uint64_t forks_sampled_bytes(const struct family *family)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < family->count; i++)
        bytes += takes_part(&family->members[i]) ? family->members[i].fork.sampled_bytes : 0;
    return bytes;
}

/* One fault may bring a transparent huge page, so each member is sampled once in any case. */
static uint64_t unknown_bytes(const struct member *member)
{
    const struct fork_state *fork = &member->fork;
    uint64_t shared = fork->bytes - fork->exclusive_bytes;
    uint64_t bytes = MIN(fork->faulted_bytes + (fork->is_sampled ? 0 : shared / 8), shared);
    return takes_part(member) && fork->tried_polls != member->polls && bytes >= WORTH_A_SAMPLE_BYTES
               ? bytes
               : 0;
}

uint64_t forks_unknown_bytes(const struct family *family)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < family->count; i++)
        bytes += unknown_bytes(&family->members[i]);
    return bytes;
}

static bool is_busy(const struct fork_state *fork)
{
    return (double)fork->recent_faulted_bytes * fork->copy_rate > (double)fork->bytes / 16;
}

static void take_sample(struct fork_state *fork, uint64_t exclusive_bytes)
{
    uint64_t found = excess(exclusive_bytes, fork->exclusive_bytes);
    /* Most faults are of memory that a program frees and takes again, and copy nothing. What
     * is within the sample's error is no sign of copying. */
    uint64_t copied = excess(found, fork->surplus_bytes + fork->bytes / ERROR_PART);
    fork->surplus_bytes = 0;
    if (fork->faulted_bytes > fork->bytes / 16)
        fork->copy_rate = MIN((double)copied / (double)fork->faulted_bytes, 1);
    /* What is its own now, it may never have handed down, or have written again since. */
    uint64_t explained = MIN(found, fork->copy.most - fork->copy.least);
    fork->copy.most -= explained;
    fork->copy.least = excess(fork->copy.least, found - explained);
    fork->sampled_bytes = MIN(fork->sampled_bytes + found, exclusive_bytes);
    fork->exclusive_bytes = exclusive_bytes;
    fork->faulted_bytes = 0;
    fork->is_sampled = true;
}

bool forks_sample_next(struct family *family, bool takes_busy)
{
    struct member *next = NULL;
    for (size_t i = 0; i < family->count; i++) {
        struct member *member = &family->members[i];
        if (unknown_bytes(member) > (next ? unknown_bytes(next) : 0) &&
            (takes_busy || !is_busy(&member->fork)))
            next = member;
    }
    if (!next)
        return false;
    next->fork.tried_polls = next->polls;
    unsigned points = POINTS / MAX(lineage_size(family, next), 1);
    /* The others' samples have been taken since it was read. */
    next->footprint = proc_read_footprint(next->seen.pid);
    follow_growth(next);
    uint64_t bytes = page_samples_exclusive(next, MIN(MAX(points, LEAST_POINTS), MOST_POINTS));
    next->footprint = proc_read_footprint(next->seen.pid);
    uint64_t gained = excess(next->footprint.anonymous_bytes, next->fork.bytes);
    if (bytes != NOT_MEASURED)
        take_sample(&next->fork,
                    MAX(excess(bytes, gained), MIN(bytes, next->fork.exclusive_bytes)));
    return true;
}

static bool needs_walk(const struct family *family, struct member *head)
{
    uint64_t doubtful_bytes = 0;
    for (struct member *member = head; member; member = next_in_lineage(family, member)) {
        if (member->footprint.page_table_bytes > MAX_WALKED_TABLE_BYTES || unknown_bytes(member) ||
            is_busy(&member->fork))
            return false;
        doubtful_bytes += member->fork.copy.most - member->fork.copy.least;
    }
    return doubtful_bytes > MAX(WORTH_A_SAMPLE_BYTES, head->fork.bytes / 16);
}

static void narrow(struct bounds *bounds, double part)
{
    bounds->least += (uint64_t)(part * (double)(bounds->most - bounds->least));
    bounds->most = bounds->least;
}

static void walk_lineage(struct family *family, struct member *head)
{
    uint64_t bytes = 0;
    for (struct member *member = head; member; member = next_in_lineage(family, member)) {
        bytes = add_measured(bytes, proc_anonymous_share(member->seen.pid));
    }
    if (bytes == NOT_MEASURED)
        return;
    uint64_t least = lineage_bytes(family, head, false);
    uint64_t doubt = excess(lineage_bytes(family, head, true), least);
    double part = doubt ? (double)MIN(excess(bytes, least), doubt) / (double)doubt : 0;
    for (struct member *member = head; member; member = next_in_lineage(family, member)) {
        narrow(&member->fork.copy, part);
        narrow(&member->fork.inherited, part);
    }
}

void forks_settle_copies(struct family *family)
{
    for (struct member *head = family->members; head < family_end(family); head++) {
        if (head->fork.size > 1 && needs_walk(family, head)) {
            walk_lineage(family, head);
            return;
        }
    }
}
