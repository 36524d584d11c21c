#include "server/store/jobs.h"

#include "common/common.h"
#include "server/server.h"

#define PRUNE_BATCH 1000

#define RECOUNT_BATCH 200

/* Uploads wait for the transaction, and a summary may be large. */
#define RECOUNT_BATCH_US 200000

/* sacct may not tell an attempt's number, so only the times do. */
static bool is_same_time(const struct stored_job *job, const struct identity *identity)
{
    if (ABS(job->start - identity->start) <= CLOCK_SLACK_S)
        return true;
    if (job->origin == ORIGIN_SPOOL)
        return identity->start <= job->start && job->start < identity->end;
    if (identity->origin == ORIGIN_SPOOL)
        return job->start <= identity->start && identity->start < job->end;
    return job->start < identity->end && identity->start < job->end;
}

/* Two attempts with one id never run at one time. A start that is not slurmctld's is when the job
 * first reached a node, which may be at any time during it; the end may be long after it. */
static bool is_same_attempt(const struct stored_job *job, const struct identity *identity)
{
    bool same_user =
        job->uid == identity->uid || job->uid == UNKNOWN_UID || identity->uid == UNKNOWN_UID;
    if (!same_user || (job->origin == ORIGIN_CONTROLLER && identity->origin == ORIGIN_CONTROLLER))
        return false;
    if (job->origin == ORIGIN_ACCOUNTING || identity->origin == ORIGIN_ACCOUNTING)
        return is_same_time(job, identity);
    /* A node whose prolog did not run takes any attempt for the first. */
    if (job->origin == ORIGIN_SPOOL && job->attempt < identity->attempt)
        return identity->start <= job->start && job->start < identity->end;
    if (identity->origin == ORIGIN_SPOOL && identity->attempt < job->attempt)
        return job->start <= identity->start && identity->start < job->end;
    return job->attempt == identity->attempt && job->start <= identity->end + CLOCK_SLACK_S &&
           identity->start <= job->end + CLOCK_SLACK_S;
}

static const struct stored_job *find_same(const GArray *attempts, const struct identity *identity)
{
    const struct stored_job *same = NULL;
    for (guint i = 0; i < attempts->len; i++) {
        const struct stored_job *job = &g_array_index(attempts, struct stored_job, i);
        if (job->start == identity->start)
            return job;
        if (is_same_attempt(job, identity) &&
            (!same || ABS(job->start - identity->start) < ABS(same->start - identity->start)))
            same = job;
    }
    return same;
}

/* An imported summary's revision is its owner's word, and counts for nothing against an upload. */
static int64_t revision_against(const struct stored_job *job, const struct entry *entry)
{
    return job->origin == ORIGIN_IMPORT && entry->identity.origin != ORIGIN_IMPORT ? 0
                                                                                   : job->revision;
}

static bool is_fuller(const struct entry *entry, const struct stored_job *job)
{
    bool had_summary = !job->reason;
    if (had_summary != (entry->profile.summary != NULL))
        return !had_summary;
    return entry->revision > revision_against(job, entry);
}

/* The figures depend on both the summary and the allocation, so they are worked out again. */
static int add_mixture(struct db *db, const struct stored_job *job, const struct identity *identity,
                       GBytes *summary, const char *reason, int64_t revision, struct error *err)
{
    struct profile profile;
    if (!summary)
        profile_without_summary(&profile, identity, reason);
    else if (profile_reread(&profile, identity, summary, err) < 0)
        return -1;
    int result = rows_replace(db, job, identity, &profile, revision, err);
    profile_clear(&profile);
    return result;
}

static int take_identity(struct db *db, const struct stored_job *job, const struct entry *entry,
                         struct error *err)
{
    g_auto(contents_t) stored = {0};
    if (rows_read_contents(db, job->row, &stored, err) < 0)
        return -1;
    return add_mixture(db, job, &entry->identity, stored.summary, job->reason,
                       revision_against(job, entry), err);
}

