#include <math.h>

#include "aggregator/findings/rule.h"

#define NEAR_SHARE 0.9

bool find_memory_limit(const struct evidence *evidence, struct finding *finding)
{
    const json_t *resources = json_object_get(evidence->figures, "resources");
    bool ran_out = json_is_true(json_object_get(resources, "out_of_memory"));
    double peak_mib = number_at(resources, "peak_memory_bytes") / MIB;
    double limit_mib = number_at(resources, "memory_limit_bytes") / MIB;
    if (limit_mib == 0 || (!ran_out && peak_mib < NEAR_SHARE * limit_mib))
        return false;
    finding->cpu_hours = ran_out ? evidence->cpu_hours : 0;
    finding->text =
        ran_out ? g_strdup_printf(
                      "The run was killed for needing more than its %.0f MiB on a node.", limit_mib)
                : g_strdup_printf(
                      "The run used %.0f MiB of its %.0f MiB on a node, so a slightly larger "
                      "input may get it killed.",
                      peak_mib, limit_mib);
    g_autofree char *flag = memory_flag(evidence, ceil(ran_out ? 2 * limit_mib : 1.25 * peak_mib));
    finding->advice = g_strdup_printf("Ask for %s, or spread it over more nodes.", flag);
    return true;
}
