#include "aggregator/findings/contention.h"

#include "aggregator/topics/mpi/mpi.h"
#include "aggregator/topics/waits.h"
#include "formats/clock.h"

/* Linux gives each thread that is ready a turn within this time, unless the turns would get shorter
 * than the second figure. Many kernels take less. */
#define PERIOD_S 0.024
#define LEAST_TURN_S 0.004

/* It moves threads between cores, so the fullest has about this many more than the average. */
#define MORE_RIVALS 0.5

/* So that a run which has hardly had a CPU divides nothing by 0. */
#define MOST_CONTENTION 0.99

double contention_of_threads(const struct evidence *evidence)
{
    double wait_s = or_zero(evidence->budget.seconds[CAUSE_CPU_WAIT]);
    double cpu_s = figure_at(evidence->figures, "resources.cpu_time_s");
    return cpu_s > 0 ? fmin(wait_s / (wait_s + cpu_s), MOST_CONTENTION) : 0;
}

/* A rank tells its own only in MPI_Finalize. */
double contention_of_ranks(const struct evidence *evidence)
{
    const struct rank_times *ranks = &evidence->ranks;
    return isnan(ranks->cpu_wait_s)
               ? contention_of_threads(evidence)
               : fmin(share_of_span(ranks, ranks->cpu_wait_s), MOST_CONTENTION);
}

double stall_s(double contention)
{
    return contention * fmax(PERIOD_S, LEAST_TURN_S / (1 - contention));
}

/* A delay is as likely to shorten a wait that is there anyway as to lengthen it. So they add up as
 * independent errors do, by their squares. */
double without_stalls(double waiting_s, double stalls_s, double span_s, double contention)
{
    double threads_per_core = 1 / (1 - contention);
    double uneven_s = span_s * fmin(contention, MORE_RIVALS / (threads_per_core + MORE_RIVALS));
    double added_s = hypot(stalls_s, uneven_s);
    return waiting_s > added_s ? sqrt((waiting_s - added_s) * (waiting_s + added_s)) : 0;
}

/* A rank's time in some calls as it was, on average. */
struct calls {
    double brief_s; /* in calls that were not long */
    double long_s;
    double heads_s; /* the part of long_s within LONG_CALL_NS of a call's start */
    double polls_s;
    double unseen_s; /* the part of polls_s that the estimate of their time leaves out */
    double stalls_s;
};

static bool is_no_poll(const char *name, enum function_group group)
{
    return is_working_call(name, group) && !is_poll(name, group);
}

/* A loop of polls may be a wait for any of the messages. */
static void add_polls(struct calls *calls, const struct evidence *evidence, double seconds,
                      double brief_s)
{
    double contention = contention_of_ranks(evidence);
    double messages = (double)sum_of_calls(evidence, is_no_poll).calls / evidence->ranks.count;
    double polls_s = fmax(seconds, fmin(brief_s / (1 - contention), evidence->ranks.span_s));
    calls->polls_s += polls_s;
    calls->unseen_s += polls_s - seconds;
    calls->stalls_s += fmin(messages * stall_s(contention), polls_s);
}

static struct calls calls_of(const struct evidence *evidence, function_choice *is_chosen)
{
    struct calls calls = {0};
    double count = evidence->ranks.count;
    g_autoptr(GList) functions = g_hash_table_get_values(run_mpi(evidence->run)->functions);
    for (const GList *item = functions; item; item = item->next) {
        const struct part_function *function = item->data;
        if (!is_chosen(function->name, function->group))
            continue;
        double seconds = (double)function->time_ns / NS_PER_SECOND / count;
        double long_calls = (double)function->long_calls / count;
        double heads_s = long_calls * LONG_CALL_NS / NS_PER_SECOND;
        double long_s = fmin((double)function->long_ns / NS_PER_SECOND / count + heads_s, seconds);
        if (is_poll(function->name, function->group)) {
            add_polls(&calls, evidence, seconds, seconds - long_s);
            continue;
        }
        calls.brief_s += seconds - long_s;
        calls.long_s += long_s;
        calls.heads_s += heads_s;
        calls.stalls_s += fmin(long_calls * stall_s(contention_of_ranks(evidence)), long_s);
    }
    return calls;
}

/* The shares of a rank's time for which it had a CPU. */
struct on_cpu {
    double in_brief_calls;
    double otherwise; /* in its work, at whose pace its waits for others pass too */
};

