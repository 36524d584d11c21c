#include "collectors/watcher/watcher.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "collectors/snapshot/stall.h"
#include "collectors/waits/waits.h"
#include "collectors/watcher/cgroup.h"
#include "collectors/watcher/family.h"
#include "collectors/watcher/history.h"
#include "collectors/watcher/memory.h"
#include "collectors/watcher/mounts.h"
#include "collectors/watcher/ranks.h"
#include "collectors/watcher/spool.h"
#include "common/common.h"
#include "common/modes.h"
#include "formats/clock.h"
#include "formats/programs.h"
#include "formats/progress.h"
#include "formats/waits.h"

/* The pauses double from the first to the usual one, so that a short step is seen too. */
#define FIRST_PAUSE_NS (25 * NS_PER_MS)
#define USUAL_PAUSE_NS (1000 * NS_PER_MS)

/* An automounter takes a file system away after some minutes without use. */
#define MOUNTS_PAUSE_NS (60000 * NS_PER_MS)

/* 0.06% and 0.01% of a core. */
static const struct throttle for_polls = {30 * NS_PER_MS, 1667, 0};
static const struct throttle for_samples = {20 * NS_PER_MS, 10000, 0};

/* 0.05%. */
static const struct throttle for_waits = {40 * NS_PER_MS, 2000, 0};

/* 0.5%, in place of the first. */
static const struct throttle for_timeline = {100 * NS_PER_MS, 200, 0};

/* 0.5%. A GPU tells its use over the last second at most, so it is asked each second even where the
 * processes are too many for that. */
static const struct throttle for_gpus = {100 * NS_PER_MS, 200, 0};

#define BUSY_PERMILLE 100
#define WORKING_PERMILLE 20

/* A script's process names the run only once it has worked for this long. */
#define NAMING_CPU_NS (200 * NS_PER_MS)

struct watcher {
    char spool[PATH_MAX];
    struct watch_order order;
    struct meters *meters;
    struct history *history; /* may be NULL */
    struct waits *waits;     /* these two may be NULL */
    struct programs *programs;
    struct stall stall;
    struct cgroup cgroup;
    struct family family;
    struct watch watch;
    uint64_t due_ns;
    uint64_t pause_ns;
    uint64_t watched_ns;
    struct throttle polls;
    struct throttle gpus;
    struct throttle wait_polls;
    uint64_t waits_due_ns;
    uint64_t gpus_due_ns;   /* if no whole poll comes first */
    uint64_t memory_due_ns; /* likewise */
    uint64_t mounts_due_ns;
    struct memory_watch memory;
    uint64_t paid_cpu_ns; /* how much of our own CPU time has been put down to a throttle */
    uint64_t spool_used_bytes;
    uint32_t most_busy;
    pid_t app_pid;
    uint64_t app_cpu_ns;
};

struct watcher *watcher_create(const char *step_spool, const struct watch_order *order,
                               struct meters *meters, struct programs *programs)
{
    struct watcher *watcher = calloc(1, sizeof *watcher);
    if (!watcher)
        return NULL;
    snprintf(watcher->spool, sizeof watcher->spool, "%s", step_spool);
    watcher->order = *order;
    watcher->meters = meters;
    watcher->programs = programs;
    watcher->watch.format = WATCH_FORMAT;
    watcher->history = history_create();
    watcher->polls = order->modes & MODE_TIMELINE ? for_timeline : for_polls;
    memory_begin(&watcher->memory, order->job_id ? watcher->spool : NULL, for_samples);
    family_set_mark(&watcher->family, watcher->spool);
    /* Without Slurm the command has yet to start, and our own helpers have the mark too. */
    if (!order->job_id)
        family_rule_out_others(&watcher->family);
    watcher->mounts_due_ns = clock_ns(CLOCK_MONOTONIC) + MOUNTS_PAUSE_NS;
    watcher->gpus = for_gpus;
    watcher->gpus_due_ns = watcher->memory_due_ns = UINT64_MAX;
    watcher->waits = waits_create(watcher->spool, MAX(order->cpus / threads_per_core(), 1));
    watcher->wait_polls = for_waits;
    watcher->waits_due_ns =
        watcher->waits ? clock_ns(CLOCK_MONOTONIC) + FIRST_PAUSE_NS : UINT64_MAX;
    watcher->paid_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    return watcher;
}

void watcher_find_cgroup(struct watcher *watcher, const char *memberships)
{
    cgroup_find(&watcher->cgroup, CGROUP_MOUNTS, memberships, &watcher->order);
}

