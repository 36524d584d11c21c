/* The rules on ranks that come late to collective calls, in the timings mode, or to their
 * messages, in the trace mode. */
#include <float.h>

#include "aggregator/findings/contention.h"
#include "aggregator/findings/rule.h"

/* Of the ranks' time, as for an imbalance. */
#define LEAST_LOSS 0.1

/* Of what all late ranks cost. If it is spread more widely, the ranks take turns. */
#define LEAST_BLAME 0.6

/* So many delays show a habit even in a short run. */
#define CONVINCING_DELAYS 20
#define CONVINCING_WAIT_S 0.2

/* The waiting for the ranks that are latest. Times are summed over ranks. */
struct delays {
    json_int_t ranks;
    json_int_t count;
    double wait_s;
    double all_wait_s; /* for any rank */
    double usual_s;    /* of one delay */
    double clock_error_s;
    double narrowed_s; /* the time that was looked at, if that is not all; else 0 */
};

/* The share of the time that it takes, or 0 unless those ranks are clearly to blame. */
static double convincing_loss(const struct evidence *evidence, const struct delays *delays)
{
    double of_span = share_of_span(&evidence->ranks, delays->wait_s);
    bool is_narrowed = delays->narrowed_s > 0;
    double loss = is_narrowed && of_span > 0 ? delays->wait_s / delays->narrowed_s : of_span;
    bool is_habit = delays->count >= CONVINCING_DELAYS && delays->wait_s >= CONVINCING_WAIT_S;
    if (!(loss >= LEAST_LOSS) || 2 * delays->ranks > evidence->run->world_size ||
        delays->wait_s < LEAST_BLAME * delays->all_wait_s ||
        delays->usual_s < 2 * delays->clock_error_s ||
        (!is_habit && (is_narrowed || evidence->elapsed_s < LEAST_SECONDS)))
        return 0;
    return loss;
}

static void add_place(GString *text, const json_t *call_site)
{
    if (!json_is_object(call_site))
        return;
    g_autofree char *place = summary_place_name(call_site);
    g_string_append_printf(text, " in %s", place);
}

/* True if a range or a limit has left out calls of the collectives that were kept. */
static bool lacks_some_calls(const json_t *collectives)
{
    return integer_at(collectives, "first_call") > 0 || has_number(collectives, "last_call") ||
           json_is_object(member_at(collectives, "stopped"));
}

static void add_calls(GString *text, const json_t *worst)
{
    if (integer_at(worst, "calls") == 1)
        g_string_append(text, "its one call");
    else
        g_string_append_printf(text, "%s of its %s calls",
                               count_label(integer_at(worst, "late_calls")).text,
                               count_label(integer_at(worst, "calls")).text);
    g_string_append_printf(text, " of %s", text_at(worst, "function"));
    add_place(text, member_at(worst, "site"));
    g_string_append_printf(text, ", %sby %s", integer_at(worst, "late_calls") > 1 ? "usually " : "",
                           seconds_label(figure_at(worst, "late_s")).text);
}

static char *describe_late_rank(const json_t *latest, double loss, bool is_narrowed)
{
    const json_t *worst = json_object_get(latest, "worst");
    bool several = integer_at(latest, "ranks") > 1;
    GString *text = g_string_new(NULL);
    if (several)
        g_string_append_printf(text, "Ranks %s come late to collective calls. ",
                               text_at(latest, "rank_set"));
    g_string_append_printf(text, "Rank %lld (node %s) came late to ", integer_at(worst, "rank"),
                           text_at(worst, "node"));
    add_calls(text, worst);
    if (!several && figure_at(worst, "wait_caused_s") < 0.8 * figure_at(latest, "wait_caused_s"))
        g_string_append(text, ", and to other calls");
    g_string_append_printf(text, ". Waiting for %s takes %.0f%% of the ranks' time%s.",
                           several ? "them" : "it", 100 * loss,
                           is_narrowed ? " while calls were recorded in detail" : "");
    return g_string_free(text, FALSE);
}

bool find_late_rank(const struct evidence *evidence, struct finding *finding)
{
    const json_t *timings = member_at(evidence->figures, "collectives.timings");
    const json_t *latest = json_object_get(timings, "latest");
    if (!json_is_object(latest))
        return false;
    double caused_s = figure_at(latest, "wait_caused_s");
    bool is_narrowed = lacks_some_calls(member_at(evidence->figures, "collectives"));
    double kept_s = figure_at(timings, "span_s") * evidence->ranks.count;
    struct delays delays = {
        .ranks = integer_at(latest, "ranks"),
        .count = integer_at(latest, "delays"),
        .wait_s = caused_s,
        .all_wait_s = figure_at(timings, "wait_caused_s"),
        .usual_s = figure_at(latest, "worst.late_s"),
        .clock_error_s = figure_at(timings, "clock_error_s"),
        .narrowed_s = is_narrowed ? MAX(kept_s, caused_s) : 0,
    };
    double loss = convincing_loss(evidence, &delays);
    if (loss <= 0)
        return false;
    finding->share = share_of_run(evidence, share_of_span(&evidence->ranks, caused_s));
    finding->rank_set = g_strdup(text_at(latest, "rank_set"));
    finding->text = describe_late_rank(latest, loss, is_narrowed);
    explain_lateness(evidence, finding);
    finding->advice =
        g_strdup("Find the extra work that it does before that call, and share it out. Or use the "
                 "nonblocking form of the call, so that the others can work meanwhile.");
    return true;
}

