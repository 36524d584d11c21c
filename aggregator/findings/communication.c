/* The rules on the time that even the busiest rank spends in MPI. Each but the last names a cause
 * of it, and the last is for the rest. */
#include "aggregator/findings/contention.h"
#include "aggregator/findings/rule.h"
#include "aggregator/topics/mpi/mpi.h"
#include "aggregator/topics/samples/profile.h"

/* A rank gets far more with so many times what the others get on average. Fewer bytes take no time
 * to speak of. */
#define FAR_MORE 4
#define LEAST_BYTES_PER_CALL 16384

/* An all-to-all is sparse if it uses at most this share of the routes from one rank to another.
 * With fewer ranks there is little to leave out, and with fewer calls a neighbourhood does not pay.
 */
#define MOST_ROUTES 0.3
#define LEAST_RANKS 8
#define LEAST_CALLS 10

#define SMALL_BYTES 1024
#define SMALL_SHARE 0.9

/* For each rank. With fewer, a few microseconds each cannot add up to a notable loss. */
#define MESSAGES_PER_SECOND 5000

/* A solver's steps have more work between two collective calls than this leaves time for. */
#define COLLECTIVES_PER_SECOND 50000

#define BOUND_SHARE 0.3

/* Of the time in MPI. */
#define MOSTLY 0.8

#define BARRIERS_PER_CALL 10

/* All ranks' work, over the span: up to this, no two of them work at the same time. */
#define ONE_AT_A_TIME 1.1

/* With less, they mostly wait while none works. */
#define SOME_WORK 0.5

/* The share of the span that some calls take, or 0 if it is not notable. What they have beyond the
 * busiest rank's time in MPI is waiting for slower ranks, and is left out. */
static double notable_loss(const struct evidence *evidence, double share, struct finding *finding)
{
    double loss = MIN(share, communication_loss(evidence));
    finding->share = share_of_run(evidence, loss);
    return loss >= NOTABLE_SHARE ? loss : 0;
}

static double loss_in_functions(const struct evidence *evidence, function_choice *is_chosen,
                                struct finding *finding)
{
    double loss = notable_loss(evidence, calm_share(evidence, is_chosen), finding);
    if (loss > 0)
        finding->call_site = costliest_call_site(evidence, is_chosen);
    return loss;
}

/* The costliest of the `series` in `counts` that has all its ranks and is chosen, if all those
 * together lose a notable share. Sets the share of the span that they take. */
static const json_t *costly_series(const struct evidence *evidence,
                                   bool is_chosen(const json_t *series), struct finding *finding,
                                   double *loss)
{
    const json_t *all = member_at(evidence->figures, "collectives.counts.series");
    const json_t *costliest = NULL;
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *series = json_array_get(all, i);
        if (!json_is_true(json_object_get(series, "complete")) || !is_chosen(series))
            continue;
        costliest = costliest ? costliest : series;
        seconds += or_zero(figure_at(series, "time_s"));
    }
    *loss = share_of_span(&evidence->ranks, seconds);
    return notable_loss(evidence, *loss, finding) > 0 ? costliest : NULL;
}

static bool is_on_file(const char *name, enum function_group group)
{
    (void)name;
    return group == GROUP_FILE;
}

bool find_mpi_io(const struct evidence *evidence, struct finding *finding)
{
    double loss = loss_in_functions(evidence, is_on_file, finding);
    if (loss == 0)
        return false;
    finding->text =
        g_strdup_printf("%.0f%% of the ranks' time goes to files, through MPI-IO.", 100 * loss);
    finding->advice =
        g_strdup("Write less often and in larger pieces, on the site's parallel file system.");
    return true;
}

static double times_the_others(const json_t *series)
{
    double share = figure_at(series, "top_receiver_share");
    return share * (figure_at(series, "ranks") - 1) / MAX(1 - share, 1e-9);
}

/* To bring all to one rank is what a gather is for. Of two ranks, one may well only receive. */
static bool is_uneven(const json_t *series)
{
    double bytes = figure_at(series, "bytes");
    return !g_str_has_suffix(text_at(series, "function"), "atherv") &&
           integer_at(series, "ranks") > 2 && times_the_others(series) >= FAR_MORE &&
           bytes * figure_at(series, "top_receiver_share") >=
               LEAST_BYTES_PER_CALL * figure_at(series, "calls");
}

bool find_uneven_data(const struct evidence *evidence, struct finding *finding)
{
    double loss = 0;
    const json_t *series = costly_series(evidence, is_uneven, finding, &loss);
    if (!series)
        return false;
    finding->rank_set = g_strdup_printf("%lld", integer_at(series, "top_receiver"));
    finding->text = g_strdup_printf(
        "Rank %s gets %.3g%% of the data in %s calls of %s, where an even share is %.3g%%. They "
        "take %.0f%% of the ranks' time.",
        finding->rank_set, 100 * figure_at(series, "top_receiver_share"),
        count_label(integer_at(series, "calls")).text, text_at(series, "function"),
        100 / figure_at(series, "ranks"), 100 * loss);
    finding->advice = g_strdup("Spread the data more evenly: look at the keys, hash or partition "
                               "that decides which rank owns what.");
    return true;
}

