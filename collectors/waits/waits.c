#include "collectors/waits/waits.h"

#include <stdlib.h>
#include <sys/param.h>

#include "collectors/waits/threads.h"
#include "collectors/watcher/guests.h"
#include "common/hash.h"
#include "formats/containers.h"
#include "formats/openmp.h"
#include "formats/record_walk.h"

/* The pauses are this part of the time so far, within those bounds. */
#define PAUSE_PART 32
#define LEAST_PAUSE_NS (40 * NS_PER_MS)
#define MOST_PAUSE_NS (1000 * NS_PER_MS)

/* A thread is not asked what it does while it has slept for less than this part of a pause. */
#define NEGLIGIBLE_PART 20

/* One sample stands for at most so many pauses. Time that a hypervisor takes looks like sleep too,
 * and must not pile up. */
#define MOST_PAUSES_SETTLED 12

/* A thread works if it has used this much CPU time, and this part of its life. */
#define WORKER_CPU_NS (20 * NS_PER_MS)
#define WORKER_PART 33

/* A main thread that has not worked for this long is only waiting for its other threads. */
#define RESTING_NS (500 * NS_PER_MS)

/* Less than this after a sleep is only a pool's thread being told to end. */
#define RESUMED_CPU_NS NS_PER_MS

/* The kernel's counts lag by a few milliseconds, so they are compared over at least this time. */
#define WINDOW_NS (200 * NS_PER_MS)

/* The order in which sleeping threads claim the cores that are free. A process that hardly ever
 * runs, such as `sleep` or `tee`, has a claim only while its task does nothing else. */
enum turn {
    TURN_OF_WORKERS,
    TURN_OF_SLEEPERS,  /* on a lock or a timer */
    TURN_OF_LISTENERS, /* which may only be waiting for those */
    NO_TURN
};

struct waits {
    const char *spool;
    unsigned cores;
    struct followed_threads threads;
    uint64_t start_ns;
    uint64_t polled_ns;
    uint64_t window_start_ns;
    uint64_t window_cpu_ns;
    struct part_waits head;
    struct watched_wait *sums;
    size_t sum_count;
};

/* Before Linux 5.14 the file has only zeros under the boot option nodelayacct. */
bool kernel_counts_waits(void)
{
    char text[80];
    return kernel_file_read(text, sizeof text, "/proc/self/schedstat") &&
           strcmp(text, "0 0 0\n") != 0;
}

struct waits *waits_create(const char *step_spool, unsigned cores)
{
    struct waits *waits = kernel_counts_waits() ? calloc(1, sizeof *waits) : NULL;
    if (!waits)
        return NULL;
    waits->spool = step_spool;
    waits->cores = cores;
    waits->start_ns = waits->polled_ns = waits->window_start_ns = clock_ns(CLOCK_MONOTONIC);
    return waits;
}

static struct watched_wait *find_sum(const struct waits *waits, const struct watched_wait *wait)
{
    for (size_t i = waits->sum_count; i-- > 0;) {
        struct watched_wait *sum = &waits->sums[i];
        if (sum->pid == wait->pid && memcmp(&sum->cause, &wait->cause, sizeof sum->cause) == 0)
            return sum;
    }
    return NULL;
}

static void add_to_sums(struct waits *waits, struct watched_wait wait)
{
    if (!wait.times.thread_ns)
        return;
    struct watched_wait *sum = find_sum(waits, &wait);
    if (!sum && waits->sum_count >= MAX_WAITS - WAIT_KINDS) {
        wait = (struct watched_wait){.cause.kind = wait.cause.kind, .times = wait.times};
        sum = find_sum(waits, &wait);
    }
    if (sum) {
        wait_times_add(&sum->times, &wait.times);
    } else if ((sum = reallocarray(waits->sums, waits->sum_count + 1, sizeof *sum))) {
        waits->sums = sum;
        sum[waits->sum_count++] = wait;
    }
}

/* Which threads of a process are inside MPI or OpenMP. Those count their time themselves. */
struct runtime_states {
    struct followed_thread *threads;
    size_t count;
};

static void mark_thread(const struct runtime_states *process, uint32_t id, bool is_in_mpi)
{
    for (size_t i = 0; i < process->count; i++) {
        struct sleep *sleep = &process->threads[i].sleep;
        if ((uint32_t)process->threads[i].id != id ||
            (sleep->state != THREAD_ASLEEP && sleep->state != THREAD_UNEXPLAINED))
            continue;
        *sleep =
            (struct sleep){is_in_mpi ? THREAD_IN_MPI : THREAD_ASLEEP, .cause.kind = WAIT_OPENMP};
    }
}

