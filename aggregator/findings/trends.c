/* The rules on what changes as a run goes on. */
#include "aggregator/findings/contention.h"
#include "aggregator/findings/rule.h"
#include "aggregator/topics/progress.h"
#include "aggregator/topics/samples/slices.h"
#include "aggregator/topics/timeline.h"

/* Growth matters if it is so much, and either this share of the memory or about to meet the limit,
 * within so many times the run's length. */
#define LEAST_GROWTH (32 * MIB)
#define LARGE_GROWTH_SHARE 0.4
#define SOON 4

/* For each CPU. A program that fills a large array for the first time is faster. */
#define MOST_BYTES_PER_SECOND (500 * MIB)

#define SLOWDOWN_FACTOR 1.5

/* The rate of calls may move by this factor, and their mix by this much, and still be the same. */
#define SAME_RATE 1.15
#define SAME_MIX 0.02

/* Of the CPUs that a run had at first. */
#define LEAST_ON_CPU 0.05

/* Of each rank, in a third of the solve. */
#define LEAST_CALLS 5

bool find_memory_growth(const struct evidence *evidence, struct finding *finding)
{
    if (evidence->elapsed_s < LEAST_SECONDS)
        return false;
    struct memory_trend trend = run_memory_trend(evidence->run);
    struct node_use use = nodes_total(evidence->run->own_nodes);
    double limit = use.memory_limit_bytes && use.memory_limit_bytes != NOT_MEASURED
                       ? (double)use.memory_limit_bytes
                       : NAN;
    double left_s = fmax(limit - trend.last_bytes, 0) / trend.bytes_per_s;
    bool ran_out = use.flags & OUT_OF_MEMORY;
    bool matters = ran_out || (!isnan(limit) && left_s < SOON * evidence->elapsed_s) ||
                   trend.grown_bytes >= LARGE_GROWTH_SHARE * trend.last_bytes;
    if (trend.grown_bytes < LEAST_GROWTH || !matters ||
        trend.bytes_per_s * evidence->run->own_nodes->len >
            MOST_BYTES_PER_SECOND * MAX(use.cpus, 1))
        return false;
    finding->share = ran_out ? 1 : 0;
    finding->text =
        g_strdup_printf("The memory in use on %s grew steadily, by %s a minute, to %s at the end.",
                        trend.node, bytes_label(whole_number(60 * trend.bytes_per_s)).text,
                        bytes_label(whole_number(trend.last_bytes)).text);
    if (ran_out)
        add_evidence(finding, "That ended the run.");
    else if (!isnan(limit))
        add_evidence(finding, "At that rate it meets its limit of %s after %s in all.",
                     bytes_label(whole_number(limit)).text,
                     duration_label(evidence->elapsed_s + left_s).text);
    finding->advice = g_strdup("More memory would only put the end off. Look for what each step "
                               "allocates or appends and never frees, "
                               "MPI's requests, types and communicators included. Valgrind or "
                               "heaptrack can find it in a short run.");
    return true;
}

struct stretch {
    double from_s;
    double to_s;
    double calls;
    double rate; /* with the CPUs that it had at first */
    double mix;
    double on_cpu; /* how much of those it had */
    double mpi_share;
};

/* A run's progress, and what is needed to tell its own pace from that which it was allowed. */
struct course {
    struct run_progress progress;
    const json_t *timeline;
    double early_cpus;
    double least_on_cpu; /* if all its waiting for a CPU fell into one third of it */
};

/* How many were busy; NAN if that is not known. */
static double cpus_between(const struct course *course, unsigned first, unsigned end)
{
    const json_t *points = member_at(course->timeline, "all.cpus_busy");
    double interval_s = figure_at(course->timeline, "interval_s");
    double from_s = interval_start_s(&course->progress, first);
    double to_s = interval_start_s(&course->progress, end);
    double cpu_s = 0;
    double seen_s = 0;
    for (size_t i = 0; i < json_array_size(points); i++) {
        double overlap_s =
            fmin(to_s, (double)(i + 1) * interval_s) - fmax(from_s, (double)i * interval_s);
        if (overlap_s <= 0 || !json_is_number(json_array_get(points, i)))
            continue;
        cpu_s += overlap_s * json_number_value(json_array_get(points, i));
        seen_s += overlap_s;
    }
    return cpu_s > 0 ? cpu_s / seen_s : NAN;
}

/* A run that uses fewer CPUs than at first may also have begun to sleep, which is its own doing. So
 * that counts only as far as it has waited for one. */
