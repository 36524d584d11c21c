#include "aggregator/findings/cpu_use.h"

#define IDLE_SHARE 0.02

bool find_idle_gpus(const struct evidence *evidence, struct finding *finding)
{
    const json_t *gpus = json_object_get(evidence->figures, "gpus");
    size_t idle = 0;
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *busy = json_object_get(json_array_get(gpus, i), "busy");
        idle += json_is_number(busy) && json_number_value(busy) < IDLE_SHARE;
    }
    /* A step that prepares the input has the job's GPUs too, and has no use for them. */
    if (!idle || !cpu_use_of(evidence).was_asked_for || !evidence->job_figures)
        return false;
    size_t count = json_array_size(gpus);
    finding->cpu_hours = evidence->cpu_hours * (double)idle / (double)count;
    finding->text = g_strdup_printf("%zu of the run's %zu GPU%s stayed idle.", idle, count,
                                    count == 1 ? "" : "s");
    finding->advice =
        idle < count
            ? g_strdup_printf("Ask for --gpus=%zu, or tell the program to use them all.",
                              count - idle)
            : g_strdup("Check that the program is built and set up for GPUs, or ask for none.");
    return true;
}
