#include "aggregator/findings/rule.h"

bool find_narrow_binding(const struct evidence *evidence, struct finding *finding)
{
    g_autoptr(GArray) nodes = nodes_of_steps(evidence->run->steps);
    const struct node_use *example = NULL;
    double lost = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const struct node_use *node = &g_array_index(nodes, struct node_use, i);
        double bound = node->bound_cpu_count;
        if (bound == 0 || node->cpus < 2 * bound || node->ready_threads < THREADS_PER_CPU * bound)
            continue;
        example = example ? example : node;
        lost += (1 - bound / MIN((double)node->cpus, node->ready_threads)) / nodes->len;
    }
    if (!example)
        return false;
    finding->cpu_hours = lost * evidence->cpu_hours;
    finding->text = g_strdup_printf(
        "On %s, %.0f threads or ranks were ready to run, but were bound to CPU%s %s, "
        "though the run had %u there.",
        example->name, example->ready_threads, example->bound_cpu_count == 1 ? "" : "s",
        example->bound_cpus, example->cpus);
    finding->advice =
        g_strdup("Give srun --cpu-bind=none, or mpirun --bind-to none, and look for taskset or "
                 "OMP_PLACES in the script.");
    return true;
}
