#include <inttypes.h>
#include <stdio.h>

#include "common/files.h"
#include "server/commands/command.h"
#include "server/ingest/sacct.h"
#include "server/store/jobs.h"

#define JOBS_PER_COMMIT 500

static char *cluster;

struct tally {
    size_t added;
    size_t corrected;
    size_t unchanged;
};

/* sacct's times name no zone. Read in the wrong one, each job that the server has would be added
 * again some hours off, and would count twice. A requeued job may well repeat itself so. */
static int check_zone(struct store *store, const struct accounting *accounting, struct error *err)
{
    g_auto(loan_t) loan = store_borrow(store, TO_READ, err);
    if (!loan.db)
        return -1;
    for (guint i = 0; i < accounting->allocations->len; i++) {
        const struct allocation *job =
            &g_array_index(accounting->allocations, struct allocation, i);
        if (g_str_equal(job->state, "REQUEUED") || !job->cluster || !is_key_text(job->cluster))
            continue;
        g_autofree char *id = g_strdup_printf("%" PRId64, job->id);
        int64_t shift_s = 0;
        if (db_read_integer(loan.db, "find_shift",
                            DB_VALUES(db_text(id), db_text(job->cluster), db_integer(job->start),
                                      db_integer(job->end), db_text(job->state)),
                            &shift_s, err) < 0)
            return -1;
        if (shift_s)
            return fail(err,
                        "%s, line %zu: the server has job %s as %g h %s, so the times are of "
                        "another zone. Nothing was changed. Run sacct with SLURM_TIME_FORMAT=%%s, "
                        "or this with TZ set to the cluster's zone",
                        accounting->source, job->line, id, (double)ABS(shift_s) / SECONDS_PER_HOUR,
                        shift_s < 0 ? "earlier" : "later");
    }
    return 0;
}

static int flush(struct store *store, GPtrArray *entries, struct tally *tally, struct error *err)
{
    if (jobs_put(store, entries, err) < 0)
        return -1;
    for (guint i = 0; i < entries->len; i++) {
        const struct entry *entry = entries->pdata[i];
        if (entry->outcome == OUTCOME_STORED)
            tally->added++;
        else if (entry->has_corrected)
            tally->corrected++;
        else
            tally->unchanged++;
    }
    g_ptr_array_set_size(entries, 0);
    g_usleep(REST_US);
    return 0;
}

static int put_all(struct store *store, struct accounting *accounting, struct tally *tally,
                   struct error *err)
{
    g_autoptr(GPtrArray) entries = entries_create();
    for (guint i = 0; i < accounting->allocations->len; i++) {
        const struct allocation *job =
            &g_array_index(accounting->allocations, struct allocation, i);
        if (allocation_add_entry(entries, job, err) < 0)
            accounting_refuse(accounting, job->line, err);
        if (entries->len == JOBS_PER_COMMIT && flush(store, entries, tally, err) < 0)
            return -1;
    }
    return flush(store, entries, tally, err) < 0 ? -1 : ledger_settle(store, err);
}

static int reconcile(const char *database, char **operands, struct error *err)
{
    if (cluster && !is_key_text(cluster))
        refuse_usage("--cluster needs a cluster's name");
    bool is_piped = g_str_equal(operands[0], "-");
    g_autoptr(FILE) file = is_piped ? NULL : fopen(operands[0], "re");
    if (!is_piped && !file)
        return fail(err, "cannot read %s: %m", operands[0]);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_auto(accounting_t) accounting = {
        .source = is_piped ? "the input" : operands[0], .cluster = cluster, .zone = zone};
    if (sacct_read(&accounting, is_piped ? stdin : file, err) < 0)
        return -1;
    if (accounting.has_local_times)
        log_line("the times name no zone, so they are read in this machine's, or in that of TZ; "
                 "SLURM_TIME_FORMAT=%%s has sacct print times that need none");
    accounting_join(&accounting);
    g_autoptr(store_t) store = store_open(database, false, err);
    struct tally tally = {0};
    if (!store || check_zone(store, &accounting, err) < 0 ||
        put_all(store, &accounting, &tally, err) < 0)
        return -1;
    printf("%zu added, %zu corrected, %zu there already, %zu not ended or never run\n", tally.added,
           tally.corrected, tally.unchanged, accounting.unended);
    if (accounting.refused)
        return fail(err, "%zu line%s could not be used", accounting.refused,
                    accounting.refused == 1 ? "" : "s");
    return 0;
}

const struct command reconcile_command = {
    .name = "reconcile",
    .arguments = "[--cluster NAME] FILE|-",
    .summary = "Fill in what no node has delivered, from `sacct --parsable2`.",
    .options =
        (const GOptionEntry[]){
            TEXT_OPTION("cluster", &cluster, "NAME", "For input without the column Cluster"), {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = reconcile,
};