static bool is_sparse(const json_t *series)
{
    const char *function = text_at(series, "function");
    return (g_str_has_suffix(function, "lltoallv") || g_str_has_suffix(function, "lltoallw")) &&
           integer_at(series, "ranks") >= LEAST_RANKS &&
           integer_at(series, "calls") >= LEAST_CALLS && figure_at(series, "peers") > 0 &&
           figure_at(series, "route_share") <= MOST_ROUTES;
}

bool find_sparse_alltoall(const struct evidence *evidence, struct finding *finding)
{
    double loss = 0;
    const json_t *series = costly_series(evidence, is_sparse, finding, &loss);
    if (!series)
        return false;
    const char *function = text_at(series, "function");
    finding->text = g_strdup_printf(
        "%s calls of %s take %.0f%% of the ranks' time, yet over all of "
        "them a rank sends to only %g of "
        "the %lld others, on average.",
        count_label(integer_at(series, "calls")).text, function, 100 * loss,
        round(10 * figure_at(series, "peers")) / 10, integer_at(series, "ranks") - 1);
    finding->advice = g_strdup_printf(
        "Name those peers once with MPI_Dist_graph_create_adjacent, and call MPI_Neighbor_a%s.",
        strstr(function, "lltoall"));
    return true;
}

static bool is_barrier(const char *name, enum function_group group)
{
    (void)group;
    return g_str_equal(name, "MPI_Barrier");
}

static bool is_other_call(const char *name, enum function_group group)
{
    return is_working_call(name, group) && group != GROUP_MANAGEMENT && !is_barrier(name, group);
}

/* Barriers that are all that a program's steps have must be needed for something else. */
static bool waits_in_spare_barriers(const struct evidence *evidence)
{
    return seconds_in(evidence, is_barrier) >= MOSTLY * evidence->ranks.calls_s &&
           sum_of_calls(evidence, is_other_call).calls * BARRIERS_PER_CALL >=
               sum_of_calls(evidence, is_barrier).calls;
}

bool find_barriers(const struct evidence *evidence, struct finding *finding)
{
    double loss = loss_in_functions(evidence, is_barrier, finding);
    if (loss == 0)
        return false;
    struct calm_calls barriers = calm_calls(evidence, is_barrier);
    bool are_long = barriers.waiting_s > barriers.brief_s;
    finding->text = g_strdup_printf(
        "%.0f%% of the ranks' time goes to %s, and not for any one slow rank.", 100 * loss,
        are_long ? "MPI_Barrier, in which different ranks are late each time"
                 : "very many short calls of MPI_Barrier");
    finding->advice = g_strconcat(
        "Take out the barriers that are there only for timing or for tidy output.",
        are_long ? " If the waiting just moves to the next call, even out each step's work." : "",
        NULL);
    return true;
}

static bool awaits_one_message(const char *name, enum function_group group)
{
    return group == GROUP_POINT_TO_POINT &&
           (g_str_has_prefix(name, "MPI_Recv") || g_str_has_suffix(name, "Probe") ||
            g_str_has_suffix(name, "Mprobe"));
}

/* The share of the span for which even the busiest rank waits for others, beyond what moving its
 * data could take; 0 unless that is notable. Polls and short barriers have findings of their own.
 */
static double notable_waiting(const struct evidence *evidence)
{
    const struct run *run = evidence->run;
    if (evidence->ranks.useful_s < SOME_WORK * evidence->ranks.span_s)
        return 0;
    double traced = is_set(evidence->figures, "efficiency.split_estimated")
                        ? NAN
                        : 1 - figure_at(evidence->figures, "efficiency.transfer");
    double moving = isnan(traced) ? run_transfer(run).most_s / calm_span_s(evidence) : traced;
    double stuck =
        or_zero(figure_at(evidence->figures, "snapshot.still_s")) / evidence->ranks.span_s;
    double loss = communication_loss(evidence) - moving - stuck;
    struct calm_calls all = calm_calls(evidence, is_working_call);
    double short_s =
        calm_calls(evidence, is_poll).brief_s + calm_calls(evidence, is_barrier).brief_s;
    return loss >= NOTABLE_SHARE && 2 * short_s <= all.brief_s + all.waiting_s &&
                   run->world_size > 1
               ? loss
               : 0;
}

/* Ranks whose work differs from step to step meet in a call that all of them make. Those that
 * depend on each other wait for one message, or never work at the same time. Where such a call ends
 * a chain, half of the waiting is in that. */
bool find_serialized(const struct evidence *evidence, struct finding *finding)
{
    double loss = notable_waiting(evidence);
    double at_once = evidence->ranks.useful_s / (evidence->ranks.span_s);
    bool awaits_messages = 3 * seconds_in(evidence, awaits_one_message) > evidence->ranks.calls_s;
    if (loss == 0 || !(awaits_messages || at_once <= ONE_AT_A_TIME))
        return false;
    finding->share = share_of_run(evidence, loss);
    finding->call_site =
        costliest_call_site(evidence, awaits_messages ? awaits_one_message : is_working_call);
    finding->text =
        g_strdup_printf("The ranks take turns: on average %.1f of the %d work at one time, and "
                        "even the busiest waits for others for %.0f%% of its time.",
                        at_once, evidence->run->world_size, 100 * loss);
    finding->advice =
        g_strdup("Break the chain in which each rank needs the one before it. Send what a "
                 "neighbour needs before the rest of the work, or pass it on in smaller pieces.");
    return true;
}

