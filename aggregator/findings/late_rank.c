#include "aggregator/findings/rule.h"

static void add_calls(GString *text, const json_t *worst)
{
    const json_t *site = json_object_get(worst, "site");
    double late_s = number_at(worst, "late_s");
    if (integer_at(worst, "calls") == 1)
        g_string_append(text, "its one call");
    else
        g_string_append_printf(text, "%lld of its %lld calls", integer_at(worst, "late_calls"),
                               integer_at(worst, "calls"));
    g_string_append_printf(text, " of %s", text_at(worst, "function"));
    if (json_is_object(site)) {
        g_autofree char *place = summary_place_name(site);
        g_string_append_printf(text, " in %s", place);
    }
    g_string_append_printf(text, ", %sby %.3g %s",
                           integer_at(worst, "late_calls") > 1 ? "usually " : "",
                           late_s < 1 ? 1000 * late_s : late_s, late_s < 1 ? "ms" : "s");
}

static char *describe(const json_t *latest, double loss, bool is_narrowed)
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
    if (!several && number_at(worst, "wait_caused_s") < 0.8 * number_at(latest, "wait_caused_s"))
        g_string_append(text, ", and to other calls");
    g_string_append_printf(text, ". Waiting for %s takes %.0f%% of the time%s.",
                           several ? "them" : "it", 100 * loss,
                           is_narrowed ? " over which calls were kept" : "");
    return g_string_free(text, FALSE);
}

bool find_late_rank(const struct evidence *evidence, struct finding *finding)
{
    const json_t *timings = collectives_part(evidence, "timings");
    const json_t *latest = json_object_get(timings, "latest");
    double caused_s = number_at(latest, "wait_caused_s");
    bool is_narrowed = lacks_some_calls(evidence);
    double kept_s = number_at(timings, "span_s") * evidence->run->ranks->len;
    struct delays delays = {
        .ranks = integer_at(latest, "ranks"),
        .count = integer_at(latest, "delays"),
        .wait_s = caused_s,
        .all_wait_s = number_at(timings, "wait_caused_s"),
        .usual_s = number_at(json_object_get(latest, "worst"), "late_s"),
        .clock_error_s = number_at(timings, "clock_error_s"),
        .narrowed_s = is_narrowed ? MAX(kept_s, caused_s) : 0,
    };
    double loss = convincing_loss(evidence, &delays);
    if (loss <= 0)
        return false;
    finding->cpu_hours = share_of_ranks_time(evidence, caused_s) * span_cpu_hours(evidence);
    finding->rank_set = g_strdup(text_at(latest, "rank_set"));
    finding->text = describe(latest, loss, is_narrowed);
    finding->advice = g_strdup("Find what it does before that call and the others do not, and "
                               "share that out; or use the call's nonblocking form, and work on.");
    return true;
}
