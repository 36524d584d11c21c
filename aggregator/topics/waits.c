#include "aggregator/topics/waits.h"

#include "aggregator/topics/mpi/mpi.h"
#include "aggregator/topics/samples/profile.h"

/* Of a step. Further ones are summed without their names. */
#define MAX_NAMED_WAITS 4096

/* Of the cores' time. With more, the causes that were told would be misleading. */
#define MOST_UNEXPLAINED 0.03

#define LISTED_SHARE 0.001

/* With less waiting for a CPU, or fewer samples, those would only add their own error. */
#define LEAST_CONTENTION 0.05
#define LEAST_SAMPLES 200

struct watched_nodes {
    unsigned count;
    double unexplained_ns;
};

static const struct state_type nodes_state = {.size = sizeof(struct watched_nodes)};
static const struct state_type waits_state = {.size = sizeof(struct wait)};

static void read_head(struct reading *at, void *section)
{
    struct watched_nodes *nodes = state_get(at->step->states, &nodes_state);
    nodes->count++;
    nodes->unexplained_ns += (double)((const struct part_waits *)section)->unexplained_ns;
}

static void add_wait(struct map *waits, const struct wait *wait)
{
    struct wait key = *wait;
    key.times = (struct wait_times){0};
    struct wait *sum = map_get(waits, (struct map_key){&key, sizeof key}, &key);
    wait_times_add(&sum->times, &wait->times);
}

static void scrub_wait(void *section)
{
    struct part_wait *wait = section;
    scrub_run_key(wait->run_key);
    CLEAR_BEHIND(wait->file_system);
    CLEAR(wait->cause.program);
    CLEAR(wait->cause.target);
}

static void read_wait(struct reading *at, void *section)
{
    struct part_wait *read = section;
    TERMINATE(read->run_key);
    TERMINATE(read->file_system);
    TERMINATE(read->cause.program);
    TERMINATE(read->cause.target);
    if (read->cause.kind >= WAIT_KINDS || read->times.thread_ns > INT64_MAX / MAX_NAMED_WAITS)
        return;
    struct map *waits = state_map(at->step->states, &waits_state);
    struct wait wait = {
        .cause.kind = read->cause.kind,
        .times = {read->times.thread_ns, MIN(read->times.core_ns, read->times.thread_ns)},
        .run_key = g_string_chunk_insert_const(at->job->texts, read->run_key),
        .file_system = g_string_chunk_insert_const(at->job->texts, read->file_system),
        .node = read->cause.kind == WAIT_CPU ? at->node->name : NULL};
    if (waits->values->len < MAX_NAMED_WAITS)
        wait.cause = read->cause;
    add_wait(waits, &wait);
}

static const GPtrArray *waits_of(const struct step *step)
{
    return state_map(step->states, &waits_state)->values;
}

static bool was_watched(const struct step *step)
{
    const struct watched_nodes *nodes = state_find(step->states, &nodes_state);
    return nodes && nodes->count >= step->nodes->len;
}

static bool is_unexplained(const struct step *step)
{
    const struct watched_nodes *nodes = state_find(step->states, &nodes_state);
    return nodes &&
           nodes->unexplained_ns > MOST_UNEXPLAINED * (double)step->elapsed_ns * (double)step->cpus;
}

/* Without a run, of all their processes. */
static struct wait_totals totals_of(const GPtrArray *steps, const struct run *run)
{
    struct wait_totals totals = {.is_measured = true};
    for (guint i = 0; i < steps->len; i++) {
        const GPtrArray *waits = waits_of(steps->pdata[i]);
        totals.is_measured &= was_watched(steps->pdata[i]) && !is_unexplained(steps->pdata[i]);
        for (guint j = 0; j < waits->len; j++) {
            const struct wait *wait = waits->pdata[j];
            if (run && !run_owns_key(run, wait->run_key))
                continue;
            totals.thread_s[wait->cause.kind] += (double)wait->times.thread_ns / NS_PER_SECOND;
            totals.core_s[wait->cause.kind] += (double)wait->times.core_ns / NS_PER_SECOND;
        }
    }
    return totals;
}

struct wait_totals run_wait_totals(const struct run *run)
{
    return totals_of(run->steps, run);
}

struct wait_totals job_wait_totals(const struct job *job)
{
    return totals_of(job->steps, NULL);
}

static int compare_costs(const void *first, const void *second)
{
    return COMPARE((*(struct wait *const *)second)->times.core_ns,
                   (*(struct wait *const *)first)->times.core_ns);
}

GPtrArray *run_waits(const struct run *run)
{
    g_autoptr(map_t) sums = map_create(sizeof(struct wait), g_free);
    for (guint i = 0; i < run->steps->len; i++) {
        const GPtrArray *waits = waits_of(run->steps->pdata[i]);
        for (guint j = 0; j < waits->len; j++) {
            struct wait wait = *(struct wait *)waits->pdata[j];
            bool is_own = run_owns_key(run, wait.run_key);
            wait.run_key = NULL;
            if (is_own)
                add_wait(sums, &wait);
        }
    }
    g_ptr_array_sort(sums->values, compare_costs);
    return g_ptr_array_ref(sums->values);
}

/* If MPI has had so many of the samples. */
static double pace_by(const struct run *run, const struct profile *profile, double samples)
{
    double others = fmax(profile->root.total_samples - samples, 1);
    return samples / others * run->useful_ns_sum / (run->working_ns_sum - run->useful_ns_sum);
}

