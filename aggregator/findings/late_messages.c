#include <float.h>

#include "aggregator/findings/rule.h"

struct wording {
    const char *key;
    const char *other_key;
    const char *fault;
    const char *advice;
};

static char *describe(const json_t *latest, const char *fault, double loss, bool is_cut)
{
    const json_t *worst = json_object_get(latest, "worst");
    const json_t *site = json_object_get(worst, "site");
    bool several = integer_at(latest, "ranks") > 1;
    json_int_t calls = integer_at(worst, "calls");
    double each_s = number_at(worst, "wait_s") / (double)calls;
    GString *text = g_string_new(NULL);
    if (several)
        g_string_append_printf(text, "Ranks %s are late to %s. ", text_at(latest, "rank_set"),
                               fault);
    g_string_append_printf(text, "Rank %lld (node %s) ", integer_at(worst, "late_rank"),
                           text_at(worst, "late_node"));
    if (!several)
        g_string_append_printf(text, "is late to %s. It ", fault);
    g_string_append_printf(text, "held up rank %lld in %lld call%s of %s",
                           integer_at(worst, "rank"), calls, calls > 1 ? "s" : "",
                           text_at(worst, "function"));
    if (json_is_object(site)) {
        g_autofree char *place = summary_place_name(site);
        g_string_append_printf(text, " in %s", place);
    }
    g_string_append_printf(text, ", for %.3g %s%s. Waiting for %s takes %.0f%% of the time%s.",
                           each_s < 1 ? 1000 * each_s : each_s, each_s < 1 ? "ms" : "s",
                           calls > 1 ? " on average" : "", several ? "them" : "it", 100 * loss,
                           is_cut ? " at the trace's beginning" : "");
    return g_string_free(text, FALSE);
}

/* What even the busiest rank spends in MPI belongs to the findings about that, if it is notable. */
static double share_at_stake(const struct evidence *evidence, double wait_s)
{
    double share = share_of_ranks_time(evidence, wait_s);
    if (share <= 0 || communication_loss(evidence) < NOTABLE_SHARE)
        return share;
    double parallel = number_at(json_object_get(evidence->figures, "efficiency"), "parallel");
    return CLAMP(1 - parallel - communication_loss(evidence), 0, share);
}

/* Ranks may take turns also by one being late to send, and the other to receive. */
static double waiting_for_others(const json_t *side, const json_t *suspects)
{
    const json_t *latest = json_object_get(side, "latest");
    bool are_same = g_str_equal(text_at(latest, "rank_set"), text_at(suspects, "rank_set"));
    return number_at(side, "wait_s") - (are_same ? number_at(latest, "wait_s") : 0);
}

static bool find_late(const struct evidence *evidence, struct finding *finding,
                      const struct wording *wording)
{
    const json_t *messages =
        json_object_get(json_object_get(evidence->figures, "trace"), "messages");
    const json_t *side = json_object_get(messages, wording->key);
    const json_t *latest = json_object_get(side, "latest");
    const json_t *worst = json_object_get(latest, "worst");
    /* A rank's threads may wait at the same time, which the rank loses only once. */
    double of_ranks = number_at(side, "rank_wait_s") / MAX(number_at(side, "wait_s"), DBL_MIN);
    double wait_s = of_ranks * number_at(latest, "wait_s");
    bool is_cut = json_is_true(json_object_get(messages, "cut"));
    double read_s = number_at(messages, "span_s") * evidence->run->ranks->len;
    struct delays delays = {
        .ranks = integer_at(latest, "ranks"),
        .count = integer_at(latest, "calls"),
        .wait_s = wait_s,
        .all_wait_s =
            of_ranks * (number_at(side, "wait_s") +
                        waiting_for_others(json_object_get(messages, wording->other_key), latest)),
        .usual_s = number_at(worst, "wait_s") / MAX(number_at(worst, "calls"), 1),
        .clock_error_s = number_at(messages, "clock_error_s"),
        .narrowed_s = is_cut ? MAX(read_s, wait_s) : 0,
    };
    double loss = convincing_loss(evidence, &delays);
    if (loss <= 0)
        return false;
    finding->cpu_hours = share_at_stake(evidence, wait_s) * span_cpu_hours(evidence);
    finding->rank_set = g_strdup(text_at(latest, "rank_set"));
    finding->text = describe(latest, wording->fault, loss, is_cut);
    finding->advice = g_strdup(wording->advice);
    return true;
}

bool find_late_sender(const struct evidence *evidence, struct finding *finding)
{
    return find_late(evidence, finding,
                     &(struct wording){"late_senders", "late_receivers", "send",
                                       "Have it send sooner, or give it less to do first; or let "
                                       "the receiver use MPI_Irecv, and work on before it waits."});
}

bool find_late_receiver(const struct evidence *evidence, struct finding *finding)
{
    return find_late(evidence, finding,
                     &(struct wording){"late_receivers", "late_senders", "receive",
                                       "Have it post an MPI_Irecv before its work; or let the "
                                       "sender use MPI_Isend, and work on before it waits."});
}
