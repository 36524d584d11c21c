#include "collectors/samples/light.h"

#include <poll.h>

#include "collectors/counters/counters.h"
#include "collectors/samples/threads.h"
#include "collectors/watcher/proc.h"
#include "common/root/events.h"
#include "formats/clock.h"
#include "formats/watch_reader.h"

#define ROUND_MS 500
#define THREADS_IN_ROUND 4
#define SLEEPERS_PAUSE_MS 90

/* 450 samples give a share to within 5 points, 19 times out of 20. */
#define SAMPLES_IN_ROUND 32
#define UNPAUSED_MS 10000
#define LONGEST_PAUSE_MS 30000

#define RING_BYTES ((uint64_t)256 << 10)

/* The unit of a sample's weight. */
#define WEIGHT_NS (NS_PER_MS / 10)

/* Of a core. */
#define BUSY_PERMILLE 20

/* The file is written in case we are killed. */
#define ROUNDS_PER_WRITING 16

/* This bounds the samples of a thread that becomes busier during a round. */
#define LEAST_BUSY 0.1

struct round {
    unsigned number;
    const char *step_spool;
    double stretch; /* how many times as long it is with the pause after it */
    struct sampler_order order;
    struct chosen {
        pid_t pid;
        pid_t thread;
        double stands_for; /* threads, and with the pause after the round */
        double busy;       /* the share of the time for which it is likely to run */
        double period_ns;
        uint64_t kernel_ns; /* that it had used before */
    } chosen[THREADS_IN_ROUND];
    unsigned count;
    struct sleepers sleepers;
};

/* The index of one of `wanted` that are spread evenly over `count`. They move on by the golden
 * ratio from round to round, which covers all much sooner than chance would. */
static guint spread(const struct round *round, guint index, guint wanted, guint count)
{
    const double golden_ratio = 0.6180339887;
    double phase = round->number * golden_ratio;
    return (guint)((index + phase - (unsigned)phase) * count / wanted) % count;
}

/* The process stands for that many. */
static void choose_of_process(struct round *round, const struct watched_process *process,
                              guint most, double stands_for)
{
    pid_t pid = process->pid;
    g_autoptr(GArray) threads = busy_threads(pid);
    guint wanted = MIN(threads->len, most);
    for (guint j = 0; j < wanted; j++) {
        /* Else a process would always come up with the same of its threads. */
        guint index =
            (spread(round, j, wanted, threads->len) + (stands_for > 1 ? g_random_int() : 0)) %
            threads->len;
        round->chosen[round->count++] = (struct chosen){
            .pid = pid,
            .thread = g_array_index(threads, pid_t, index),
            .stands_for = stands_for * threads->len / wanted,
            .busy = CLAMP(process->cpu_permille / 1000.0 / threads->len, LEAST_BUSY, 1)};
    }
}

/* A rank that the others wait for is in each round, since one of many would else have too few
 * samples to tell why. */
static void choose_threads(struct round *round)
{
    g_autofree struct watch_file *watch = watch_read(round->step_spool);
    g_autoptr(GPtrArray) busy = g_ptr_array_new();
    const struct watched_process *awaited = NULL;
    for (uint32_t i = 0; i < watch->watch.count; i++) {
        struct watched_process *process = &watch->processes[i];
        if (process->gone_unix_ns || process->cpu_permille < BUSY_PERMILLE)
            continue;
        if (process->pid == watch->watch.awaited_pid)
            awaited = process;
        else
            g_ptr_array_add(busy, process);
    }
    /* One that slept at the last poll may have woken up since, and costs nothing if it has not. */
    for (uint32_t i = 0, count = busy->len || awaited ? 0 : watch->watch.count; i < count; i++) {
        struct watched_process *process = &watch->processes[i];
        process->cpu_permille = 1000;
        if (!process->gone_unix_ns && process->totals.cpu_ns >= watch->watch.totals.cpu_ns / 10)
            g_ptr_array_add(busy, process);
    }
    guint reserved = awaited != NULL;
    guint others = MIN(busy->len, THREADS_IN_ROUND - reserved);
    guint each = THREADS_IN_ROUND / MAX(others + reserved, 1);
    if (awaited)
        choose_of_process(round, awaited, each, 1);
    for (guint i = 0; i < others; i++)
        choose_of_process(round, busy->pdata[spread(round, i, others, busy->len)], each,
                          (double)busy->len / others);
}

static uint64_t kernel_ns_of(const struct chosen *chosen)
{
    struct proc_status status;
    return proc_read_thread_status(chosen->pid, chosen->thread, &status) ? status.own_kernel_ns : 0;
}

/* The period varies, so that it keeps in step with no loop of the program's. A thread that has
 * ended, or is setuid, is passed over. */
static void open_events(struct round *round, const struct part_sampling *sampling)
{
    for (unsigned i = 0; i < round->count; i++) {
        double period_ns = g_random_double_range(0.75, 1.25) * round->chosen[i].busy *
                           round->count * ROUND_MS * NS_PER_MS / SAMPLES_IN_ROUND;
        int event = thread_event_open(round->chosen[i].thread, (uint64_t)period_ns,
                                      sampling->flags & SAMPLING_HAS_KERNEL);
        round->chosen[i].stands_for *= round->stretch;
        round->chosen[i].period_ns = period_ns;
        round->chosen[i].kernel_ns = kernel_ns_of(&round->chosen[i]);
        if (event >= 0)
            round->order.descriptors[round->order.ring_count++] = event;
    }
}

