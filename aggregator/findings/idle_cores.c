#include <math.h>

#include "aggregator/findings/rule.h"

#define FEW_BUSY 0.5
#define HARDLY_BUSY 0.25

bool find_idle_cores(const struct evidence *evidence, struct finding *finding)
{
    const struct step *step = run_own_step(evidence->run);
    const json_t *busy = json_object_get(json_object_get(evidence->figures, "efficiency"), "cpu");
    /* Without Slurm nobody chose the cores, and with GPUs they often come in a fixed number. */
    if (!step || !json_is_number(busy) || (step->facts.flags & STEP_WITHOUT_SLURM) ||
        step->gpus->len || !step->tasks)
        return false;
    /* One thread on each core is a full use of it. */
    double cores = (double)step->cpus / MAX(step->threads_per_core, 1);
    double used = json_number_value(busy) * (double)step->cpus;
    double threads = number_at(json_object_get(evidence->figures, "resources"), "threads");
    double needed = MAX(ceil(used), step->tasks);
    if (used >= (threads < cores ? FEW_BUSY : HARDLY_BUSY) * cores || cores < needed + 1)
        return false;
    finding->cpu_hours = (cores - needed) / cores * evidence->cpu_hours;
    finding->text = g_strdup_printf(
        "The run had %.0f cores, and kept %.1f of them busy, with at most %.0f thread%s.", cores,
        used, threads, threads == 1 ? "" : "s");
    finding->advice = g_strdup_printf(
        "Ask for %s--cpus-per-task=%.0f, or tell the program to use more, as with OMP_NUM_THREADS.",
        step->facts.flags & STEP_IS_SCRIPT ? "--ntasks=1 " : "", ceil(needed / step->tasks));
    return true;
}
