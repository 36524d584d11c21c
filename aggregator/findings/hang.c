#include "aggregator/findings/rule.h"

#define HANG_SECONDS 10

/* Ranks that had been in one call for long when the run was ended. Whom they wait for is not
 * proved. */
bool find_hang(const struct evidence *evidence, struct finding *finding)
{
    const json_t *calls = json_object_get(evidence->figures, "last_calls");
    const json_t *longest = NULL;
    const json_t *outside = NULL;
    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *call = json_array_get(calls, i);
        outside = *text_at(call, "function") ? outside : call;
        longest = number_at(call, "time_s") > number_at(longest, "time_s") ? call : longest;
    }
    double seconds = number_at(longest, "time_s");
    if (seconds < HANG_SECONDS || seconds < NOTABLE_SHARE * evidence->elapsed_s)
        return false;
    g_autofree char *waiting = ranks_phrase(text_at(longest, "rank_set"));
    g_autofree char *absent = ranks_phrase(text_at(outside, "rank_set"));
    finding->cpu_hours = seconds / evidence->elapsed_s * evidence->cpu_hours;
    finding->rank_set = g_strdup(text_at(outside ? outside : longest, "rank_set"));
    finding->text = g_strdup_printf(
        "When the run ended, %s had been in %s for up to %.0f s, %.0f%% of the run.", waiting,
        text_at(longest, "function"), seconds, 100 * MIN(seconds / evidence->elapsed_s, 1));
    finding->advice =
        outside ? g_strdup_printf("Find out what kept %s outside MPI, or ended it there.", absent)
                : g_strdup("Look at the ranks' last calls for one that no other rank answers.");
    return true;
}
