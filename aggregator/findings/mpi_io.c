#include "aggregator/findings/rule.h"

static bool is_on_file(const char *name, enum function_group group)
{
    (void)name;
    return group == GROUP_FILE;
}

bool find_mpi_io(const struct evidence *evidence, struct finding *finding)
{
    double loss = notable_loss_in(evidence, is_on_file, finding);
    if (loss == 0)
        return false;
    finding->text =
        g_strdup_printf("%.0f%% of the time goes to files, through MPI-IO.", 100 * loss);
    finding->advice =
        g_strdup("Write less often and in larger pieces, on the site's parallel file system.");
    return true;
}