void watcher_add_task(struct watcher *watcher, pid_t task)
{
    family_add_task(&watcher->family, task);
    watcher->pause_ns = FIRST_PAUSE_NS;
    watcher->due_ns = clock_ns(CLOCK_MONOTONIC) + watcher->pause_ns;
}

/* Shells and launchers are often not bound, and say nothing about the program's binding. */
static void poll_threads(struct watcher *watcher, uint64_t interval_ns)
{
    struct watch *watch = &watcher->watch;
    struct binding binding = {0};
    uint32_t processes = 0;
    uint32_t threads = 0;
    uint32_t busy = 0;
    uint32_t ready = 0;
    for (size_t i = 0; i < watcher->family.count; i++) {
        const struct member *member = &watcher->family.members[i];
        if (!is_alive(member))
            continue;
        processes++;
        ready += member->ready_threads;
        threads += member->status.threads;
        if (interval_ns >= USUAL_PAUSE_NS / 5 && member->seen.cpu_permille > BUSY_PERMILLE) {
            busy++;
            binding_add(&binding, &member->cpus);
        }
    }
    watcher->watched_ns += interval_ns;
    if (interval_ns)
        watch->ready_threads +=
            (ready - watch->ready_threads) * (double)interval_ns / (double)watcher->watched_ns;
    watch->most_processes = MAX(watch->most_processes, processes);
    watch->most_threads = MAX(watch->most_threads, threads);
    if (busy && busy >= watcher->most_busy) {
        watcher->most_busy = busy;
        watch->binding = binding;
    }
}

static void find_app(struct watcher *watcher)
{
    const struct member *busiest = NULL;
    for (size_t i = 0; i < watcher->family.count; i++) {
        const struct member *member = &watcher->family.members[i];
        if (is_alive(member) &&
            member->status.own_cpu_ns > MAX(watcher->app_cpu_ns, NAMING_CPU_NS)) {
            busiest = member;
            watcher->app_cpu_ns = member->status.own_cpu_ns;
        }
    }
    if (busiest && busiest->seen.pid != watcher->app_pid) {
        watcher->app_pid = busiest->seen.pid;
        proc_read_app(busiest->seen.pid, watcher->watch.app);
        /* Only samples can tell which of torchrun's ranks the others wait for. */
        if (proc_variable(busiest->seen.pid, "WORLD_SIZE"))
            watcher->order.flags &= ~(uint32_t)WATCH_ONLY_IF_UNEVEN;
    }
}

static uint64_t greater(uint64_t one, uint64_t other)
{
    return MAX(one, other);
}

/* To read the counter interrupts the tasks' CPUs, so that is done only where it adds something. */
static uint64_t cpu_ns_so_far(const struct watcher *watcher)
{
    const struct unwaited *unwaited = &watcher->family.unwaited;
    uint64_t cpu_ns = cgroup_cpu_ns(&watcher->cgroup);
    if (cpu_ns != NOT_MEASURED)
        return cpu_ns;
    bool lacks_some = unwaited->is_likely || unwaited->lost.faults;
    return MAX(watcher->watch.seen_cpu_ns, lacks_some ? meters_cpu_ns(watcher->meters) : 0);
}

static void poll_totals(struct watcher *watcher, uint64_t interval_ns)
{
    struct watch *watch = &watcher->watch;
    struct totals now = family_totals(&watcher->family).totals;
    watch->seen_cpu_ns = MAX(watch->seen_cpu_ns, now.cpu_ns);
    watch->unwaited = watcher->family.unwaited;
    now.cpu_ns = cpu_ns_so_far(watcher);
    watch->cpu_permille =
        interval_ns ? permille_of(excess(now.cpu_ns, watch->totals.cpu_ns), interval_ns) : 0;
    totals_combine(&watch->totals, &now, greater);
}

/* This does nothing until a task has made the folder, and once the step has been collected. */
static void publish(const struct watcher *watcher, const char *name, const void *content,
                    void (*write_content)(const void *content, FILE *file))
{
    char draft[PATH_MAX];
    char path[PATH_MAX];
    if (!content)
        return;
    remove(below(draft, watcher->spool, "." WATCH_FILE));
    FILE *file = fopen(draft, "wxe");
    if (!file)
        return;
    write_content(content, file);
    bool failed = ferror(file);
    if (fclose(file) == 0 && !failed)
        rename(draft, below(path, watcher->spool, name));
}