int jobs_take_summary(struct db *db, const struct stored_job *job, const struct entry *entry,
                      struct error *err)
{
    g_auto(contents_t) stored = {0};
    if (rows_read_contents(db, job->row, &stored, err) < 0)
        return -1;
    return add_mixture(db, job, &stored.identity, entry->profile.summary, entry->profile.reason,
                       entry->revision, err);
}

/* Of two summaries from as many parts, that of a node which had the whole job is the better: it had
 * the trace's files too. Returns 1 if the entry has such a one, and the job has not. */
static int wins_tie(struct db *db, const struct stored_job *job, const struct entry *entry,
                    struct error *err)
{
    struct part_set set;
    if (entry->parts || !entry->profile.summary || entry->revision != job->revision)
        return 0;
    if (part_set_read(db, job->row, &set, err) < 0)
        return -1;
    if (!set.revision || set.revision != job->revision)
        return 0;
    set.revision = 0;
    return part_set_write(db, &set, err) < 0 ? -1 : 1;
}

/* Above 0 if the entry's identity is surer than the job's. Without slurmctld, each node tells what
 * it has seen: it may have missed a requeue, know fewer CPUs, or have joined the job late. */
static int compare_identities(struct db *db, const struct identity *identity,
                              const struct stored_job *job, int *order, struct error *err)
{
    *order = COMPARE(identity->origin, job->origin);
    if (*order || job->origin != ORIGIN_SPOOL)
        return 0;
    g_auto(contents_t) stored = {0};
    if (rows_read_contents(db, job->row, &stored, err) < 0)
        return -1;
    *order = COMPARE(identity->attempt, job->attempt);
    *order = *order ? *order : COMPARE(identity->cpus, stored.identity.cpus);
    *order = *order ? *order : COMPARE(job->start, identity->start);
    return 0;
}

/* Whether sacct has told of only a piece of the job this time: some of its sizes or components, or
 * the hours within a period. */
static bool is_piece_of(const struct identity *told, const struct identity *known)
{
    return told->start > known->start || told->end < known->end || told->cpus < known->cpus ||
           (known->cpu_s && !told->cpu_s);
}

/* The accounting corrects any identity but slurmctld's own, and leaves the summary alone. */
static int take_accounting(struct db *db, const struct stored_job *job, struct entry *entry,
                           struct error *err)
{
    entry->outcome = OUTCOME_DUPLICATE;
    if (job->origin == ORIGIN_CONTROLLER)
        return 0;
    g_auto(contents_t) stored = {0};
    g_auto(contents_t) blend = {0};
    if (rows_read_contents(db, job->row, &stored, err) < 0)
        return -1;
    stored.identity.origin = job->origin;
    if (job->origin == ORIGIN_ACCOUNTING && is_piece_of(&entry->identity, &stored.identity))
        return 0;
    if (identity_blend(&blend.identity, &entry->identity, &stored.identity, err) < 0)
        return -1;
    if (json_equal(blend.identity.envelope, stored.identity.envelope))
        return 0;
    entry->has_corrected = true;
    return add_mixture(db, job, &blend.identity, stored.summary, job->reason,
                       revision_against(job, entry), err);
}

/* A job that the accounting has vouched for takes the entry's profile as any other does, and of a
 * less sure identity only what the accounting lacks. */
static int improve_accounted(struct db *db, const struct stored_job *job, struct entry *entry,
                             struct error *err)
{
    bool is_import = entry->identity.origin == ORIGIN_IMPORT;
    int fuller = g_strcmp0(job->reason, UNDELIVERED) == 0;
    if (!fuller && !is_import)
        fuller = is_fuller(entry, job) ? 1 : wins_tie(db, job, entry, err);
    if (fuller < 0)
        return -1;
    entry->outcome = fuller ? OUTCOME_STORED : OUTCOME_DUPLICATE;
    if (entry->identity.origin == ORIGIN_CONTROLLER)
        return fuller
                   ? rows_replace(db, job, &entry->identity, &entry->profile, entry->revision, err)
                   : take_identity(db, job, entry, err);
    if (!fuller)
        return 0;
    g_auto(contents_t) stored = {0};
    g_auto(contents_t) blend = {0};
    if (rows_read_contents(db, job->row, &stored, err) < 0 ||
        identity_blend(&blend.identity, &stored.identity, &entry->identity, err) < 0)
        return -1;
    return add_mixture(db, job, &blend.identity, entry->profile.summary, entry->profile.reason,
                       is_import ? 0 : entry->revision, err);
}

