#include "aggregator/findings/rule.h"

#define BOUND_SHARE 0.3

bool find_communication(const struct evidence *evidence, struct finding *finding)
{
    double loss = communication_loss(evidence);
    int ranks = evidence->run->world_size;
    if (loss < BOUND_SHARE || ranks < 2)
        return false;
    finding->cpu_hours = loss * span_cpu_hours(evidence);
    finding->site = costliest_site(evidence, is_working_call);
    finding->text =
        g_strdup_printf("Even the busiest rank spends %.0f%% of its time in MPI: the ranks have "
                        "little work for what they must exchange.",
                        100 * loss);
    finding->advice = g_strdup_printf(
        "Try --ntasks=%d; it may take hardly longer, for half the CPU-hours.", ranks / 2);
    return true;
}
