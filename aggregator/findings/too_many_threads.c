#include "aggregator/findings/rule.h"

#define THREADS_PER_CPU 1.8

bool find_too_many_threads(const struct evidence *evidence, struct finding *finding)
{
    const struct step *step = run_own_step(evidence->run);
    if (!step || !step->tasks)
        return false;
    double ready = nodes_total(step->nodes).ready_threads;
    /* More tasks than CPUs take --overcommit, which nobody gives by mistake. */
    if (ready < THREADS_PER_CPU * (double)MAX(step->cpus, step->tasks))
        return false;
    finding->text = g_strdup_printf(
        "On average %.0f threads were ready to run, on %" G_GUINT64_FORMAT " CPU%s. They "
        "take turns, and waste time whenever one waits for another.",
        ready, step->cpus, step->cpus == 1 ? "" : "s");
    finding->advice =
        g_strdup_printf("Set OMP_NUM_THREADS, or the program's own option, to %" G_GUINT64_FORMAT
                        ", or ask for --cpus-per-task=%.0f.",
                        MAX(step->cpus / step->tasks, 1), ready / step->tasks);
    return true;
}