/* For one that is on record. */
static uint32_t id_on_node(const struct runtime_states *process, uint32_t id)
{
    if (!is_record_of_guest(process->threads->record))
        return id;
    for (struct followed_thread *thread = process->threads;
         thread < process->threads + process->count; thread++) {
        if (!thread->guest_id)
            thread->guest_id = guest_thread_id(thread->pid, thread->id);
        if ((uint32_t)thread->guest_id == id)
            return (uint32_t)thread->id;
    }
    return 0;
}

static void take_section(void *context, const struct section *section)
{
    const struct runtime_states *process = context;
    if (section->type == RECORD_THREAD) {
        struct record_thread thread;
        section_copy(&thread, sizeof thread, section);
        if (thread.call)
            mark_thread(process, id_on_node(process, thread.thread_id), true);
    } else if (section->type == RECORD_RANK) {
        struct record_rank rank;
        section_copy(&rank, sizeof rank, section);
        if (!rank.ready_ticks || (rank.finishing_ticks && !rank.finished_ticks))
            mark_thread(process, (uint32_t)process->threads->pid, true);
    } else if (section->type == RECORD_OPENMP_THREAD) {
        struct record_openmp_thread thread;
        section_copy(&thread, sizeof thread, section);
        if (waits_in_openmp(&thread))
            mark_thread(process, id_on_node(process, thread.thread_id), false);
    }
}

static void ask_record(const struct waits *waits, struct runtime_states *process)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", waits->spool, process->threads->record);
    record_walk(path, RECORD_MAX_SEGMENTS, take_section, process, &(struct error){""});
}

/* Only a shell's pipelines are looked for: a search of all descriptors would cost too much. */
static void name_other_end(const struct waits *waits, struct followed_thread *thread)
{
    struct wait_cause *cause = &thread->sleep.cause;
    char pipe[sizeof cause->target];
    char other[sizeof pipe];
    if (cause->kind != WAIT_PIPE || cause->target[0] == '/' || !cause->target[0])
        return;
    memcpy(pipe, cause->target, sizeof pipe);
    memset(cause->target, 0, sizeof cause->target);
    descriptor_target(thread->pid, STDIN_FILENO, other, sizeof other);
    int other_end = strcmp(pipe, other) == 0 ? STDOUT_FILENO : STDIN_FILENO;
    const size_t nearby = 8;
    size_t own = (size_t)(thread - waits->threads.all);
    for (size_t i = excess(own, nearby); i < MIN(own + nearby, waits->threads.count); i++) {
        const struct followed_thread *peer = &waits->threads.all[i];
        if (peer->pid == thread->pid || peer->id != peer->pid)
            continue;
        descriptor_target(peer->pid, other_end, other, sizeof other);
        if (strcmp(pipe, other) == 0)
            program_of(peer->pid, cause->target);
    }
}

static void settle(struct waits *waits, struct followed_thread *thread, uint64_t slept_ns)
{
    const struct sleep *sleep = &thread->last_sleep;
    struct watched_wait wait = {sleep->cause,
                                {slept_ns, (uint64_t)(thread->core_share * (double)slept_ns)},
                                thread->record[0] ? thread->pid : 0};
    if (thread->turn == NO_TURN || sleep->state == THREAD_IN_MPI)
        return;
    if (sleep->state == THREAD_UNEXPLAINED) {
        waits->head.unexplained_ns += wait.times.core_ns;
    } else if (thread->id == thread->pid || wait.cause.kind == WAIT_FILE ||
               wait.cause.kind == WAIT_OPENMP || sleep->is_on_mutex) {
        add_to_sums(waits, wait);
    } else {
        thread->held_cpu_ns = thread->held.times.thread_ns ? thread->held_cpu_ns : thread->cpu_ns;
        wait_times_add(&wait.times, &thread->held.times);
        thread->held = wait;
    }
}

