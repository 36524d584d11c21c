#include "aggregator/findings/rule.h"

/* With fewer, there is next to nothing to leave out. */
#define LEAST_RANKS 8

/* Setting up the neighbourhood must pay. */
#define LEAST_CALLS 10

/* Of all routes from one rank to another. */
#define MOST_ROUTES 0.3

static bool is_sparse(const json_t *series)
{
    const char *function = text_at(series, "function");
    return (g_str_has_suffix(function, "lltoallv") || g_str_has_suffix(function, "lltoallw")) &&
           integer_at(series, "ranks") >= LEAST_RANKS &&
           integer_at(series, "calls") >= LEAST_CALLS && number_at(series, "peers") > 0 &&
           number_at(series, "route_share") <= MOST_ROUTES;
}

bool find_sparse_alltoall(const struct evidence *evidence, struct finding *finding)
{
    double loss = 0;
    const json_t *series = costly_series(evidence, is_sparse, finding, &loss);
    if (!series)
        return false;
    const char *function = text_at(series, "function");
    finding->text = g_strdup_printf("%lld calls of %s take %.0f%% of the time, yet over all of "
                                    "them a rank sends to only %.3g of "
                                    "the %lld others, on average.",
                                    integer_at(series, "calls"), function, 100 * loss,
                                    number_at(series, "peers"), integer_at(series, "ranks") - 1);
    finding->advice = g_strdup_printf(
        "Name those peers once with MPI_Dist_graph_create_adjacent, and call MPI_Neighbor_a%s.",
        strstr(function, "lltoall"));
    return true;
}