static int improve(struct db *db, const struct stored_job *job, struct entry *entry,
                   struct error *err)
{
    if (entry->identity.origin == ORIGIN_ACCOUNTING)
        return take_accounting(db, job, entry, err);
    if (job->origin == ORIGIN_ACCOUNTING)
        return improve_accounted(db, job, entry, err);
    int surer = 0;
    int fuller = 0;
    if (entry->identity.origin != ORIGIN_IMPORT || job->origin == ORIGIN_IMPORT)
        fuller = is_fuller(entry, job) ? 1 : wins_tie(db, job, entry, err);
    if (fuller < 0 || compare_identities(db, &entry->identity, job, &surer, err) < 0)
        return -1;
    if (!fuller) {
        entry->outcome = OUTCOME_DUPLICATE;
        return surer > 0 ? take_identity(db, job, entry, err) : 0;
    }
    if (surer < 0)
        return jobs_take_summary(db, job, entry, err);
    return rows_replace(db, job, &entry->identity, &entry->profile, entry->revision, err);
}

/* Only those of about that time, since scrontab may have run the job every minute for years. */
static GArray *find_attempts(struct db *db, const struct identity *identity, struct error *err)
{
    return rows_find(db, "find_attempts",
                     DB_VALUES(db_text(identity->id), db_text(identity->cluster),
                               db_integer(identity->start),
                               db_integer(identity->end + CLOCK_SLACK_S)),
                     err);
}

static int add_job(struct db *db, struct entry *entry, struct error *err)
{
    if (rows_add(db, 0, &entry->identity, &entry->profile, entry->revision, err) < 0)
        return -1;
    if (!entry->parts)
        return 0;
    g_autoptr(GArray) attempts = find_attempts(db, &entry->identity, err);
    return attempts ? parts_keep(db, find_same(attempts, &entry->identity)->row, entry, err) : -1;
}

static int put_entry(struct db *db, struct entry *entry, struct error *err)
{
    g_autoptr(GArray) attempts = find_attempts(db, &entry->identity, err);
    if (!attempts)
        return -1;
    const struct stored_job *same = find_same(attempts, &entry->identity);
    entry->outcome = OUTCOME_STORED;
    if (!same)
        return add_job(db, entry, err);
    if (improve(db, same, entry, err) < 0)
        return -1;
    return entry->parts ? parts_keep(db, same->row, entry, err) : 0;
}

/* Servers of different releases may share a database, so this hash must stay as it is. */
uint64_t jobs_lock(const char *id)
{
    uint32_t hash = 0;
    for (const char *next = id; *next; next++)
        hash = hash * 31 + (unsigned char)*next;
    return UINT64_C(1) << hash % DB_JOB_LOCKS;
}

static uint64_t locks_of_pending(const GPtrArray *entries)
{
    uint64_t locks = 0;
    for (guint i = 0; i < entries->len; i++) {
        const struct entry *entry = entries->pdata[i];
        locks |= entry->outcome == OUTCOME_PENDING ? jobs_lock(entry->identity.id) : 0;
    }
    return locks;
}

static int write_entries(struct store *store, GPtrArray *entries, uint64_t locks, struct error *err)
{
    g_auto(loan_t) loan = store_borrow(store, TO_WRITE, err);
    if (!loan.db || db_begin(loan.db, locks, err) < 0)
        return -1;
    int result = 0;
    for (guint i = 0; i < entries->len && result >= 0; i++) {
        struct entry *entry = entries->pdata[i];
        if (entry->outcome == OUTCOME_PENDING)
            result = put_entry(loan.db, entry, err);
    }
    return db_end(loan.db, result, err);
}