/* Returns whether it was newly found asleep. */
static bool read_thread(struct waits *waits, struct followed_thread *thread, uint64_t now_ns)
{
    uint64_t pause_ns = now_ns - waits->polled_ns;
    struct proc_schedule schedule = proc_read_schedule(thread->pid, thread->id);
    uint64_t cpu_ns = schedule.cpu_ns;
    uint64_t cpu_wait_ns = schedule.cpu_wait_ns;
    thread->has_gone = !schedule.is_known || cpu_ns < thread->cpu_ns;
    if (thread->has_gone)
        return false;
    bool is_new = !thread->first_seen_ns;
    uint64_t ran_ns = cpu_ns - thread->cpu_ns;
    uint64_t waited_ns = excess(cpu_wait_ns, thread->cpu_wait_ns);
    waits->window_cpu_ns += ran_ns;
    thread->worked_ns = ran_ns > pause_ns / WORKER_PART ? now_ns : thread->worked_ns;
    thread->fresh_cpu_wait_ns += waited_ns;
    thread->cpu_ns = cpu_ns;
    thread->cpu_wait_ns = cpu_wait_ns;
    thread->first_seen_ns = is_new ? now_ns : thread->first_seen_ns;
    /* On average a new one has begun halfway through the pause. */
    thread->unsettled_ns +=
        is_new ? (int64_t)pause_ns / 2 : (int64_t)(pause_ns - ran_ns - waited_ns);
    thread->unsettled_ns = MIN(thread->unsettled_ns, (int64_t)(MOST_PAUSES_SETTLED * pause_ns));
    if (thread->held.times.thread_ns && cpu_ns >= thread->held_cpu_ns + RESUMED_CPU_NS) {
        add_to_sums(waits, thread->held);
        thread->held.times = (struct wait_times){0};
    }
    if (!ran_ns && thread->sleep.state != THREAD_READY)
        return false;
    thread->sleep = thread->unsettled_ns > (int64_t)pause_ns / NEGLIGIBLE_PART
                        ? sleep_of(thread->pid, thread->id)
                        : (struct sleep){.state = THREAD_READY};
    /* On average it has been a zombie for half of the pause. */
    if (thread->sleep.state == THREAD_ENDED) {
        thread->has_gone = true;
        thread->unsettled_ns -= (int64_t)pause_ns / 2;
        thread->sleep.state = THREAD_READY;
    }
    name_other_end(waits, thread);
    return thread->sleep.state != THREAD_READY && thread->sleep.state != THREAD_STANDS_BY;
}

static enum turn turn_of(const struct followed_thread *thread, uint64_t now_ns)
{
    unsigned kind = thread->sleep.cause.kind;
    bool is_main = thread->id == thread->pid;
    if (thread->sleep.state == THREAD_READY || thread->sleep.state == THREAD_STANDS_BY)
        return NO_TURN;
    /* A mutex is not fair, so such a thread may never have had the chance to work. */
    if (thread->sleep.is_on_mutex)
        return TURN_OF_WORKERS;
    /* A driver waits for those who work for it in many ways, and often with a timeout. */
    bool is_driver = thread->has_busy_child || (thread->has_busy_thread && !thread->record[0] &&
                                                now_ns - thread->worked_ns > RESTING_NS);
    if (is_driver && thread->sleep.state == THREAD_ASLEEP && kind != WAIT_FILE &&
        kind != WAIT_OPENMP && !(kind == WAIT_LOCK && thread->sleep.cause.target[0]))
        return TURN_OF_LISTENERS;
    if (kind == WAIT_FILE || (kind == WAIT_OPENMP && thread->sleep.state == THREAD_ASLEEP) ||
        (is_main && thread->record[0]) ||
        thread->cpu_ns >= MAX(WORKER_CPU_NS, (now_ns - thread->first_seen_ns) / WORKER_PART))
        return TURN_OF_WORKERS;
    if (!is_main)
        return NO_TURN;
    return kind == WAIT_LOCK || kind == WAIT_TIMER ? TURN_OF_SLEEPERS : TURN_OF_LISTENERS;
}

static void find_drivers(const struct followed_threads *threads)
{
    struct followed_thread *end = threads_end(threads);
    for (struct followed_thread *thread = threads->all; thread < end; thread++)
        thread->has_busy_child = thread->has_busy_thread = false;
    for (const struct followed_thread *thread = threads->all; thread < end; thread++) {
        struct followed_thread *above =
            thread->sleep.state == THREAD_READY ? threads_main(threads, thread->pid) : NULL;
        if (above)
            above->has_busy_thread = true;
        while (above && (above = threads_main(threads, above->parent)) && !above->has_busy_child)
            above->has_busy_child = true;
    }
}

static void share_out_cores(struct waits *waits, unsigned tasks, uint64_t now_ns)
{
    struct followed_thread *end = threads_end(&waits->threads);
    double claims[NO_TURN + 1] = {0};
    double shares[NO_TURN + 1] = {0};
    double taken = 0;
    for (struct followed_thread *thread = waits->threads.all; thread < end; thread++) {
        claims[turn_of(thread, now_ns)]++;
        taken += thread->sleep.state == THREAD_READY;
    }
    for (enum turn turn = 0; turn < NO_TURN; turn++) {
        double room = turn == TURN_OF_WORKERS ? waits->cores : MIN(waits->cores, tasks);
        shares[turn] = MIN(MAX(room - taken, 0) / MAX(claims[turn], 1), 1);
        taken += claims[turn];
    }
    for (struct followed_thread *thread = waits->threads.all; thread < end; thread++) {
        if (thread->sleep.state == THREAD_READY)
            continue;
        /* The cause has changed at some time since the last sample, if at all. */
        uint64_t slept_ns = (uint64_t)MAX(thread->unsettled_ns, 0);
        uint64_t earlier_ns = thread->last_sleep.state == THREAD_READY ? 0 : slept_ns / 2;
        settle(waits, thread, earlier_ns);
        thread->last_sleep = thread->sleep;
        thread->turn = turn_of(thread, now_ns);
        thread->core_share = shares[thread->turn];
        settle(waits, thread, slept_ns - earlier_ns);
        thread->unsettled_ns = 0;
    }
}

