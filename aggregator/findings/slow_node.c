#include "aggregator/findings/laggards.h"

bool find_slow_node(const struct evidence *evidence, struct finding *finding)
{
    struct laggards laggards = *evidence->laggards;
    if (!laggards.fill_node)
        return false;
    finding->cpu_hours = laggards.cpu_hours;
    finding->rank_set = g_strdup(laggards.rank_set);
    finding->node = laggards.node;
    finding->text =
        g_strdup_printf("All of node %s's ranks (%s) take up to %.1fx as long over their work as "
                        "the usual rank, and the others wait for them.",
                        laggards.node, laggards.rank_set, laggards.factor);
    finding->advice =
        g_strdup_printf("Try --exclude=%s. If that helps, tell the admins; if the same ranks "
                        "are slow again, they have more work.",
                        laggards.node);
    return true;
}
