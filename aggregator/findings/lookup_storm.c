#include "aggregator/findings/io_loss.h"

#define LEAST_LOOKUPS 10000

/* For each task. A local disk answers so many at little cost, but a shared file system's one
 * metadata server has all other jobs to answer too. */
#define LOOKUPS_PER_SECOND 1000

bool find_lookup_storm(const struct evidence *evidence, struct finding *finding)
{
    const json_t *all = io_member(evidence, "all_files");
    double lookups = number_at(all, "opens") + number_at(all, "stats");
    double loss = share_of_tasks_time(evidence, number_at(all, "lookup_time_s"));
    if (lookups < LEAST_LOOKUPS ||
        (loss < NOTABLE_SHARE && lookups < LOOKUPS_PER_SECOND * task_seconds(evidence)))
        return false;
    finding->cpu_hours = loss * evidence->cpu_hours;
    finding->text = g_strdup_printf("%.0f opens and stats, of which %.0f find no file, take %.0f%% "
                                    "of the time. So many slow a shared file system for everyone.",
                                    lookups, number_at(all, "not_found"), 100 * loss);
    finding->advice = g_strdup("Start Python once and not for each item, shorten search paths, and "
                               "keep many small files in one archive or on the node's own disk.");
    return true;
}
