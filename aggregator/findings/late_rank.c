#include "aggregator/findings/rule.h"
#include "common/text.h"

/* Of the ranks' time, as for an imbalance. */
#define LEAST_LOSS 0.1

/* Of all waiting. If it is spread more widely, the ranks take turns. */
#define LEAST_BLAME 0.6

/* So many calls show a habit even in a short run. */
#define CONVINCING_CALLS 20
#define CONVINCING_WAIT_S 0.2

static double caused_by_rank(const json_t *entries, json_int_t rank)
{
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        seconds += integer_at(entry, "rank") == rank ? number_at(entry, "wait_caused_s") : 0;
    }
    return seconds;
}

struct culprits {
    GArray *ranks;
    const json_t *worst; /* the costliest entry of the costliest rank */
    double caused_s;
};

/* Those that cost at least half as much as the costliest. */
static void find_culprits(struct culprits *culprits, const json_t *entries)
{
    double most_s = 0;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        double seconds = caused_by_rank(entries, integer_at(entry, "rank"));
        culprits->worst = seconds > most_s ? entry : culprits->worst;
        most_s = MAX(most_s, seconds);
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        int rank = (int)integer_at(json_array_get(entries, i), "rank");
        double seconds = caused_by_rank(entries, rank);
        if (seconds >= most_s / 2 && g_hash_table_add(seen, GINT_TO_POINTER(rank))) {
            g_array_append_val(culprits->ranks, rank);
            culprits->caused_s += seconds;
        }
    }
}

static char *describe(const struct culprits *culprits, const char *rank_set, double loss)
{
    const json_t *worst = culprits->worst;
    const json_t *site = json_object_get(worst, "site");
    double late_s = number_at(worst, "late_s");
    GString *text = g_string_new(NULL);
    if (culprits->ranks->len > 1)
        g_string_append_printf(text, "Ranks %s come late to collective calls. ", rank_set);
    g_string_append_printf(text, "Rank %lld (node %s) came late to %lld of its %lld calls of %s",
                           integer_at(worst, "rank"), text_at(worst, "node"),
                           integer_at(worst, "late_calls"), integer_at(worst, "calls"),
                           text_at(worst, "function"));
    if (json_is_object(site)) {
        g_autofree char *place = summary_place_name(site);
        g_string_append_printf(text, " in %s", place);
    }
    g_string_append_printf(text, ", usually by %.3g %s. Waiting for %s takes %.0f%% of the time.",
                           late_s < 1 ? 1000 * late_s : late_s, late_s < 1 ? "ms" : "s",
                           culprits->ranks->len > 1 ? "them" : "it", 100 * loss);
    return g_string_free(text, FALSE);
}

bool find_late_rank(const struct evidence *evidence, struct finding *finding)
{
    const json_t *timings = collectives_part(evidence, "timings");
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(int));
    struct culprits culprits = {.ranks = ranks};
    find_culprits(&culprits, json_object_get(timings, "late_ranks"));
    double loss = share_of_ranks_time(evidence, culprits.caused_s);
    bool is_habit = integer_at(culprits.worst, "late_calls") >= CONVINCING_CALLS &&
                    culprits.caused_s >= CONVINCING_WAIT_S;
    if (!culprits.worst || loss < LEAST_LOSS || 2 * ranks->len > (guint)evidence->run->world_size ||
        culprits.caused_s < LEAST_BLAME * number_at(timings, "wait_s") ||
        (!is_habit && evidence->elapsed_s < LEAST_SECONDS))
        return false;
    finding->cpu_hours = loss * span_cpu_hours(evidence);
    finding->rank_set = text_ranges(ranks);
    finding->text = describe(&culprits, finding->rank_set, loss);
    finding->advice = g_strdup("Find what it does before that call and the others do not, and "
                               "share that out; or use the call's nonblocking form, and work on.");
    return true;
}