int jobs_put(struct store *store, GPtrArray *entries, struct error *err)
{
    static unsigned written;
    uint64_t locks = locks_of_pending(entries);
    if (!locks)
        return 0;
    bool was_stored = write_entries(store, entries, locks, err) >= 0;
    health_note_upload(store, was_stored);
    if (!was_stored)
        return -1;
    /* Senders take turns to settle, so that they cannot outrun the cells. */
    unsigned before = __atomic_fetch_add(&written, entries->len, __ATOMIC_RELAXED);
    if (before % LEDGER_BATCH + entries->len >= LEDGER_BATCH && ledger_settle(store, err) < 0)
        log_line("%s", err->text);
    return 0;
}

static int remove_old_jobs(struct db *db, int64_t before, struct error *err)
{
    g_autoptr(GArray) jobs =
        rows_find(db, "find_old_jobs", DB_VALUES(db_integer(before), db_integer(PRUNE_BATCH)), err);
    for (guint i = 0; jobs && i < jobs->len; i++) {
        if (rows_remove(db, &g_array_index(jobs, struct stored_job, i), err) < 0)
            return -1;
    }
    return !jobs || parts_remove_orphans(db, err) < 0 ? -1 : (int)jobs->len;
}

static int prune_batch(struct store *store, int64_t before, struct error *err)
{
    g_auto(loan_t) loan = store_borrow(store, TO_WRITE, err);
    if (!loan.db || db_begin(loan.db, DB_LOCK_ALL_JOBS, err) < 0)
        return -1;
    return db_end(loan.db, remove_old_jobs(loan.db, before, err), err);
}

int64_t jobs_prune(struct store *store, int64_t before, struct error *err)
{
    int64_t total = 0;
    for (int removed = PRUNE_BATCH; removed == PRUNE_BATCH; total += removed) {
        if ((removed = prune_batch(store, before, err)) < 0 || ledger_settle(store, err) < 0)
            return -1;
        g_usleep(REST_US);
    }
    return total;
}

/* A job that cannot be read keeps its figures, and must not hold up the others. */
static int recount_job(struct db *db, const struct stored_job *job, struct error *err)
{
    g_auto(contents_t) stored = {0};
    if (rows_read_contents(db, job->row, &stored, err) < 0)
        return -1;
    struct profile profile;
    stored.identity.origin = job->origin;
    if (!stored.summary || profile_reread(&profile, &stored.identity, stored.summary, err) < 0) {
        log_line("job %s of %s keeps its figures: its stored summary is damaged",
                 stored.identity.id, stored.identity.cluster);
        return 0;
    }
    int result = rows_replace(db, job, &stored.identity, &profile, job->revision, err);
    profile_clear(&profile);
    return result;
}

static int recount_batch(struct db *db, struct error *err)
{
    gint64 until_us = g_get_monotonic_time() + RECOUNT_BATCH_US;
    g_autoptr(GArray) jobs =
        rows_find(db, "find_jobs_to_recount", DB_VALUES(db_integer(RECOUNT_BATCH)), err);
    if (!jobs)
        return -1;
    if (jobs->len == 0)
        return db_run(db, "end_recount", DB_NO_VALUES, err);
    const struct stored_job *job = NULL;
    for (guint i = 0; i < jobs->len && (!job || g_get_monotonic_time() < until_us); i++) {
        job = &g_array_index(jobs, struct stored_job, i);
        if (!job->reason && recount_job(db, job, err) < 0)
            return -1;
    }
    return db_run(db, "advance_recount", DB_VALUES(db_integer(job->row - 1)), err);
}

static int write_recount_batch(struct store *store, struct error *err)
{
    g_auto(loan_t) loan = store_borrow(store, TO_WRITE, err);
    if (!loan.db || db_begin(loan.db, DB_LOCK_ALL_JOBS, err) < 0)
        return -1;
    return db_end(loan.db, recount_batch(loan.db, err), err);
}

int recount_some(struct store *store, struct error *err)
{
    int owed = store_peek(store, "peek_recount", err);
    if (owed <= 0)
        return owed;
    if (write_recount_batch(store, err) < 0 || ledger_settle(store, err) < 0)
        return fail(err, "cannot work out stored jobs' figures again: %s", err->text);
    if (store_peek(store, "peek_recount", err) == 0)
        log_line("the stored jobs' figures now follow this release's rules");
    g_usleep(REST_US);
    return 1;
}