/* How much of a CPU a rank gets in MPI, over what it gets in its own work. An MPI that yields while
 * it waits gets next to none beside a rival. It is 1 unless the samples rule that out; those in the
 * kernel may be either's. It is NAN if they cannot tell, for which each rank must be one thread
 * that never sleeps. */
static double find_pace_in_mpi(const struct run *run)
{
    double mpi_ns = run->working_ns_sum - run->useful_ns_sum;
    double ready_ns = measured_seconds(run->cpu_ns) * NS_PER_SECOND + run->cpu_wait_ns_sum;
    if (run->cpu_wait_ns_sum < LEAST_CONTENTION * run->working_ns_sum ||
        !(fabs(ready_ns - run->working_ns_sum) < mpi_ns / 2))
        return NAN;
    const struct profile *profile = profile_of_run(run);
    if (!profile || (profile->light_samples > 0 ? profile->light_samples
                                                : profile->root.total_samples) < LEAST_SAMPLES)
        return NAN;
    double in_mpi = profile->samples_as[KIND_MPI];
    return CLAMP(1, pace_by(run, profile, in_mpi),
                 pace_by(run, profile, in_mpi + profile->ownerless_as[KIND_KERNEL]));
}

static double pace_in_mpi(const struct run *run)
{
    static const struct state_type pace_state = {.size = sizeof(double)};
    double *pace = state_find(run->states, &pace_state);
    if (!pace) {
        pace = state_get(run->states, &pace_state);
        *pace = find_pace_in_mpi(run);
    }
    return *pace;
}

bool samples_place_cpu_wait(const struct run *run)
{
    return !isnan(pace_in_mpi(run));
}

double work_on_cpu_ns(const struct run *run, const struct rank_work *work)
{
    double pace = samples_place_cpu_wait(run) ? pace_in_mpi(run) : 1;
    double useful_ns = (double)work->useful_ns;
    double cpu_ns = useful_ns + (double)work->mpi_ns - (double)work->cpu_wait_ns;
    return useful_ns * fmin(cpu_ns / fmax(useful_ns + pace * (double)work->mpi_ns, 1), 1);
}

double run_cpu_wait_in_mpi(const struct run *run)
{
    const GArray *works = run_mpi(run)->works;
    double in_work_ns = run->useful_ns_sum;
    for (guint i = 0; i < works->len; i++)
        in_work_ns -= work_on_cpu_ns(run, &g_array_index(works, struct rank_work, i));
    return CLAMP(1 - in_work_ns / run->cpu_wait_ns_sum, 0, 1);
}

static json_t *wait_summary(const struct wait *wait)
{
    static const char *const kinds[WAIT_KINDS] = {
        [WAIT_OTHER] = "other", [WAIT_FILE] = "file",     [WAIT_LOCK] = "lock",
        [WAIT_PIPE] = "pipe",   [WAIT_SOCKET] = "socket", [WAIT_POLL] = "poll",
        [WAIT_TIMER] = "timer", [WAIT_CPU] = "cpu"};
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o}", "kind", kinds[wait->cause.kind], "program",
                     summary_text_or_null(wait->cause.program), "target",
                     summary_text_or_null(wait->cause.target), "file_system",
                     summary_text_or_null(wait->file_system), "node",
                     summary_text_or_null(wait->node ? wait->node : ""), "time_s",
                     summary_seconds((double)wait->times.core_ns));
}

static void summarize_run(json_t *summary, const struct run *run)
{
    for (guint i = 0; i < run->steps->len; i++) {
        if (is_unexplained(run->steps->pdata[i]))
            missing_add(
                member_at(summary, "missing"), "what threads waited for",
                "the kernel does not tell it for these processes",
                "Make the program readable and not setuid, or ask the admins about ptrace_scope.");
    }
    json_t *list = run_wait_totals(run).is_measured ? json_array() : json_null();
    double least_ns =
        LISTED_SHARE * figure_at(summary, "allocated_cpu_hours") * SECONDS_PER_HOUR * NS_PER_SECOND;
    g_autoptr(GPtrArray) waits = run_waits(run);
    for (guint i = 0; json_is_array(list) && i < waits->len; i++) {
        const struct wait *wait = waits->pdata[i];
        /* Each node's share of a large run is small. */
        double scale = wait->node ? run->step_nodes->len : 1;
        if (wait->cause.kind != WAIT_OPENMP && (double)wait->times.core_ns * scale > least_ns)
            json_array_append_new(list, wait_summary(wait));
    }
    json_object_set_new(summary, "waits", list);
}

/* A process may have written its arguments over its name. */
static void forget_names(struct job *job)
{
    for (guint i = 0; i < job->steps->len; i++) {
        const GPtrArray *waits = waits_of(job->steps->pdata[i]);
        for (guint j = 0; j < waits->len; j++) {
            struct wait *wait = waits->pdata[j];
            wait->cause = (struct wait_cause){.kind = wait->cause.kind};
        }
    }
}

static const struct topic_section sections[] = {
    {PART_WAITS, sizeof(struct part_waits), read_head, .upload = UPLOADED},
    {PART_WAIT, sizeof(struct part_wait), read_wait, .upload = UPLOADED, .scrub = scrub_wait},
    {0},
};

static const struct limit limits[] = {{"waits", 30}, {0}};

const struct topic waits_topic = {
    .sections = sections,
    .summarize_run = summarize_run,
    .limits = limits,
    .uploaded_of_run = "waits(kind file_system node time_s)",
    .forget_private_texts = forget_names,
};
