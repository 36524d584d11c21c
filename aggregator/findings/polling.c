#include "aggregator/findings/rule.h"

static bool is_poll(const char *name, enum function_group group)
{
    (void)group;
    return g_str_has_prefix(name, "MPI_Test") || g_str_has_suffix(name, "Iprobe") ||
           g_str_has_suffix(name, "Improbe");
}

bool find_polling(const struct evidence *evidence, struct finding *finding)
{
    double loss = notable_loss_in(evidence, is_poll, finding);
    if (loss == 0)
        return false;
    finding->text =
        g_strdup_printf("An estimated %.0f%% of the time goes to asking whether messages have "
                        "come, with MPI_Test, MPI_Iprobe or their like.",
                        100 * loss);
    finding->advice = g_strdup(
        g_hash_table_size(evidence->run->last_calls)
            ? "The run did not finish, so first look for a message that is awaited and never sent."
            : "Do more work between two polls, or send the awaited messages sooner.");
    return true;
}
