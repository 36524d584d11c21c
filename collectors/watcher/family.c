#include "collectors/watcher/family.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "formats/clock.h"

/* Once more than this have gone, half of them are forgotten. */
#define GONE_KEPT 1024

#define POLLS_PER_THREAD_POLL 16

/* The tasks may have been running for this long when the watch begins. */
#define HEAD_START_S 10

/* A member starts with its pid. */
static int compare_pids(const void *first, const void *second)
{
    return *(const pid_t *)first - *(const pid_t *)second;
}

struct member *family_find(const struct family *family, pid_t pid)
{
    if (family->count == 0)
        return NULL;
    return bsearch(&pid, family->members, family->count, sizeof(struct member), compare_pids);
}

static bool has_living(const struct family *family, pid_t pid)
{
    const struct member *member = family_find(family, pid);
    return member && is_alive(member);
}

static bool grow(struct family *family)
{
    if (family->count < family->capacity)
        return true;
    size_t capacity = family->capacity ? 2 * family->capacity : 16;
    void *members =
        capacity <= MAX_WATCHED ? realloc(family->members, capacity * sizeof(struct member)) : NULL;
    if (!members)
        return false;
    family->members = members;
    family->capacity = capacity;
    return true;
}

static void forget(struct family *family, const struct member *member)
{
    struct watched_process *longer =
        reallocarray(family->forgotten, family->forgotten_count + 1, sizeof *longer);
    if (!longer)
        return;
    longer[family->forgotten_count++] = member->seen;
    family->forgotten = longer;
}

static void add(struct family *family, pid_t pid)
{
    struct member *slot = family_find(family, pid);
    if (slot ? is_alive(slot) : !grow(family))
        return;
    if (slot) {
        forget(family, slot);
    } else {
        struct member *end = family->members + family->count++;
        for (slot = end; slot > family->members && slot[-1].seen.pid > pid;)
            slot--;
        memmove(slot + 1, slot, (size_t)(end - slot) * sizeof *slot);
    }
    *slot = (struct member){.seen.pid = pid};
}

void family_add_task(struct family *family, pid_t pid)
{
    add(family, pid);
    struct member *member = family_find(family, pid);
    if (member)
        member->is_task = true;
}

void family_set_mark(struct family *family, const char *mark)
{
    family->mark = mark;
    family->start_ticks = excess(clock_ns(CLOCK_BOOTTIME) / NS_PER_SECOND, HEAD_START_S) *
                          (uint64_t)sysconf(_SC_CLK_TCK);
}

static size_t list_node_pids(pid_t **pids)
{
    size_t bytes = 0;
    FILE *list = open_memstream((char **)pids, &bytes);
    if (!list)
        return 0;
    DIR *listing = opendir("/proc");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            fwrite(&pid, sizeof pid, 1, list);
    }
    if (listing)
        closedir(listing);
    fclose(list);
    return bytes / sizeof(pid_t);
}

void family_rule_out_others(struct family *family)
{
    free(family->node_pids);
    family->node_pids = NULL;
    family->node_pid_count = list_node_pids(&family->node_pids);
}

static bool is_among(pid_t pid, const pid_t *pids, size_t count)
{
    return count && bsearch(&pid, pids, count, sizeof pid, compare_pids);
}

/* An orphan is still in its process group, unless that is a new one under an old number. */
static bool is_kin(const struct family *family, const struct proc_status *status, const pid_t *pids,
                   size_t count)
{
    const struct member *leader = family_find(family, status->group);
    return has_living(family, status->parent) ||
           (leader && (is_alive(leader) || !is_among(status->group, pids, count)));
}

static bool has_mark(const struct family *family, pid_t pid, const struct proc_status *status)
{
    return family->mark && status->start_ticks >= family->start_ticks &&
           proc_has_value(pid, family->mark);
}

/* Only a pid that is new on the node is read. One of our user's that hidepid=1 lists but hides is
 * taken out of pids, so that it is new at the next poll too. Returns whether any was added. */
static bool adopt(struct family *family, pid_t *pids, size_t *count)
{
    bool added = false;
    for (size_t i = 0; i < *count;) {
        struct proc_status status;
        pid_t pid = pids[i];
        bool is_new =
            !has_living(family, pid) && !is_among(pid, family->node_pids, family->node_pid_count);
        bool is_read = is_new && proc_read_status(pid, &status);
        if (is_read && (is_kin(family, &status, pids, *count) || has_mark(family, pid, &status))) {
            add(family, pid);
            added |= has_living(family, pid);
        }
        if (is_new && !is_read && kill(pid, 0) == 0)
            memmove(pids + i, pids + i + 1, (--*count - i) * sizeof *pids);
        else
            i++;
    }
    return added;
}