/* A call in which a rival takes the CPU becomes a long one. But ranks that share a CPU hand it to
 * each other within brief calls, so those have had no more than the CPU time that the work has
 * left. Without samples, all work may have had a CPU. */
static struct on_cpu on_cpu_of(const struct evidence *evidence)
{
    const struct rank_times *ranks = &evidence->ranks;
    double contention = contention_of_ranks(evidence);
    struct calls all = calls_of(evidence, is_working_call);
    double in_work =
        samples_place_cpu_wait(evidence->run)
            ? 1 - (1 - run_cpu_wait_in_mpi(evidence->run)) * ranks->cpu_wait_s / ranks->useful_s
            : 1;
    double left_s = ranks->span_s * (1 - contention) - in_work * ranks->useful_s / ranks->count;
    return (struct on_cpu){contention > 0 && all.brief_s > 0 ? CLAMP(left_s / all.brief_s, 0, 1)
                                                             : 1,
                           fmax(in_work, 1 - contention)};
}

static struct calm_calls calm_of(const struct evidence *evidence, const struct calls *calls)
{
    struct on_cpu on_cpu = on_cpu_of(evidence);
    double waiting_s = calls->long_s + calls->polls_s;
    double own_s = without_stalls(waiting_s, calls->stalls_s, evidence->ranks.span_s,
                                  contention_of_ranks(evidence));
    double kept = own_s > 0 ? on_cpu.otherwise * own_s / waiting_s : 0;
    double heads_s = fmin(calls->heads_s, calls->long_s);
    return (struct calm_calls){on_cpu.in_brief_calls * calls->brief_s +
                                   kept * (calls->polls_s + heads_s),
                               kept * (calls->long_s - heads_s)};
}

struct calm_calls calm_calls(const struct evidence *evidence, function_choice *is_chosen)
{
    struct calls calls = calls_of(evidence, is_chosen);
    return calm_of(evidence, &calls);
}

struct calm_rank {
    double work_s;
    double mpi_s;
};

/* Its calls are not known apart. What the others have more is taken to be waiting for it. */
static struct calm_rank busiest_rank(const struct evidence *evidence)
{
    const struct rank_times *ranks = &evidence->ranks;
    struct calls calls = calls_of(evidence, is_working_call);
    double work_s = fmax(ranks->busiest_s - calls.unseen_s, 0);
    double mpi_s = fmax(ranks->span_s - work_s, 0);
    calls.brief_s = fmin(calls.brief_s, mpi_s);
    calls.polls_s = fmin(calls.polls_s, mpi_s - calls.brief_s);
    calls.long_s = mpi_s - calls.brief_s - calls.polls_s;
    struct calm_calls calm = calm_of(evidence, &calls);
    return (struct calm_rank){work_s * on_cpu_of(evidence).otherwise,
                              calm.brief_s + calm.waiting_s};
}

double calm_span_s(const struct evidence *evidence)
{
    struct calm_rank busiest = busiest_rank(evidence);
    return busiest.work_s + busiest.mpi_s;
}

static double share_of_calm_span(const struct evidence *evidence, double seconds)
{
    double span_s = evidence->ranks.span_s > 0 ? calm_span_s(evidence) : 0;
    return span_s > 0 ? fmin(seconds / span_s, 1) : 0;
}

/* Where most calls have met a lost turn, nothing shows how long they would take without. The
 * busiest rank still spends this much of its CPU time in MPI, even if all its work has had a CPU.
 */
static double least_loss(const struct evidence *evidence)
{
    struct part_function all = sum_of_calls(evidence, is_no_poll);
    if (all.long_calls <= all.calls / 2)
        return 0;
    double with_cpu_s = evidence->ranks.span_s * (1 - contention_of_ranks(evidence));
    return with_cpu_s > evidence->ranks.busiest_s ? 1 - evidence->ranks.busiest_s / with_cpu_s : 0;
}

double calm_share(const struct evidence *evidence, function_choice *is_chosen)
{
    struct calm_calls calls = calm_calls(evidence, is_chosen);
    double measured = share_of_span(&evidence->ranks, seconds_in(evidence, is_chosen));
    return fmax(share_of_calm_span(evidence, calls.brief_s + calls.waiting_s),
                fmin(measured, least_loss(evidence)));
}

double communication_loss(const struct evidence *evidence)
{
    return fmax(share_of_calm_span(evidence, busiest_rank(evidence).mpi_s), least_loss(evidence));
}
