#include <math.h>

#include "aggregator/findings/cpu_use.h"

bool find_too_many_threads(const struct evidence *evidence, struct finding *finding)
{
    struct cpu_use use = cpu_use_of(evidence);
    /* More tasks than CPUs take --overcommit or --oversubscribe, which nobody gives by mistake. */
    if (!use.is_known || use.ready_threads < THREADS_PER_CPU * MAX(use.cpus, use.tasks))
        return false;
    finding->text =
        g_strdup_printf("On average %.0f threads were ready to run, on %.0f CPU%s. They "
                        "take turns, and waste time whenever one waits for another.",
                        use.ready_threads, use.cpus, use.cpus == 1 ? "" : "s");
    finding->advice =
        g_strdup_printf("Set OMP_NUM_THREADS, or the program's own option, to %.0f, or ask for "
                        "--cpus-per-task=%.0f.",
                        MAX(floor(use.cpus / use.tasks), 1), use.ready_threads / use.tasks);
    return true;
}