/* Threads that keep each other from the step's own cores cost no core anything. */
static void close_window(struct waits *waits, uint64_t now_ns)
{
    struct followed_thread *end = threads_end(&waits->threads);
    uint64_t free_ns =
        excess((now_ns - waits->window_start_ns) * waits->cores, waits->window_cpu_ns);
    uint64_t waited_ns = 1;
    for (const struct followed_thread *thread = waits->threads.all; thread < end; thread++)
        waited_ns += thread->fresh_cpu_wait_ns;
    double share = MIN((double)free_ns / (double)waited_ns, 1);
    for (struct followed_thread *thread = waits->threads.all; thread < end; thread++) {
        uint64_t ns = thread->fresh_cpu_wait_ns;
        add_to_sums(waits, (struct watched_wait){{.kind = WAIT_CPU},
                                                 {ns, (uint64_t)(share * (double)ns)},
                                                 thread->record[0] ? thread->pid : 0});
        thread->fresh_cpu_wait_ns = 0;
    }
    waits->window_start_ns = now_ns;
    waits->window_cpu_ns = 0;
}

/* It is taken to have gone on for that long as it was last found, but a rank ends in MPI. */
static void settle_end(struct waits *waits, struct followed_thread *thread, uint64_t lasted_ns)
{
    if (thread->last_sleep.state != THREAD_READY)
        settle(waits, thread,
               (uint64_t)MAX(thread->unsettled_ns, 0) +
                   (thread->sleep.state == THREAD_READY || thread->record[0] ? 0 : lasted_ns));
}

static void read_threads(struct waits *waits, uint64_t now_ns)
{
    struct followed_thread *end = threads_end(&waits->threads);
    for (struct followed_thread *first = waits->threads.all, *next = first; first < end;
         first = next) {
        bool has_fallen_asleep = false;
        for (; next < end && next->pid == first->pid; next++) {
            has_fallen_asleep |= read_thread(waits, next, now_ns);
            if (next->has_gone)
                settle_end(waits, next, (now_ns - waits->polled_ns) / 2);
        }
        if (has_fallen_asleep && first->record[0])
            ask_record(waits, &(struct runtime_states){first, (size_t)(next - first)});
    }
}

uint64_t waits_poll(struct waits *waits, const struct family *family, uint64_t now_ns)
{
    unsigned tasks = 0;
    for (size_t i = 0; i < family->count; i++)
        tasks += family->members[i].is_task && is_alive(&family->members[i]);
    threads_find(&waits->threads, family, waits->spool);
    read_threads(waits, now_ns);
    if (now_ns - waits->window_start_ns >= WINDOW_NS)
        close_window(waits, now_ns);
    threads_drop_gone(&waits->threads);
    find_drivers(&waits->threads);
    share_out_cores(waits, tasks, now_ns);
    waits->polled_ns = now_ns;
    /* At even pauses, a program with a rhythm of its own would always be found at the same thing.
     */
    uint64_t pause_ns =
        MIN(MAX((now_ns - waits->start_ns) / PAUSE_PART, LEAST_PAUSE_NS), MOST_PAUSE_NS);
    return pause_ns / 2 + hash_mix(now_ns) % pause_ns;
}

void waits_end(struct waits *waits, uint64_t now_ns)
{
    for (size_t i = 0; i < waits->threads.count; i++)
        settle_end(waits, &waits->threads.all[i], now_ns - waits->polled_ns);
    close_window(waits, waits->polled_ns);
}

uint64_t waits_asleep_ns(const struct waits *waits)
{
    uint64_t ns = 0;
    for (size_t i = 0; i < waits->sum_count; i++)
        ns += waits->sums[i].cause.kind == WAIT_CPU ? 0 : waits->sums[i].times.core_ns;
    return ns;
}

void waits_write(const void *data, FILE *file)
{
    const struct waits *waits = data;
    fwrite(&waits->head, sizeof waits->head, 1, file);
    if (waits->sum_count)
        fwrite(waits->sums, sizeof *waits->sums, waits->sum_count, file);
}

void waits_destroy(struct waits *waits)
{
    if (!waits)
        return;
    free(waits->threads.all);
    free(waits->sums);
    free(waits);
}