static uint64_t weight_of(pid_t thread, const void *data)
{
    const struct round *round = data;
    unsigned i = 0;
    while (i + 1 < round->count && round->chosen[i].thread != thread)
        i++;
    return (uint64_t)(round->chosen[i].stands_for * round->chosen[i].period_ns / WEIGHT_NS);
}

/* Without it, the time of an MPI that yields its CPU would be shared out among the functions. */
static void add_kernel_time(const struct round *round, struct sampler *sampler)
{
    for (const struct chosen *chosen = round->chosen; chosen < round->chosen + round->count;
         chosen++) {
        double ns = (double)excess(kernel_ns_of(chosen), chosen->kernel_ns);
        sampler_add_kernel_time(sampler, chosen->pid,
                                (uint64_t)(chosen->stands_for * ns / WEIGHT_NS));
    }
}

static uint64_t now_ms(void)
{
    return clock_ns(CLOCK_MONOTONIC) / NS_PER_MS;
}

static bool is_told(int until, uint64_t within_ms)
{
    return poll(&(struct pollfd){until, POLLIN, 0}, 1, (int)within_ms) > 0;
}

static void play_round(struct round *round, struct sampler *sampler, int until)
{
    uint64_t end_ms = now_ms() + ROUND_MS;
    struct rings *rings =
        round->order.ring_count ? rings_map_up_to(&round->order, RING_BYTES) : NULL;
    processes_doubt(sampler_processes(sampler));
    sleepers_begin(&round->sleepers, round->step_spool, SLEEPERS_PAUSE_MS);
    for (bool is_over = false, is_prompt = false; !is_over;) {
        /* The first round is watched closely, in case it is a script's. */
        if (!is_prompt && (is_prompt = !round->number || sampler_reads_scripts(sampler))) {
            for (unsigned i = 0; i < round->order.ring_count; i++)
                event_signal(round->order.descriptors[i], getpid());
        }
        int pause_ms = (int)excess(end_ms, now_ms());
        if (round->sleepers.count)
            pause_ms = MIN(pause_ms, sleepers_wait_ms(&round->sleepers));
        is_over =
            (rings ? rings_wait(rings, until, pause_ms) : is_told(until, (uint64_t)pause_ms)) ||
            now_ms() >= end_ms;
        if (rings)
            sampler_drain_threads(sampler, rings, weight_of, round);
        if (is_over || !sleepers_wait_ms(&round->sleepers))
            sleepers_draw(&round->sleepers, sampler, round->stretch / (double)(WEIGHT_NS));
    }
    if (rings)
        rings_free(rings);
    while (round->order.ring_count)
        close(round->order.descriptors[--round->order.ring_count]);
}

/* The event that this leaves open also keeps the kernel from rewriting its scheduler's code, on all
 * CPUs, whenever a round begins or ends. */
static bool find_out_rights(struct part_sampling *sampling)
{
    const uint64_t never_ns = UINT64_C(1) << 60;
    if (thread_event_open(0, never_ns, true) >= 0) {
        sampling->flags |= SAMPLING_HAS_KERNEL;
        return true;
    }
    if (thread_event_open(0, never_ns, false) >= 0)
        return true;
    g_snprintf(sampling->why, sizeof sampling->why,
               "the kernel lets no user sample; kernel.perf_event_paranoid is %d",
               paranoid_level(""));
    g_strlcpy(
        sampling->remedy,
        "Use --profile-mpi=sample, or ask the admins for `sysctl kernel.perf_event_paranoid=2`.",
        sizeof sampling->remedy);
    return false;
}

void sample_lightly(struct profile *profile, const char *step_spool, int until)
{
    struct sampler *sampler = sampler_create(profile);
    struct part_sampling *sampling = &profile->sampling;
    *sampling = (struct part_sampling){
        .flags = SAMPLING_IS_LIGHT, .ns_per_sample = WEIGHT_NS, .stack_bytes = MOST_STACK_BYTES};
    uint64_t start_ms = now_ms();
    bool has_rights = false;
    for (unsigned number = 0; !is_told(until, 0); number++) {
        static struct round round;
        round = (struct round){.number = number, .step_spool = step_spool};
        choose_threads(&round);
        if (round.count && !has_rights && !(has_rights = find_out_rights(sampling)))
            return;
        double pause_ms =
            MIN((double)excess(now_ms() - start_ms, UNPAUSED_MS) * ROUND_MS / UNPAUSED_MS,
                LONGEST_PAUSE_MS);
        round.stretch = 1 + pause_ms / ROUND_MS;
        open_events(&round, sampling);
        play_round(&round, sampler, until);
        if (!(sampling->flags & SAMPLING_HAS_KERNEL))
            add_kernel_time(&round, sampler);
        if (number % ROUNDS_PER_WRITING == ROUNDS_PER_WRITING - 1)
            profile_publish(profile, step_spool);
        is_told(until, (uint64_t)(pause_ms * g_random_double_range(0.5, 1.5)));
    }
}
