#include "aggregator/findings/cpu_use.h"
#include "aggregator/run_summary.h"
#include "formats/clock.h"

#define USED_SHARE 0.5

/* Of the nodes that were used: the others are a finding of their own. */
static double cpus_held(const json_t *job_figures)
{
    const json_t *totals = json_object_get(job_figures, "totals");
    double used_share = 1 - number_at(totals, "idle_nodes") / number_at(totals, "nodes");
    return used_share * number_at(totals, "allocated_cpu_hours") * SECONDS_PER_HOUR /
           number_at(totals, "elapsed_s");
}

/* The job's steps were given few of its CPUs, and its script did not use the rest. */
bool find_unused_cpus(const struct evidence *evidence, struct finding *finding)
{
    const struct job *job = evidence->job;
    const json_t *totals = json_object_get(evidence->job_figures, "totals");
    struct cpu_use use = cpu_use_of(evidence);
    double job_s = number_at(totals, "elapsed_s");
    /* Only a job that was profiled whole knows its idle nodes. */
    if (!use.was_asked_for || use.has_gpus || !run_own_step(evidence->run) ||
        !json_is_integer(json_object_get(totals, "idle_nodes")) || evidence->elapsed_s < job_s / 2)
        return false;
    double given = 0;
    unsigned threads_per_core = 1;
    for (guint i = 0; i < job->steps->len; i++) {
        const struct step *step = job->steps->pdata[i];
        double ns = step->facts.flags & STEP_IS_SCRIPT
                        ? (double)step->cpu_ns
                        : (double)step->cpus * (double)step->elapsed_ns;
        given += ns / NS_PER_SECOND / job_s;
        threads_per_core = MAX(threads_per_core, step->threads_per_core);
    }
    double held = cpus_held(evidence->job_figures);
    if (MAX(given, use.cpus) >= USED_SHARE * held / threads_per_core)
        return false;
    finding->cpu_hours = (held - MAX(given, use.cpus)) * job_s / SECONDS_PER_HOUR;
    finding->text = g_strdup_printf("The job held %.0f CPUs, and srun gave this run only %.0f.",
                                    held, use.cpus);
    finding->advice =
        g_strdup_printf("Ask for --ntasks=%.0f --cpus-per-task=%.0f, or give srun more.", use.tasks,
                        MAX(use.cpus / use.tasks, 1));
    return true;
}
