#include "aggregator/findings/rule.h"

static bool is_on_file(const struct part_function *function)
{
    return function->group == GROUP_FILE;
}

bool find_mpi_io(const struct evidence *evidence, struct finding *finding)
{
    double loss = loss_in(evidence, is_on_file);
    if (loss < NOTABLE_SHARE)
        return false;
    finding->cpu_hours = loss * span_cpu_hours(evidence);
    finding->text =
        g_strdup_printf("%.0f%% of the time goes to files, through MPI-IO.", 100 * loss);
    finding->advice =
        g_strdup("Write less often and in larger pieces, on the site's parallel file system.");
    return true;
}
