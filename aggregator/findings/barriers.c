#include "aggregator/findings/rule.h"

static bool is_barrier(const char *name, enum function_group group)
{
    (void)group;
    return g_str_equal(name, "MPI_Barrier");
}

bool find_barriers(const struct evidence *evidence, struct finding *finding)
{
    double loss = notable_loss_in(evidence, is_barrier, finding);
    if (loss == 0)
        return false;
    finding->text =
        g_strdup_printf("%.0f%% of the time goes to MPI_Barrier, and not for any one slow rank: "
                        "there are very many barriers, or the ranks take turns at being late.",
                        100 * loss);
    finding->advice =
        g_strdup("Take out the barriers that are there only for timing or for tidy output.");
    return true;
}