static void find_new_members(struct family *family)
{
    pid_t *pids = NULL;
    size_t count = list_node_pids(&pids);
    /* When pids wrap around, a child comes before its parent. */
    if (adopt(family, pids, &count))
        adopt(family, pids, &count);
    free(family->node_pids);
    family->node_pids = pids;
    family->node_pid_count = count;
}

static void read_threads(struct member *member, const struct proc_status *status)
{
    struct proc_threads *kept = &member->threads;
    struct proc_threads threads = proc_read_threads(member->seen.pid, status, &member->cpus);
    member->ready_threads = threads.ready;
    member->threads_cpu_ns = status->own_cpu_ns;
    kept->first_cpu_ns = MAX(kept->first_cpu_ns, threads.first_cpu_ns);
    kept->other_cpu_ns = MAX(kept->other_cpu_ns, threads.other_cpu_ns);
}

static void share_cpu_time(struct member *member)
{
    uint64_t then_ns = member->threads_cpu_ns;
    double growth = then_ns ? (double)member->status.own_cpu_ns / (double)then_ns : 1;
    member->seen.first_thread_cpu_ns = (uint64_t)((double)member->threads.first_cpu_ns * growth);
    member->seen.other_thread_cpu_ns = (uint64_t)((double)member->threads.other_cpu_ns * growth);
}

static void update(struct member *member, uint64_t previous_unix_ns, uint64_t unix_ns)
{
    struct proc_status status;
    pid_t pid = member->seen.pid;
    bool is_read = proc_read_status(pid, &status);
    /* hidepid hides a task from its own user until its command starts, after any task prolog. */
    member->is_hidden = !is_read && (kill(pid, 0) == 0 || errno != ESRCH);
    if (member->is_hidden) {
        member->seen.cpu_permille = member->ready_threads = 0;
        return;
    }
    if (!is_read || (member->polls && status.start_ticks != member->status.start_ticks)) {
        member->seen.gone_unix_ns = unix_ns;
        return;
    }
    uint64_t recent_cpu_ns = status.own_cpu_ns - member->status.own_cpu_ns;
    member->seen.cpu_permille = permille_of(recent_cpu_ns, unix_ns - previous_unix_ns);
    member->seen.resident_bytes = status.resident_bytes;
    if (recent_cpu_ns)
        member->seen.running_unix_ns = previous_unix_ns;
    /* A program binds its threads as it makes them, or soon after. */
    member->polls++;
    if (status.threads != member->status.threads || member->polls <= POLLS_PER_THREAD_POLL / 2 ||
        member->polls % POLLS_PER_THREAD_POLL == 0)
        read_threads(member, &status);
    if (status.threads == 1 || !recent_cpu_ns)
        member->ready_threads = status.state == 'R';
    member->status = status;
    share_cpu_time(member);
    member->seen.totals.cpu_ns = status.own_cpu_ns + status.children_cpu_ns;
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d", pid);
    proc_read_io(folder, &member->seen.totals);
}

static void forget_the_gone(struct family *family, uint64_t unix_ns)
{
    size_t gone = 0;
    size_t kept = 0;
    for (size_t i = 0; i < family->count; i++)
        gone += !is_alive(&family->members[i]);
    if (gone <= GONE_KEPT)
        return;
    for (size_t i = 0; i < family->count; i++) {
        const struct member *member = &family->members[i];
        if (gone > GONE_KEPT / 2 && !is_alive(member) && member->seen.gone_unix_ns != unix_ns) {
            forget(family, member);
            gone--;
        } else {
            family->members[kept++] = *member;
        }
    }
    family->count = kept;
}

static bool has_living_task(const struct family *family)
{
    for (size_t i = 0; i < family->count; i++) {
        if (kill(family->members[i].seen.pid, 0) == 0 || errno != ESRCH)
            return true;
    }
    return false;
}

/* The kernel adds what a process has taken to its parent's figures when the parent waits for it.
 * An orphan's go to init, and those of a child whose parent ignores SIGCHLD to nobody.
 *
 * So when a member has gone, what was last seen of it is due to its nearest living ancestor, and
 * counts as unwaited if it does not arrive there. The page faults tell: every process has some,
 * and they are not rounded. */

/* What a member that has gone had used. It is taken to have gone on as it was until the poll
 * that missed it. */
