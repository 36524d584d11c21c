#include "aggregator/findings/rule.h"
#include "formats/clock.h"

#define BOUND_SHARE 0.3

/* In MPI. Any network moves a hundred times as much. */
#define FEW_BYTES_PER_SECOND 1e6

/* Calls that last long and move next to nothing are waits. */
static bool mostly_waits(const struct run *run)
{
    double ns = 0;
    double long_ns = 0;
    double bytes = 0;
    g_autoptr(GList) functions = g_hash_table_get_values(run->functions);
    for (const GList *item = functions; item; item = item->next) {
        const struct part_function *function = item->data;
        if (function->group == GROUP_SETUP)
            continue;
        ns += (double)function->time_ns;
        long_ns += (double)function->long_ns;
        bytes += (double)function->bytes_in;
    }
    return long_ns > ns / 2 && bytes < FEW_BYTES_PER_SECOND * ns / NS_PER_SECOND;
}

bool find_communication(const struct evidence *evidence, struct finding *finding)
{
    const struct run *run = evidence->run;
    double loss = communication_loss(evidence);
    if (loss < BOUND_SHARE || run->world_size < 2)
        return false;
    bool waits = mostly_waits(run);
    finding->cpu_hours = loss * span_cpu_hours(evidence);
    finding->site = costliest_site(evidence, is_working_call);
    finding->text = g_strdup_printf(
        "Even the busiest rank spends %.0f%% of its time in MPI%s: %s.", 100 * loss,
        run->cpu_wait_ns_sum > run->working_ns_sum / 100 ? ", apart from waits for a CPU" : "",
        waits ? "the calls are long and move little, so the ranks take turns at being late"
              : "the ranks have little work for what they must exchange");
    finding->advice =
        waits
            ? g_strdup("Even out the work between one exchange and the next, not only its total.")
            : g_strdup_printf("Try --ntasks=%d; it may take hardly longer, for half the CPU-hours.",
                              run->world_size / 2);
    return true;
}