struct wording {
    const char *key;
    const char *other_key;
    const char *fault;
    const char *advice;
    const char *if_blocking; /* one of these two follows it, by the call that waits */
    const char *if_nonblocking;
};

static char *describe_late_messages(const json_t *latest, const char *fault, double loss,
                                    bool is_cut)
{
    const json_t *worst = json_object_get(latest, "worst");
    bool several = integer_at(latest, "ranks") > 1;
    json_int_t calls = integer_at(worst, "calls");
    double each_s = figure_at(worst, "wait_s") / (double)calls;
    GString *text = g_string_new(NULL);
    if (several)
        g_string_append_printf(text, "Ranks %s are late to %s. ", text_at(latest, "rank_set"),
                               fault);
    g_string_append_printf(text, "Rank %lld (node %s) ", integer_at(worst, "late_rank"),
                           text_at(worst, "late_node"));
    if (!several)
        g_string_append_printf(text, "is late to %s. It ", fault);
    g_string_append_printf(text, "held up rank %lld in %s of %s", integer_at(worst, "rank"),
                           noun_label(calls, "call").text, text_at(worst, "function"));
    add_place(text, member_at(worst, "site"));
    g_string_append_printf(text, ", for %s%s. Waiting for %s takes %.0f%% of the ranks' time%s.",
                           seconds_label(each_s).text, calls > 1 ? " on average" : "",
                           several ? "them" : "it", 100 * loss,
                           is_cut ? " at the trace's beginning" : "");
    return g_string_free(text, FALSE);
}

/* What even the busiest rank spends in MPI belongs to the findings about that, if it is notable. */
static double share_at_stake(const struct evidence *evidence, double wait_s)
{
    double share = share_of_span(&evidence->ranks, wait_s);
    double in_mpi = communication_loss(evidence);
    if (share <= 0 || in_mpi < NOTABLE_SHARE)
        return share;
    double parallel = share_of_span(&evidence->ranks, evidence->ranks.useful_s);
    return CLAMP(1 - parallel - in_mpi, 0, share);
}

/* Ranks may take turns also by one being late to send, and the other to receive. */
static double waiting_for_others(const json_t *side, const json_t *suspects)
{
    const json_t *latest = json_object_get(side, "latest");
    bool are_same = g_str_equal(text_at(latest, "rank_set"), text_at(suspects, "rank_set"));
    return or_zero(figure_at(side, "wait_s") - (are_same ? figure_at(latest, "wait_s") : 0));
}

static bool find_late_messages(const struct evidence *evidence, struct finding *finding,
                               const struct wording *wording)
{
    const json_t *messages = member_at(evidence->figures, "trace.messages");
    const json_t *side = json_object_get(messages, wording->key);
    const json_t *latest = json_object_get(side, "latest");
    const json_t *worst = json_object_get(latest, "worst");
    /* To be late is then only a symptom of having more work. */
    if (!json_is_object(worst) || has_laggards(evidence))
        return false;
    /* A rank's threads may wait at the same time, which the rank loses only once. */
    double of_ranks = figure_at(side, "rank_wait_s") / MAX(figure_at(side, "wait_s"), DBL_MIN);
    double wait_s = of_ranks * figure_at(latest, "wait_s");
    bool is_cut = json_is_true(json_object_get(messages, "cut"));
    double read_s = figure_at(messages, "span_s") * evidence->ranks.count;
    struct delays delays = {
        .ranks = integer_at(latest, "ranks"),
        .count = integer_at(latest, "calls"),
        .wait_s = wait_s,
        .all_wait_s =
            of_ranks * (figure_at(side, "wait_s") +
                        waiting_for_others(json_object_get(messages, wording->other_key), latest)),
        .usual_s = figure_at(worst, "wait_s") / MAX(figure_at(worst, "calls"), 1),
        .clock_error_s = figure_at(messages, "clock_error_s"),
        .narrowed_s = is_cut ? MAX(read_s, wait_s) : 0,
    };
    double loss = convincing_loss(evidence, &delays);
    if (loss <= 0)
        return false;
    finding->share = share_of_run(evidence, share_at_stake(evidence, wait_s));
    finding->rank_set = g_strdup(text_at(latest, "rank_set"));
    finding->text = describe_late_messages(latest, wording->fault, loss, is_cut);
    explain_lateness(evidence, finding);
    bool is_nonblocking = g_str_has_prefix(text_at(worst, "function"), "MPI_Wait");
    finding->advice = g_strconcat(
        wording->advice, is_nonblocking ? wording->if_nonblocking : wording->if_blocking, NULL);
    return true;
}

bool find_late_sender(const struct evidence *evidence, struct finding *finding)
{
    return find_late_messages(
        evidence, finding,
        &(struct wording){"late_senders", "late_receivers", "send",
                          "Have it send sooner, or give it less to do first. Or have the receiver ",
                          "use MPI_Irecv, and do other work before it waits.",
                          "do more of its own work before it waits."});
}

bool find_late_receiver(const struct evidence *evidence, struct finding *finding)
{
    return find_late_messages(
        evidence, finding,
        &(struct wording){"late_receivers", "late_senders", "receive",
                          "Have it call MPI_Irecv before its work. Or have the sender ",
                          "use MPI_Isend, and do other work before it waits.",
                          "do more of its own work before it waits."});
}