static struct stretch stretch_of(const struct course *course, unsigned first, unsigned end)
{
    const struct run_progress *progress = &course->progress;
    struct progress sum = {0};
    for (unsigned i = first; i < end; i++)
        progress_add(&sum, &progress->mean[i], 1);
    double cpus = cpus_between(course, first, end) / course->early_cpus;
    double on_cpu = isnan(cpus) ? 1 : CLAMP(cpus, course->least_on_cpu, 1 / course->least_on_cpu);
    return (struct stretch){interval_start_s(progress, first),
                            interval_start_s(progress, end),
                            sum.calls,
                            sum.calls / sum.seconds / on_cpu,
                            sum.weighted_calls / sum.calls,
                            on_cpu,
                            sum.mpi_s / sum.seconds};
}

/* The function whose time for each call has grown the most. */
static void add_grown_function(const struct evidence *evidence, struct finding *finding,
                               const struct stretch *early, const struct stretch *late)
{
    g_auto(sliced_t) before = sliced_by_time(evidence->run, early->from_s, early->to_s);
    g_auto(sliced_t) after = sliced_by_time(evidence->run, late->from_s, late->to_s);
    for (guint i = 0; before.all > 0 && i < after.functions->values->len; i++) {
        const struct sliced_function *function = after.functions->values->pdata[i];
        double share = function->own / after.all;
        double earlier_share = sliced_like(&before, function->frame).own / before.all;
        if (share / late->rate - earlier_share / early->rate <
            (1 / late->rate - 1 / early->rate) / 3)
            continue;
        g_autofree char *name = place_at(finding, function->frame->function, function->frame->file,
                                         function->frame->line);
        add_evidence(finding, "What has grown is %s, from %.0f%% of the time to %.0f%%.", name,
                     100 * earlier_share, 100 * share);
        return;
    }
}

/* How many times as long the steps have come to take, at the least. Ranks that lose their CPUs also
 * wait for each other, by how much is a matter of chance. So beyond what all of the contention
 * could do, only the growth of their work counts. */
static double least_factor(const struct course *course, const struct stretch *early,
                           const struct stretch *late)
{
    double factor = early->rate / (late->rate * late->on_cpu);
    double on_cpu = isnan(course->early_cpus) ? course->least_on_cpu : fmin(late->on_cpu, 1);
    double of_all = course->least_on_cpu > LEAST_ON_CPU ? factor * pow(course->least_on_cpu, 2) : 0;
    return fmax(of_all, early->mpi_share + factor * on_cpu * (1 - late->mpi_share));
}

/* A program that makes the same calls in the same proportions is in the same loop, so their rate is
 * its speed. */
bool find_slowdown(const struct evidence *evidence, struct finding *finding)
{
    struct course course = {.progress = run_progress(evidence->run),
                            .timeline = member_at(evidence->figures, "timeline"),
                            .least_on_cpu =
                                fmax(1 - 3 * contention_of_ranks(evidence), LEAST_ON_CPU)};
    const struct run_progress *progress = &course.progress;
    unsigned first = progress->solve_first + (progress->solve_first > 0);
    unsigned end = progress->solve_end - (progress->solve_end < progress->count);
    if (end < first + 3)
        return false;
    unsigned third = (end - first + 1) / 3;
    course.early_cpus = cpus_between(&course, first, first + third);
    struct stretch early = stretch_of(&course, first, first + third);
    struct stretch middle = stretch_of(&course, first + third, end - third);
    struct stretch late = stretch_of(&course, end - third, end);
    if (late.calls < LEAST_CALLS || least_factor(&course, &early, &late) < SLOWDOWN_FACTOR ||
        !(fabs(early.mix - late.mix) <= SAME_MIX) || middle.rate > SAME_RATE * early.rate ||
        middle.rate * SAME_RATE < late.rate)
        return false;
    double first_rate = fmax(stretch_of(&course, first, first + 1).rate, early.rate);
    unsigned since = end;
    while (since > first + 1 && stretch_of(&course, since - 1, since).rate * SAME_RATE < first_rate)
        since--;
    struct stretch all = stretch_of(&course, first, end);
    finding->share = (1 - all.rate / first_rate) * (all.to_s - all.from_s) / evidence->elapsed_s;
    finding->text =
        g_strdup_printf("From about %s on, the same steps take longer. Towards the end they take "
                        "%s as long as at first, going by the rate of their MPI calls.",
                        duration_label(interval_start_s(progress, since)).text,
                        factor_label(first_rate / late.rate).text);
    add_grown_function(evidence, finding, &early, &late);
    finding->advice = g_strdup("Look for a list, table or file that grows with each step and is "
                               "gone through again, or for values that have become denormal.");
    return true;
}
