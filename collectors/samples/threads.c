#include "collectors/samples/threads.h"

#include "collectors/counters/counters.h"
#include "collectors/waits/sleeps.h"
#include "collectors/watcher/proc.h"
#include "common/root/events.h"
#include "formats/clock.h"
#include "formats/record_reader.h"
#include "formats/watch_reader.h"

/* Of its process's busiest thread. */
#define BUSY_PERMILLE 20

/* Of a core. A process with several working threads is held to two cores. */
#define SLEEPLESS_PERMILLE 950

#define LISTING_PAUSE_NS (500 * NS_PER_MS)

/* A process's first stack costs a millisecond, for its mappings. So among more than this many, only
 * one draw in a few is made, and stands for the others. */
#define CHEAP_SLEEPERS 16
#define LONGEST_ODDS 6

#define MAX_SNAPSHOT_THREADS 2048

/* A thread may go to sleep or wake up while we look. */
#define TRIES 5
#define TRY_MS 40
#define TRY_PERIOD_NS (NS_PER_MS / 5)

static GArray *all_threads(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));)
        g_array_append_vals(threads, &(pid_t){(pid_t)strtol(name, NULL, 10)}, 1);
    return threads;
}

GArray *busy_threads(pid_t pid)
{
    g_autoptr(GArray) threads = all_threads(pid);
    g_autofree uint64_t *cpu_ns = g_new(uint64_t, threads->len + 1);
    uint64_t most_ns = 0;
    for (guint i = 0; i < threads->len; i++) {
        cpu_ns[i] = proc_read_schedule(pid, g_array_index(threads, pid_t, i)).cpu_ns;
        most_ns = MAX(most_ns, cpu_ns[i]);
    }
    GArray *busy = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < threads->len; i++) {
        if (cpu_ns[i] >= MIN(most_ns / 1000 * BUSY_PERMILLE, NS_PER_SECOND))
            g_array_append_val(busy, g_array_index(threads, pid_t, i));
    }
    return busy;
}

int thread_event_open(pid_t thread, uint64_t period_ns, bool takes_kernel)
{
    struct perf_event_attr attributes =
        sample_attributes(&(struct event_order){.kind = ORDER_SAMPLES_BY_CLOCK,
                                                .stack_bytes = MOST_STACK_BYTES,
                                                .takes_kernel = takes_kernel});
    attributes.sample_period = period_ns;
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    return open_perf_event(attributes, thread, -1);
}

static bool has_time_to_sleep(const struct watched_process *process, uint64_t least_cpu_ns)
{
    return !process->gone_unix_ns && process->totals.cpu_ns >= least_cpu_ns &&
           process->cpu_permille <
               SLEEPLESS_PERMILLE *
                   (process->other_thread_cpu_ns > process->totals.cpu_ns / 10 ? 2U : 1U);
}

static void list_sleepers(struct sleepers *sleepers)
{
    g_autofree struct watch_file *watch = watch_read(sleepers->step_spool);
    sleepers->listed_ns = sleepers->drawn_ns;
    sleepers->count = 0;
    /* Beside processes that work, those that hardly do are only helpers. */
    uint64_t least_cpu_ns =
        CLAMP(watch->watch.totals.cpu_ns / 10, LEAST_SLEEPER_CPU_NS, NS_PER_SECOND / 10);
    for (uint32_t i = 0; i < watch->watch.count && sleepers->count < MAX_WATCHED; i++) {
        if (has_time_to_sleep(&watch->processes[i], least_cpu_ns))
            sleepers->pids[sleepers->count++] = watch->processes[i].pid;
    }
}

void sleepers_begin(struct sleepers *sleepers, const char *step_spool, uint64_t pause_ms)
{
    sleepers->step_spool = step_spool;
    sleepers->pause_ms = pause_ms;
    sleepers->drawn_ns = clock_ns(CLOCK_MONOTONIC);
    list_sleepers(sleepers);
}

int sleepers_wait_ms(const struct sleepers *sleepers)
{
    return (int)excess(sleepers->pause_ms,
                       (clock_ns(CLOCK_MONOTONIC) - sleepers->drawn_ns) / NS_PER_MS);
}

