#include <math.h>

#include "aggregator/findings/rule.h"

#define USED_SHARE 0.25
#define UNUSED_MIB 2048
#define LEAST_MIB 100

/* A job that did not end well may not have come to its peak. */
bool find_memory_excess(const struct evidence *evidence, struct finding *finding)
{
    const struct part_job *ending = &evidence->job->ending;
    const json_t *totals = json_object_get(evidence->job_figures, "totals");
    double peak_mib = number_at(totals, "peak_memory_bytes") / MIB;
    double limit_mib = number_at(totals, "memory_limit_bytes") / MIB;
    /* Only a job that was profiled whole knows its idle nodes. */
    if (!(ending->flags & JOB_CHOSE_MEMORY) || !g_str_equal(ending->state, "COMPLETED") ||
        !json_is_integer(json_object_get(totals, "idle_nodes")) || peak_mib == 0 ||
        peak_mib > USED_SHARE * limit_mib || limit_mib - peak_mib < UNUSED_MIB)
        return false;
    finding->text =
        g_strdup_printf("The job asked for %.0f MiB on a node, and used %.0f MiB. The rest kept "
                        "it, and other jobs, waiting in the queue.",
                        limit_mib, peak_mib);
    g_autofree char *flag = memory_flag(evidence, ceil(1.5 * peak_mib / LEAST_MIB) * LEAST_MIB);
    finding->advice = g_strdup_printf("Ask for %s.", flag);
    return true;
}