static struct remains remains_of(const struct member *member, uint64_t interval_ns)
{
    uint64_t permille = MAX(member->seen.cpu_permille, member->ready_threads * UINT64_C(1000));
    struct remains remains = {member->seen.totals, member_faults(member),
                              member->is_task ? 0 : interval_ns / 1000 * permille};
    remains_add(&remains, &member->due);
    return remains;
}

/* The nearest ancestor that lives, or else the task that has just ended, or else NULL. */
static struct member *find_heir(const struct family *family, struct member *member)
{
    uint64_t unix_ns = member->seen.gone_unix_ns;
    for (size_t depth = 0; member && depth < family->count; depth++) {
        if (is_alive(member) || (member->is_task && member->seen.gone_unix_ns == unix_ns))
            return member;
        member = family_find(family, member->status.parent);
    }
    return NULL;
}

static void hand_on(struct family *family, struct member *member, uint64_t interval_ns)
{
    struct remains remains = remains_of(member, interval_ns);
    struct member *heir = find_heir(family, member);
    if (!heir) {
        remains_add(&family->unwaited.lost, &remains);
    } else if (!is_alive(heir)) {
        remains_add(&family->unwaited.due_to_parent, &remains);
    } else {
        if (!heir->due.faults)
            heir->before_due = heir->inherited[1];
        remains_add(&heir->due, &remains);
    }
}

/* The kernel does not tell a process's own I/O from its children's. */
static struct remains inherited_by(const struct member *member)
{
    struct remains inherited = {member->seen.totals, member->status.children_faults, 0};
    inherited.totals.cpu_ns = member->status.children_cpu_ns;
    return inherited;
}

/* A child may end just after its parent was read, so a debt has until the next poll. */
static void check_debt(struct family *family, struct member *member)
{
    struct remains arrived = inherited_by(member);
    bool is_paid = member->is_hidden ||
                   excess(arrived.faults, member->before_due.faults) >= member->due.faults;
    if (!is_paid && !member->is_overdue) {
        member->is_overdue = true;
        return;
    }
    if (!is_paid) {
        totals_combine(&arrived.totals, &member->before_due.totals, excess);
        totals_combine(&member->due.totals, &arrived.totals, excess);
        remains_add(&family->unwaited.lost, &member->due);
    }
    member->due = (struct remains){0};
    member->is_overdue = false;
}

/* Call when a poll has brought all members up to date. */
static void unwaited_settle(struct family *family, uint64_t unix_ns)
{
    struct member *end = family_end(family);
    /* Before more falls due, which would not have had its time. */
    for (struct member *member = family->members; member < end; member++) {
        if (is_alive(member) && member->is_overdue)
            check_debt(family, member);
    }
    for (struct member *member = family->members; member < end; member++) {
        if (member->seen.gone_unix_ns == unix_ns)
            hand_on(family, member, unix_ns - family->polled_unix_ns);
    }
    for (struct member *member = family->members; member < end; member++) {
        if (!is_alive(member))
            continue;
        check_debt(family, member);
        member->inherited[1] = member->inherited[0];
        member->inherited[0] = inherited_by(member);
        family->unwaited.is_likely |= member->status.ignores_children;
    }
}

struct unwaited unwaited_at_end(const struct family *family)
{
    struct unwaited unwaited = family->unwaited;
    for (size_t i = 0; i < family->count; i++) {
        const struct member *member = &family->members[i];
        struct remains remains = remains_of(member, 0);
        if (is_alive(member) && !member->is_task)
            remains_add(&unwaited.lost, &remains);
    }
    return unwaited;
}

void family_poll(struct family *family, uint64_t unix_ns)
{
    /* The first search reads every process of the node, which a step that is over need not wait
     * for. */
    if (family->polled_unix_ns || has_living_task(family))
        find_new_members(family);
    /* Parents first, as a rule: a child that ends meanwhile is then missed, not counted twice. */
    for (size_t i = 0; i < family->count; i++) {
        if (is_alive(&family->members[i]))
            update(&family->members[i], family->polled_unix_ns, unix_ns);
    }
    unwaited_settle(family, unix_ns);
    forget_the_gone(family, unix_ns);
    family->polled_unix_ns = unix_ns;
}

struct remains family_totals(const struct family *family)
{
    struct remains sum = family->unwaited.lost;
    remains_add(&sum, &family->unwaited.due_to_parent);
    for (size_t i = 0; i < family->count; i++) {
        const struct member *member = &family->members[i];
        if (is_alive(member))
            remains_add(&sum, &(struct remains){member->seen.totals, member_faults(member), 0});
    }
    return sum;
}

void family_release(struct family *family)
{
    free(family->members);
    free(family->forgotten);
    free(family->node_pids);
}
