#include "aggregator/findings/rule.h"

static bool is_barrier(const struct part_function *function)
{
    return g_str_equal(function->name, "MPI_Barrier");
}

bool find_barriers(const struct evidence *evidence, struct finding *finding)
{
    double loss = loss_in(evidence, is_barrier);
    if (loss < NOTABLE_SHARE)
        return false;
    finding->cpu_hours = loss * span_cpu_hours(evidence);
    finding->text =
        g_strdup_printf("%.0f%% of the time goes to MPI_Barrier, and not for any one slow rank: "
                        "there are very many barriers, or the ranks take turns at being late.",
                        100 * loss);
    finding->advice =
        g_strdup("Take out the barriers that are there only for timing or for tidy output.");
    return true;
}
