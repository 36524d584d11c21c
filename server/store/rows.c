/* One job's rows in the database's tables. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "server/server.h"
#include "server/store/cells.h"
#include "server/store/db.h"
#include "server/store/jobs.h"
#include "server/store/sums.h"

#define QUOTA_DAYS 30
#define MAX_REMEMBERED 20000

#define MAX_JOB_NAME_CHARACTERS 256
#define SHORTEST_TIMED_RUN_S 1

/* A user writes the names in a summary, and could fill the cells with ever new ones. So each
 * user may bring only so many that the site has not seen, in any 30 days. */
static const struct quota {
    enum dimension dimension;
    int64_t names;
} quotas[] = {
    {DIMENSION_APP, 200},    {DIMENSION_FUNCTION, 500},  {DIMENSION_LIBRARY, 500},
    {DIMENSION_FINDING, 50}, {DIMENSION_SLOW_NODE, 200},
};

/* Names that have been admitted. One whose transaction failed stays, which only loosens a quota by
 * that one; so does a race between servers, and the table needs no lock. */
static GHashTable *remembered;
G_LOCK_DEFINE_STATIC(remembered);

static bool is_remembered(const char *key)
{
    G_LOCK(remembered);
    bool found = remembered && g_hash_table_contains(remembered, key);
    G_UNLOCK(remembered);
    return found;
}

static void remember(const char *key)
{
    G_LOCK(remembered);
    if (!remembered)
        remembered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (g_hash_table_size(remembered) >= MAX_REMEMBERED)
        g_hash_table_remove_all(remembered);
    g_hash_table_add(remembered, g_strdup(key));
    G_UNLOCK(remembered);
}

/* 1 if the name is known or has been added, and 0 if the quota is used up. */
static int find_or_add(struct db *db, const char *user, const struct quota *quota, const char *name,
                       struct error *err)
{
    struct db_value dimension = db_integer(quota->dimension);
    int found = db_run(db, "find_name", DB_VALUES(dimension, db_text(name)), err);
    if (found != 0)
        return found;
    int64_t brought = 0;
    if (db_read_integer(db, "count_new_names",
                        DB_VALUES(dimension, db_text(user), db_integer(today() - QUOTA_DAYS)),
                        &brought, err) < 0)
        return -1;
    if (brought >= quota->names)
        return 0;
    const struct db_value *row =
        DB_VALUES(dimension, db_text(name), db_text(user), db_integer(today()));
    return db_run(db, "add_name", row, err) < 0 ? -1 : 1;
}

static int admit_dimension(struct db *db, const char *user, const struct quota *quota, sums_t *sums,
                           struct error *err)
{
    g_autoptr(GPtrArray) lines = sums_lines(sums, quota->dimension);
    for (guint i = 0; i < lines->len; i++) {
        struct line *line = lines->pdata[i];
        if (is_remembered(line_key(line)))
            continue;
        int admitted = find_or_add(db, user, quota, line->name, err);
        if (admitted < 0)
            return -1;
        if (admitted)
            remember(line_key(line));
        else
            sums_move_to_other(sums, line);
    }
    return 0;
}

/* In one job's sums, moves the lines whose names are past the user's quota to OTHER_NAME. */
static int names_admit(struct db *db, const char *user, sums_t *sums, struct error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(quotas); i++) {
        if (admit_dimension(db, user, &quotas[i], sums, err) < 0)
            return -1;
    }
    return 0;
}

static void clear_stored_job(void *opaque)
{
    struct stored_job *job = opaque;
    g_free(job->reason);
    g_free(job->findings);
}

static void read_stored_job(void *jobs, const struct db_value *columns)
{
    struct stored_job job = {
        .row = columns[0].integer,
        .start = columns[1].integer,
        .end = columns[2].integer,
        .attempt = columns[3].integer,
        .uid = columns[4].integer,
        .origin = (enum origin)columns[5].integer,
        .revision = columns[6].integer,
        .reason = g_strdup(columns[7].text),
        .findings = g_strdup(columns[8].text),
    };
    g_array_append_val(jobs, job);
}

