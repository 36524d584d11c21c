#include "aggregator/findings/io_loss.h"
#include "common/names.h"

#define LEAST_LOOKUPS 10000

/* A program that reads or writes what it looks up has its reason for them. */
#define LOOKUPS_PER_TRANSFER 4

/* Far below the usual, since the program's own side of each call is not in their time. */
#define LEAST_SHARE 0.05

/* For each task. A shared file system's one metadata server has all other jobs to answer too. */
#define LOOKUPS_PER_SECOND 1000

#define SHARED_TYPES "nfs* lustre gpfs beegfs ceph panfs wekafs dvs cifs smb* fuse.*"

static double lookups_in(const json_t *row)
{
    return number_at(row, "opens") + number_at(row, "stats");
}

static double shared_lookups(const struct evidence *evidence)
{
    const json_t *systems = io_member(evidence, "file_systems");
    double lookups = 0;
    for (size_t i = 0; i < json_array_size(systems); i++) {
        const json_t *system = json_array_get(systems, i);
        lookups += name_is_listed(SHARED_TYPES, text_at(system, "type")) ? lookups_in(system) : 0;
    }
    return lookups;
}

bool find_lookup_storm(const struct evidence *evidence, struct finding *finding)
{
    const json_t *all = io_member(evidence, "all_files");
    double lookups = lookups_in(all);
    double transfers = number_at(all, "system_reads") + number_at(all, "system_writes");
    double loss = share_of_tasks_time(evidence, number_at(all, "lookup_time_s"));
    bool floods_server =
        shared_lookups(evidence) >= MAX(LEAST_LOOKUPS, LOOKUPS_PER_SECOND * task_seconds(evidence));
    bool is_in_vain = loss >= LEAST_SHARE && lookups >= LOOKUPS_PER_TRANSFER * transfers;
    bool is_slow = loss >= NOTABLE_SHARE && evidence->elapsed_s >= LEAST_SECONDS;
    if (lookups < LEAST_LOOKUPS || !(floods_server || is_in_vain || is_slow))
        return false;
    finding->cpu_hours = loss * evidence->cpu_hours;
    finding->text = g_strdup_printf(
        "%.0f opens and stats, of which %.0f find no file, take %.0f%% of the time.%s", lookups,
        number_at(all, "not_found"), 100 * loss,
        floods_server ? " So many slow a shared file system for everyone." : "");
    finding->advice = g_strdup("Shorten search paths, start an interpreter once and not for each "
                               "item, and keep many small files in one archive.");
    return true;
}
