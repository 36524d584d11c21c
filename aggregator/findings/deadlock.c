#include "aggregator/findings/rule.h"

bool find_deadlock(const struct evidence *evidence, struct finding *finding)
{
    const json_t *deadlock = json_object_get(evidence->figures, "deadlock");
    const json_t *waits = json_object_get(deadlock, "waits");
    if (!json_is_object(deadlock))
        return false;
    g_autofree char *ranks = ranks_phrase(text_at(deadlock, "rank_set"));
    GString *text = g_string_new(NULL);
    g_string_printf(text, "This is a deadlock of %s. ", ranks);
    double shortest_s = evidence->elapsed_s;
    for (size_t i = 0; i < json_array_size(waits); i++) {
        const json_t *link = json_array_get(waits, i);
        const struct last_call *call =
            g_hash_table_lookup(evidence->run->last_calls, text_at(link, "function"));
        shortest_s = call ? MIN(shortest_s, (double)call->longest_ns / 1e9) : shortest_s;
        g_string_append_printf(text, "%s %lld, in %s, waits for rank %lld", i ? "; rank" : "Rank",
                               integer_at(link, "rank"), text_at(link, "function"),
                               integer_at(link, "waits_for"));
    }
    g_string_append_c(text, '.');
    finding->cpu_hours = shortest_s / evidence->elapsed_s * evidence->cpu_hours;
    finding->rank_set = g_strdup(text_at(deadlock, "rank_set"));
    finding->text = g_string_free(text, FALSE);
    finding->advice = g_strdup(
        "More time will not help. Check that these ranks make their calls in an order that fits.");
    return true;
}
