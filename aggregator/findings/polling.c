#include "aggregator/findings/rule.h"

static bool is_poll(const struct part_function *function)
{
    return g_str_has_prefix(function->name, "MPI_Test") ||
           g_str_has_suffix(function->name, "Iprobe") ||
           g_str_has_suffix(function->name, "Improbe");
}

bool find_polling(const struct evidence *evidence, struct finding *finding)
{
    double loss = loss_in(evidence, is_poll);
    if (loss < NOTABLE_SHARE)
        return false;
    finding->cpu_hours = loss * span_cpu_hours(evidence);
    finding->text =
        g_strdup_printf("An estimated %.0f%% of the time goes to asking whether messages have "
                        "come, with MPI_Test, MPI_Iprobe or their like.",
                        100 * loss);
    finding->advice =
        g_strdup("Do more work between two polls, or send the awaited messages sooner.");
    return true;
}
