#include "aggregator/findings/rule.h"

/* Times what the others get on average. */
#define FAR_MORE 4

/* Less takes no time to speak of. */
#define LEAST_BYTES_PER_CALL 16384

static double times_the_others(const json_t *series)
{
    double share = number_at(series, "top_receiver_share");
    return share * (number_at(series, "ranks") - 1) / MAX(1 - share, 1e-9);
}

/* To bring all to one rank is what a gather is for. Of two ranks, one may well only receive. */
static bool is_uneven(const json_t *series)
{
    double bytes = number_at(series, "bytes");
    return !g_str_has_suffix(text_at(series, "function"), "atherv") &&
           integer_at(series, "ranks") > 2 && times_the_others(series) >= FAR_MORE &&
           bytes * number_at(series, "top_receiver_share") >=
               LEAST_BYTES_PER_CALL * number_at(series, "calls");
}

bool find_uneven_data(const struct evidence *evidence, struct finding *finding)
{
    double loss = 0;
    const json_t *series = costly_series(evidence, is_uneven, finding, &loss);
    if (!series)
        return false;
    finding->rank_set = g_strdup_printf("%lld", integer_at(series, "top_receiver"));
    finding->text = g_strdup_printf(
        "Rank %s gets %.3g%% of the data in %lld calls of %s, where an even share is %.3g%%. They "
        "take %.0f%% of the time.",
        finding->rank_set, 100 * number_at(series, "top_receiver_share"),
        integer_at(series, "calls"), text_at(series, "function"), 100 / number_at(series, "ranks"),
        100 * loss);
    finding->advice = g_strdup("Spread the data more evenly: look at the keys, hash or partition "
                               "that decides which rank owns what.");
    return true;
}