GArray *rows_find(struct db *db, const char *statement, const struct db_value *values,
                  struct error *err)
{
    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(struct stored_job));
    g_array_set_clear_func(jobs, clear_stored_job);
    if (db_read(db, statement, values, read_stored_job, jobs, err) < 0)
        return NULL;
    return g_steal_pointer(&jobs);
}

static void set_usage(double *figures, const struct profile *profile)
{
    figures[JOBS] = 1;
    figures[PROFILED_JOBS] = !profile->reason;
    figures[SHORT_JOBS] = g_strcmp0(profile->reason, "short") == 0;
    figures[SKIPPED_JOBS] = g_strcmp0(profile->reason, "skipped") == 0;
    figures[ALLOCATED_HOURS] = fmax(profile->allocated_hours, 0);
    figures[PROFILED_HOURS] = profile->reason ? 0 : figures[ALLOCATED_HOURS];
    figures[MEASURED_HOURS] = fmax(profile->measured_hours, 0);
    figures[BUSY_HOURS] = fmax(profile->measured_hours * profile->cpu_efficiency, 0);
    figures[WASTE_JOBS] = !isnan(profile->wasted_hours);
    figures[IDLE_HOURS] = fmax(profile->idle_hours, 0);
    figures[MPI_WAIT_HOURS] = fmax(profile->mpi_wait_hours, 0);
    figures[ENERGY_JOBS] = !isnan(profile->energy_j);
    figures[ENERGY_JOULES] = fmax(profile->energy_j, 0);
}

/* Run times spread by factors, so their logarithms are what is averaged. */
static void add_history(const struct identity *identity, const struct profile *profile)
{
    g_autoptr(GPtrArray) apps = sums_lines(profile->details, DIMENSION_APP);
    const char *app = apps->len ? ((struct line *)apps->pdata[0])->name : OTHER_NAME;
    if (g_strcmp0(identity->state, "COMPLETED") != 0 || strcmp(app, OTHER_NAME) == 0 ||
        !identity->cpus || !(profile->run_seconds >= SHORTEST_TIMED_RUN_S))
        return;
    g_autofree char *name = g_strdup_printf("%s\t%s\t%s\t%" PRId64 "\t%" PRId64, identity->cluster,
                                            identity->user, app, identity->nodes, identity->cpus);
    double *figures = sums_line(profile->details, DIMENSION_HISTORY, name)->figures;
    figures[JOBS] = 1;
    figures[LOG_SECONDS] = log(profile->run_seconds);
    figures[LOG_SECONDS_SQUARED] = figures[LOG_SECONDS] * figures[LOG_SECONDS];
}

static GBytes *make_sums(struct db *db, const struct identity *identity, struct profile *profile,
                         struct error *err)
{
    sums_t *sums = profile->details;
    const char *labels[LABELS] = {identity->cluster, identity->user, identity->account,
                                  identity->partition, profile->app};
    set_usage(sums_line(sums, DIMENSION_TOTAL, "")->figures, profile);
    for (int label = 0; label < LABELS; label++) {
        if (labels[label])
            set_usage(sums_line(sums, label_infos[label].dimension, labels[label])->figures,
                      profile);
    }
    if (identity->state)
        sums_line(sums, DIMENSION_STATE, identity->state)->figures[JOBS] = 1;
    if (profile->summary && names_admit(db, identity->user, sums, err) < 0)
        return NULL;
    add_history(identity, profile);
    return sums_encode(sums, NULL);
}

static char *list_findings(sums_t *sums)
{
    g_autoptr(GPtrArray) lines = sums_lines(sums, DIMENSION_FINDING);
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < lines->len; i++)
        g_string_append(i ? g_string_append_c(list, ' ') : list,
                        ((struct line *)lines->pdata[i])->name);
    return g_string_free(list, FALSE);
}

static int run_for_findings(struct db *db, const char *statement, const char *list, int64_t end,
                            int64_t row, struct error *err)
{
    g_auto(GStrv) findings = g_strsplit(list, " ", -1);
    for (char **id = findings; *id; id++) {
        if (db_run(db, statement, DB_VALUES(db_text(*id), db_integer(end), db_integer(row)), err) <
            0)
            return -1;
    }
    return 0;
}

