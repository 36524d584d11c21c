#include "aggregator/findings/laggards.h"

#define FAR_LONGER 10
#define RANGES_NAMED 6

static const char *where_ranks_wait(const struct evidence *evidence)
{
    json_t *mpi = json_object_get(evidence->figures, "mpi");
    const char *name = NULL;
    json_t *function = NULL;
    /* They are in the order of their time. */
    json_object_foreach (json_object_get(mpi, "functions"), name, function) {
        if (!g_str_equal(text_at(function, "group"), "setup"))
            return number_at(function, "time_s") > number_at(mpi, "finalize_wait_s")
                       ? name
                       : "MPI_Finalize";
    }
    return "MPI_Finalize";
}

static char *first_ranks(const char *rank_set)
{
    const char *rest = rank_set;
    for (int i = 0; rest && i < RANGES_NAMED; i++)
        rest = strchr(rest + 1, ',');
    return rest ? g_strdup_printf("%.*s and more", (int)(rest - rank_set), rank_set)
                : g_strdup(rank_set);
}

bool find_load_imbalance(const struct evidence *evidence, struct finding *finding)
{
    struct laggards laggards = *evidence->laggards;
    if (!laggards.rank_set)
        return false;
    bool several = strpbrk(laggards.rank_set, ",-");
    g_autofree char *ranks = first_ranks(laggards.rank_set);
    g_autofree char *place =
        laggards.node ? g_strdup_printf(" (node %s)", laggards.node) : g_strdup("");
    g_autofree char *how_long =
        laggards.factor > FAR_LONGER
            ? g_strdup("far longer than")
            : g_strdup_printf("%s%.1fx as long as", several ? "up to " : "", laggards.factor);
    finding->cpu_hours = laggards.cpu_hours;
    finding->rank_set = g_strdup(laggards.rank_set);
    if (!g_str_equal(where_ranks_wait(evidence), "MPI_Finalize"))
        finding->site = costliest_site(evidence, is_working_call);
    finding->text =
        g_strdup_printf("Rank%s %s%s work%s %s %s wait in %s.", several ? "s" : "", ranks, place,
                        several ? "" : "s", how_long,
                        laggards.are_most ? "the others, who" : "the usual rank, and the others",
                        where_ranks_wait(evidence));
    finding->advice =
        g_strdup("Share the work, or the reading and writing, more evenly; many programs "
                 "have an option for load balancing.");
    return true;
}