bool find_moving_imbalance(const struct evidence *evidence, struct finding *finding)
{
    double loss = notable_waiting(evidence);
    if (loss == 0 || waits_in_spare_barriers(evidence))
        return false;
    finding->share = share_of_run(evidence, loss);
    finding->call_site = costliest_call_site(evidence, is_working_call);
    finding->text = g_strdup_printf(
        "Over the whole run the ranks have about the same work, but from one step to the next it "
        "is uneven, and different ranks are late. Waiting for them takes %.0f%% of the time.",
        100 * loss);
    finding->advice = g_strdup("Even out the work between one exchange and the next, not only its "
                               "total. Or let the ranks go on for longer without each other.");
    return true;
}

/* Polls have no call sites, so this goes by the samples. */
static void add_busiest_caller_of_mpi(const struct evidence *evidence, struct finding *finding)
{
    const struct profile *profile = profile_of_run(evidence->run);
    if (!profile)
        return;
    const struct hot_function *caller = busiest_caller_of(profile, KIND_MPI);
    if (caller) {
        g_autofree char *name = place_at(finding, caller->frame.function, "", 0);
        add_evidence(finding, "Most of that is in %s.", name);
    }
}

bool find_polling(const struct evidence *evidence, struct finding *finding)
{
    double loss = loss_in_functions(evidence, is_poll, finding);
    if (loss == 0)
        return false;
    finding->text = g_strdup_printf(
        "An estimated %.0f%% of the ranks' time goes to asking whether messages have "
        "come, with MPI_Test, MPI_Iprobe or their like.",
        100 * loss);
    if (!finding->call_site)
        add_busiest_caller_of_mpi(evidence, finding);
    finding->advice = g_strdup(
        evidence->run->unfinished_ranks
            ? "The run did not finish, so first look for a message that is awaited and never sent."
            : "Do more work between two polls, or send the awaited messages sooner.");
    return true;
}

static bool moves_data_of_all(const char *name, enum function_group group)
{
    return group == GROUP_COLLECTIVE && !is_barrier(name, group);
}

/* For each rank and second; 0 unless nearly all are small. */
static double rate_of_small(const struct evidence *evidence, function_choice *is_chosen)
{
    double all = 0;
    double small = 0;
    struct part_function sum = sum_of_calls(evidence, is_chosen);
    for (unsigned bin = 0; bin < SIZE_BINS; bin++) {
        all += (double)sum.sizes[bin];
        small += bin < size_bin(SMALL_BYTES) ? (double)sum.sizes[bin] : 0;
    }
    return small < SMALL_SHARE * all ? 0 : small / evidence->ranks.count / calm_span_s(evidence);
}

static const struct flood {
    function_choice *is_chosen;
    double least_per_second;
    const char *verb;
    const char *what;
    const char *advice;
} floods[] = {
    {is_between_two, MESSAGES_PER_SECOND, "sends and receives", "messages",
     "Pack what goes to the same rank into one message."},
    {moves_data_of_all, COLLECTIVES_PER_SECOND, "makes", "collective calls",
     "Collect the values in an array, and make one call for all of them."},
};

bool find_small_messages(const struct evidence *evidence, struct finding *finding)
{
    for (const struct flood *flood = floods; flood < floods + G_N_ELEMENTS(floods); flood++) {
        double per_second = rate_of_small(evidence, flood->is_chosen);
        double loss = loss_in_functions(evidence, flood->is_chosen, finding);
        if (loss == 0 || per_second < flood->least_per_second)
            continue;
        finding->text = g_strdup_printf(
            "Each rank %s %s %s of under 1 KiB per second, which takes %.0f%% of the ranks' time.",
            flood->verb, count_label(whole_number(per_second)).text, flood->what, 100 * loss);
        finding->advice = g_strdup(flood->advice);
        return true;
    }
    return false;
}

bool find_communication(const struct evidence *evidence, struct finding *finding)
{
    const struct run *run = evidence->run;
    double loss = communication_loss(evidence);
    if (loss < BOUND_SHARE || run->world_size < 2)
        return false;

    finding->share = share_of_run(evidence, loss);
    finding->call_site = costliest_call_site(evidence, is_working_call);
    finding->text = g_strdup_printf(
        "Even the busiest rank spends %.0f%% of its time in MPI%s: the ranks have little work for "
        "what they must exchange.",
        100 * loss, contention_of_ranks(evidence) > 0.01 ? ", apart from waits for a CPU" : "");
    finding->advice = g_strdup_printf(
        "Try --ntasks=%d; it may take hardly longer, for half the CPU-hours.", run->world_size / 2);
    return true;
}