void sleepers_draw(struct sleepers *sleepers, struct sampler *sampler, double weight_per_ns)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    double weight = weight_per_ns * (double)(now_ns - sleepers->drawn_ns);
    sleepers->drawn_ns = now_ns;
    if (now_ns - sleepers->listed_ns > LISTING_PAUSE_NS)
        list_sleepers(sleepers);
    gint32 odds = (gint32)CLAMP(sleepers->count / CHEAP_SLEEPERS, 1, LONGEST_ODDS);
    if (g_random_int_range(0, odds) != 0)
        return;
    pid_t pid =
        sleepers->count ? sleepers->pids[g_random_int_range(0, (gint32)sleepers->count)] : 0;
    g_autoptr(GArray) threads = pid ? busy_threads(pid) : NULL;
    if (!threads || !threads->len)
        return;
    pid_t thread = g_array_index(threads, pid_t, g_random_int_range(0, (gint32)threads->len));
    struct sampled_stack *stack = sleep_of(pid, thread).state == THREAD_ASLEEP
                                      ? sampler_unwind_asleep(sampler, pid, thread)
                                      : NULL;
    uint64_t samples = (uint64_t)(weight * odds * sleepers->count * threads->len);
    if (stack && samples)
        sampler_count(sampler, stack, samples);
}

/* NULL unless the thread runs outside the kernel within a short time. */
static struct sampled_stack *unwind_running(struct sampler *sampler, pid_t thread)
{
    static struct sampler_order order = {.ring_count = 1};
    if ((order.descriptors[0] = thread_event_open(thread, TRY_PERIOD_NS, false)) < 0)
        return NULL;
    struct rings *rings = rings_map_up_to(&order, LEAST_RING_BYTES);
    struct sampled_stack *stack = NULL;
    event_signal(order.descriptors[0], getpid());
    if (rings)
        rings_wait(rings, -1, TRY_MS);
    close(order.descriptors[0]);
    for (size_t count = rings ? rings_gather(rings) : 0; count > 0 && !stack; count--) {
        if (rings_header(rings, count - 1).type == PERF_RECORD_SAMPLE)
            stack = sampler_unwind(sampler, rings_record(rings, count - 1));
    }
    if (rings)
        rings_free(rings);
    return stack;
}

/* Returns whether it is of a rank of torchrun's, which then owns the stack. */
static bool add_thread(struct profile *profile, struct sampler *sampler, pid_t pid, pid_t thread)
{
    struct sampled_stack *stack = NULL;
    for (int try = 0; try < TRIES && !stack; try++) {
        stack = sampler_unwind_asleep(sampler, pid, thread);
        stack = stack ? stack : unwind_running(sampler, thread);
    }
    uint32_t owner = processes_find(sampler_processes(sampler), pid)->owner;
    if (stack && (owner & LAUNCHED_RANK))
        stack->owner = owner;
    if (stack)
        stacks_add(profile->stacks, stack);
    return owner & LAUNCHED_RANK;
}

/* Of pid_t: those that have not ended. */
static GArray *living_ranks(const char *step_spool, const struct watch_file *watch)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GPtrArray) paths = record_list(step_spool, &(struct error){""});
    for (guint i = 0; paths && i < paths->len; i++) {
        struct record *record = record_read(paths->pdata[i], &(struct error){""});
        if (!record)
            continue;
        struct watched_process seen = watch_find(watch, record->pid, record->rank.start_unix_ns);
        if (record->process.has_rank && seen.pid && !seen.gone_unix_ns)
            g_array_append_val(pids, seen.pid);
        record_free(record);
    }
    return pids;
}

void take_snapshot(struct profile *profile, const char *step_spool)
{
    struct sampler *sampler = sampler_create(profile);
    g_autofree struct watch_file *watch = watch_read(step_spool);
    g_autoptr(GArray) ranks = living_ranks(step_spool, watch);
    profile->sampling.flags = SAMPLING_IS_LIGHT;
    for (guint i = 0; i < ranks->len; i++)
        add_thread(profile, sampler, g_array_index(ranks, pid_t, i),
                   g_array_index(ranks, pid_t, i));
    unsigned left = ranks->len ? 0 : MAX_SNAPSHOT_THREADS;
    for (uint32_t i = 0; left && i < watch->watch.count; i++) {
        pid_t pid = watch->processes[i].pid;
        g_autoptr(GArray) threads = watch->processes[i].gone_unix_ns ? NULL : all_threads(pid);
        for (guint j = 0; threads && left && j < threads->len; j++, left--) {
            pid_t thread = g_array_index(threads, pid_t, j);
            enum thread_state state = sleep_of(pid, thread).state;
            if (state != THREAD_STANDS_BY && state != THREAD_ENDED &&
                add_thread(profile, sampler, pid, thread))
                break;
        }
    }
}