static void write_watch(const void *content, FILE *file)
{
    const struct watcher *watcher = content;
    fwrite(&watcher->watch, sizeof watcher->watch, 1, file);
    for (size_t i = 0; i < watcher->family.count; i++)
        fwrite(&watcher->family.members[i].seen, sizeof(struct watched_process), 1, file);
}

static void write_timeline(const void *timeline, FILE *file)
{
    fwrite(timeline, timeline_size(timeline), 1, file);
}

static void publish_sums(struct watcher *watcher)
{
    watcher->watch.count = (uint32_t)watcher->family.count;
    publish(watcher, WATCH_FILE, watcher, write_watch);
    publish(watcher, WAITS_FILE, watcher->waits, waits_write);
    publish(watcher, PROGRAMS_FILE, watcher->programs, programs_write);
}

static void update_timeline(struct watcher *watcher)
{
    if (!watcher->history)
        return;
    publish(watcher, TIMELINE_FILE,
            history_add(watcher->history, &watcher->watch, watcher->meters, watcher->spool),
            write_timeline);
    watcher->watch.awaited_pid = history_ranks(watcher->history)->awaited_pid;
}

/* Returns when to do that again at the latest. */
static uint64_t read_notes(struct watcher *watcher)
{
    if (!watcher->programs)
        return UINT64_MAX;
    uint64_t pause_ns = programs_read_notes(watcher->programs);
    watcher->watch.note_bytes = programs_note_bytes(watcher->programs);
    return clock_ns(CLOCK_MONOTONIC) + pause_ns;
}

/* It also pays for waking up, unless a whole poll has just done that. */
static void poll_waits(struct watcher *watcher)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t pause_ns = waits_poll(watcher->waits, &watcher->family, now_ns);
    uint64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    throttle_spend(&watcher->wait_polls, now_ns, excess(cpu_ns, watcher->paid_cpu_ns));
    watcher->paid_cpu_ns = cpu_ns;
    watcher->waits_due_ns = now_ns + MAX(pause_ns, throttle_wait_ns(&watcher->wait_polls, now_ns));
}

static void poll_gpus(struct watcher *watcher, uint64_t now_ns)
{
    if (!watcher->meters->gpus)
        return;
    uint64_t start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    gpus_sample(watcher->meters->gpus, clock_ns(CLOCK_MONOTONIC));
    uint64_t spent_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns;
    throttle_spend(&watcher->gpus, now_ns, spent_ns);
    watcher->paid_cpu_ns += spent_ns;
    watcher->gpus_due_ns = now_ns + MAX(USUAL_PAUSE_NS, throttle_wait_ns(&watcher->gpus, now_ns));
}

/* Returns the time since the poll before. */
static uint64_t poll_use(struct watcher *watcher)
{
    struct watch *watch = &watcher->watch;
    uint64_t unix_ns = clock_ns(CLOCK_REALTIME);
    uint64_t interval_ns = watch->unix_ns ? unix_ns - watch->unix_ns : 0;
    watch->unix_ns = unix_ns;
    family_poll(&watcher->family, unix_ns);
    if (watcher->programs)
        programs_take_family(watcher->programs, &watcher->family);
    ended_ranks_keep(&watcher->family, watcher->spool);
    watcher->paid_cpu_ns +=
        memory_poll(&watcher->memory, &watcher->family, &watcher->cgroup, watch);
    poll_totals(watcher, interval_ns);
    return interval_ns;
}

void watcher_end(struct watcher *watcher)
{
    read_notes(watcher);
    poll_use(watcher);
    update_timeline(watcher);
    watcher->watch.unwaited = unwaited_at_end(&watcher->family);
    watcher->watch.counted_cpu_ns = meters_cpu_ns(watcher->meters);
    memory_end(&watcher->memory, &watcher->watch);
    if (watcher->waits)
        waits_end(watcher->waits, clock_ns(CLOCK_MONOTONIC));
    publish_sums(watcher);
    if (watcher->history && history_ranks(watcher->history)->tree)
        publish(watcher, PROGRESS_FILE, history_ranks(watcher->history), ranks_write_progress);
    stall_end(&watcher->stall);
}

/* A step that is short, or only waits for others, does not pay for the sampler's start. */
static void start_light_samples_if_due(struct watcher *watcher)
{
    if (!(watcher->order.flags & WATCH_LIGHT_SAMPLES) || watcher->watched_ns < NAMED_STEP_NS / 2)
        return;
    bool works = watcher->watch.totals.cpu_ns >= NAMING_CPU_NS &&
                 watcher->watch.cpu_permille >= WORKING_PERMILLE;
    bool sleeps = watcher->watch.totals.cpu_ns >= LEAST_SLEEPER_CPU_NS && watcher->waits &&
                  waits_asleep_ns(watcher->waits) >= NAMED_STEP_NS;
    if (!works && !sleeps)
        return;
    if ((watcher->order.flags & WATCH_ONLY_IF_UNEVEN) && !watcher->watch.awaited_pid)
        return;
    watcher->order.flags &= ~(uint32_t)WATCH_LIGHT_SAMPLES;
    watcher->meters->light_sampling = sampling_open_light(watcher->spool);
}

