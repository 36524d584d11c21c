#include "aggregator/findings/rule.h"

bool find_slow_start(const struct evidence *evidence, struct finding *finding)
{
    const json_t *functions =
        json_object_get(json_object_get(evidence->figures, "mpi"), "functions");
    double all_s = number_at(json_object_get(functions, "MPI_Init"), "time_s") +
                   number_at(json_object_get(functions, "MPI_Init_thread"), "time_s");
    double mean_s = all_s / MAX(evidence->run->ranks->len, 1);
    if (mean_s < LEAST_SECONDS || mean_s < NOTABLE_SHARE * evidence->elapsed_s)
        return false;
    finding->cpu_hours = mean_s / evidence->elapsed_s * evidence->cpu_hours;
    finding->text =
        g_strdup_printf("MPI_Init takes %.0f s, %.0f%% of the run. It lasts until the last rank "
                        "has loaded the program and come that far.",
                        mean_s, 100 * mean_s / evidence->elapsed_s);
    finding->advice = g_strdup(
        "Do more in each run, or keep the program and its libraries on a faster file system.");
    return true;
}