char *search_form(const char *text)
{
    if (g_str_is_ascii(text))
        return g_ascii_strdown(text, -1);
    g_autofree char *folded = g_utf8_casefold(text, -1);
    return g_utf8_normalize(folded, -1, G_NORMALIZE_DEFAULT_COMPOSE);
}

static char *search_text(const struct identity *identity, const char *name, const char *app)
{
    g_autofree char *words =
        g_strjoin(" ", name ? name : "", app ? app : "", identity->user, identity->account, NULL);
    return search_form(words);
}

static char *listed_name(const char *name)
{
    if (!name)
        return NULL;
    return g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), MAX_JOB_NAME_CHARACTERS));
}

int rows_add(struct db *db, int64_t row, const struct identity *identity, struct profile *profile,
             int64_t revision, struct error *err)
{
    g_autoptr(GBytes) sums = make_sums(db, identity, profile, err);
    if (!sums)
        return -1;
    const char *array_id = identity->array_id;
    g_autofree char *array_job = array_id ? g_strndup(array_id, strcspn(array_id, "_")) : NULL;
    g_autofree char *name = listed_name(identity->name);
    g_autofree char *words = search_text(identity, name, profile->app);
    g_autofree char *findings = list_findings(profile->details);
    const struct db_value *values = DB_VALUES(
        db_integer_or_null(row), db_text(words), db_text(identity->cluster), db_text(identity->id),
        db_integer(identity->start), db_integer(identity->end), db_integer(identity->attempt),
        db_text(array_job), db_text(array_id), db_integer(identity->uid), db_text(identity->user),
        db_text(name), db_text(identity->account), db_text(identity->partition),
        db_text(identity->state), db_integer_or_null(identity->nodes),
        db_integer_or_null(identity->cpus), db_integer(identity->origin), db_integer(revision),
        db_text(profile->reason), db_text(profile->app), db_real(profile->allocated_hours),
        db_real(profile->cpu_efficiency), db_real(profile->parallel_efficiency),
        db_real(profile->idle_hours), db_real(profile->mpi_wait_hours),
        db_real(profile->wasted_hours), db_real(profile->energy_j), db_text(findings),
        db_integer(profile->elapsed_s), db_real(profile->wasted_share), db_text(identity->line),
        db_blob(sums), db_blob(profile->summary));
    if (db_read_integer(db, "add_job", values, &row, err) < 0)
        return -1;
    return run_for_findings(db, "add_finding", findings, identity->end, row, err);
}

int rows_remove(struct db *db, const struct stored_job *job, struct error *err)
{
    if (db_run(db, "remove_job", DB_VALUES(db_integer(job->row), db_integer(job->end)), err) < 0)
        return -1;
    return run_for_findings(db, "remove_finding", job->findings, job->end, job->row, err);
}

int rows_replace(struct db *db, const struct stored_job *job, const struct identity *identity,
                 struct profile *profile, int64_t revision, struct error *err)
{
    if (rows_remove(db, job, err) < 0)
        return -1;
    return rows_add(db, job->row, identity, profile, revision, err);
}

struct contents_reading {
    struct contents *contents;
    struct error *err;
    bool is_damaged;
};

static void read_contents(void *context, const struct db_value *columns)
{
    struct contents_reading *reading = context;
    struct contents *contents = reading->contents;
    if (!columns[1].is_null)
        contents->summary = g_bytes_new(columns[1].text, columns[1].size);
    reading->is_damaged = identity_parse(&contents->identity, columns[0].text, reading->err) < 0;
}

int rows_read_contents(struct db *db, int64_t row, struct contents *contents, struct error *err)
{
    struct contents_reading reading = {contents, err, false};
    int found =
        db_read(db, "read_contents", DB_VALUES(db_integer(row)), read_contents, &reading, err);
    return reading.is_damaged ? -1 : found;
}

void contents_clear(struct contents *contents)
{
    identity_clear(&contents->identity);
    g_clear_pointer(&contents->summary, g_bytes_unref);
}