static void poll_once(struct watcher *watcher, uint64_t now_ns)
{
    poll_threads(watcher, poll_use(watcher));
    if (now_ns >= watcher->mounts_due_ns) {
        watcher->watch.uncounted_storage |= storage_uncounted(OWN_MOUNTS);
        watcher->mounts_due_ns = now_ns + MOUNTS_PAUSE_NS;
    }
    find_app(watcher);
    meters_poll(watcher->meters);
    poll_gpus(watcher, now_ns);
    publish_sums(watcher);
    start_light_samples_if_due(watcher);
    update_timeline(watcher);
    if (watcher->history && (watcher->order.flags & WATCH_STACKS))
        stall_poll(&watcher->stall, watcher->spool, &watcher->watch,
                   history_ranks(watcher->history), &watcher->family);
    if (watcher->order.job_id)
        adopt_ended_records(watcher->spool, &watcher->spool_used_bytes);
}

static void plan_next_poll(struct watcher *watcher, uint64_t now_ns)
{
    uint64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    throttle_spend(&watcher->polls, now_ns, cpu_ns - MIN(watcher->paid_cpu_ns, cpu_ns));
    watcher->paid_cpu_ns = cpu_ns;
    watcher->pause_ns = MIN(2 * watcher->pause_ns, USUAL_PAUSE_NS);
    uint64_t pause_ns = watcher->pause_ns;
    if (watcher->history && (watcher->order.modes & MODE_TIMELINE))
        pause_ns = MIN(pause_ns, history_pause_ns(watcher->history, USUAL_PAUSE_NS));
    pause_ns = MAX(pause_ns, throttle_wait_ns(&watcher->gpus, now_ns));
    watcher->due_ns = now_ns + MAX(pause_ns, throttle_wait_ns(&watcher->polls, now_ns));
}

int watcher_poll_if_due(struct watcher *watcher)
{
    if (!watcher->due_ns)
        return -1;
    uint64_t notes_due_ns = read_notes(watcher);
    faults_poll(watcher->meters->faults);
    if (watcher->programs)
        stall_take_live_snapshot(&watcher->stall, watcher->spool,
                                 programs_take_snapshot_wish(watcher->programs));
    sampling_poll(watcher->meters->sampling, watcher->spool);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns >= watcher->due_ns) {
        poll_once(watcher, now_ns);
        plan_next_poll(watcher, now_ns);
        if (watcher->watch.source != SOURCE_PROC)
            watcher->memory_due_ns = now_ns + USUAL_PAUSE_NS;
    } else if (now_ns >= watcher->gpus_due_ns) {
        poll_gpus(watcher, now_ns);
    }
    if (now_ns >= watcher->memory_due_ns) {
        watcher->paid_cpu_ns += memory_poll_cgroup(&watcher->memory, &watcher->family,
                                                   &watcher->cgroup, &watcher->watch);
        watcher->memory_due_ns = now_ns + USUAL_PAUSE_NS;
    }
    if (now_ns >= watcher->waits_due_ns)
        poll_waits(watcher);
    uint64_t next_ns = MIN(MIN(watcher->due_ns, watcher->gpus_due_ns),
                           MIN(watcher->memory_due_ns, watcher->waits_due_ns));
    return (int)MIN(excess(MIN(next_ns, notes_due_ns), now_ns) / NS_PER_MS + 1, INT_MAX);
}

pid_t watcher_busiest_process(const struct watcher *watcher)
{
    const struct watched_process *busiest = NULL;
    for (size_t i = 0; i < watcher->family.count; i++) {
        const struct member *member = &watcher->family.members[i];
        if (is_alive(member) && (!busiest || member->seen.cpu_permille > busiest->cpu_permille))
            busiest = &member->seen;
    }
    return busiest ? busiest->pid : 0;
}

void watcher_destroy(struct watcher *watcher)
{
    history_destroy(watcher->history);
    waits_destroy(watcher->waits);
    programs_destroy(watcher->programs);
    family_release(&watcher->family);
    free(watcher);
}
