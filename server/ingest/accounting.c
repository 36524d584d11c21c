/* Slurm's records of allocations, put together as the attempts of jobs. */
#include <string.h>

#include "common/common.h"
#include "formats/envelope.h"
#include "server/ingest/sacct.h"

/* Takes the next into the last, and says whether it did. Both are of one job's id. */
typedef bool joiner(struct allocation *last, struct allocation *next);

static int compare_jobs(const struct allocation *one, const struct allocation *other)
{
    int order = g_strcmp0(one->cluster, other->cluster);
    return order ? order : COMPARE(one->id, other->id);
}

static int by_start(const void *first, const void *second)
{
    const struct allocation *one = first;
    const struct allocation *other = second;
    int order = compare_jobs(one, other);
    order = order ? order : COMPARE(one->start, other->start);
    order = order ? order : COMPARE(one->component, other->component);
    return order ? order : COMPARE(one->end, other->end);
}

static int by_component(const void *first, const void *second)
{
    const struct allocation *one = first;
    const struct allocation *other = second;
    int order = compare_jobs(one, other);
    order = order ? order : COMPARE(one->component, other->component);
    return order ? order : by_start(one, other);
}

static int64_t cpu_s_of(const struct allocation *job)
{
    return job->cpu_s ? job->cpu_s : job->cpus * MAX(job->end - job->start - job->suspended_s, 0);
}

static bool is_in_state(const struct allocation *job, const char *state)
{
    return g_str_equal(job->state, state);
}

/* The files of two days both have a job that ran in both. */
static bool drop_copy(struct allocation *last, struct allocation *next)
{
    return last->component == next->component && last->start == next->start &&
           last->end == next->end && last->cpus == next->cpus && is_in_state(last, next->state);
}

/* Some releases of Slurm give the record after a resize the job's first start. */
static bool join_sizes(struct allocation *last, struct allocation *next)
{
    if (last->component != next->component || !is_in_state(last, "RESIZING") ||
        next->start > last->end + CLOCK_SLACK_S)
        return false;
    struct allocation whole = *next;
    next->start = last->end;
    whole.cpu_s = cpu_s_of(last) + cpu_s_of(next);
    whole.start = last->start;
    whole.suspended_s += last->suspended_s;
    *last = whole;
    return true;
}

static bool join_components(struct allocation *last, struct allocation *next)
{
    if (last->component == next->component ||
        (next->start >= last->end && next->start != last->start))
        return false;
    struct allocation whole = last->component < next->component ? *last : *next;
    whole.cpu_s = cpu_s_of(last) + cpu_s_of(next);
    whole.cpus = last->cpus + next->cpus;
    whole.start = last->start;
    whole.end = MAX(last->end, next->end);
    /* Components may share nodes. */
    whole.nodes = 0;
    whole.node_list = NULL;
    *last = whole;
    return true;
}

/* For a sacct without the column Restarts. It joins nothing. */
static bool count_attempt(struct allocation *last, struct allocation *next)
{
    bool may_restart = is_in_state(last, "REQUEUED") || is_in_state(last, "NODE_FAIL") ||
                       is_in_state(last, "PREEMPTED");
    if (may_restart && !next->attempt && g_strcmp0(last->user, next->user) == 0)
        next->attempt = last->attempt + 1;
    return false;
}

static void join_neighbours(GArray *allocations, joiner *join)
{
    struct allocation *all = (struct allocation *)allocations->data;
    guint kept = 0;
    for (guint i = 0; i < allocations->len; i++) {
        if (!kept || compare_jobs(&all[kept - 1], &all[i]) != 0 || !join(&all[kept - 1], &all[i]))
            all[kept++] = all[i];
    }
    g_array_set_size(allocations, kept);
}

/* A job whose last record is that of a resize is still running. */
static void drop_unended(struct accounting *accounting)
{
    struct allocation *all = (struct allocation *)accounting->allocations->data;
    guint kept = 0;
    for (guint i = 0; i < accounting->allocations->len; i++) {
        if (!is_in_state(&all[i], "RESIZING"))
            all[kept++] = all[i];
    }
    g_array_set_size(accounting->allocations, kept);
}

void accounting_join(struct accounting *accounting)
{
    GArray *allocations = accounting->allocations;
    g_array_sort(allocations, by_component);
    join_neighbours(allocations, drop_copy);
    join_neighbours(allocations, join_sizes);
    drop_unended(accounting);
    g_array_sort(allocations, by_start);
    join_neighbours(allocations, join_components);
    join_neighbours(allocations, count_attempt);
}

static json_t *text_or_null(const char *text)
{
    return text ? summary_text(text) : json_null();
}

static json_t *count_or_null(int64_t count)
{
    return count ? json_integer(count) : json_null();
}

static json_t *job_members(const struct allocation *job)
{
    return json_pack("{s:o, s:o, s:o, s:I, s:o, s:o, s:o, s:o, s:o, s:s, s:o, s:o, s:o}", "cluster",
                     text_or_null(job->cluster), "id", json_sprintf("%lld", (long long)job->id),
                     "array_id", text_or_null(job->array_id), "attempt", (json_int_t)job->attempt,
                     "uid", job->uid == UNKNOWN_UID ? json_null() : json_integer(job->uid), "user",
                     text_or_null(job->user), "name", text_or_null(job->name), "account",
                     text_or_null(job->account), "partition", text_or_null(job->partition), "state",
                     job->state, "start", summary_time((uint64_t)job->start), "end",
                     summary_time((uint64_t)job->end), "time_limit_s",
                     count_or_null(job->time_limit_s));
}

int allocation_add_entry(GPtrArray *entries, const struct allocation *job, struct error *err)
{
    g_autoptr(json_t) envelope = json_pack(
        "{s:i, s:o, s:{s:o, s:o, s:I, s:o, s:o}, s:b, s:i, s:s, s:i}", "format", ENVELOPE_FORMAT,
        "job", job_members(job), "allocation", "nodes", text_or_null(job->node_list), "node_count",
        count_or_null(job->nodes), "cpus", (json_int_t)job->cpus, "suspended_s",
        count_or_null(job->suspended_s), "cpu_s", count_or_null(job->cpu_s), "from_accounting",
        true, "revision", 0, "reason", UNDELIVERED, "summary_bytes", 0);
    g_autofree char *line = json_dumps(envelope, JSON_COMPACT);
    if (entries_split(entries, line, strlen(line), NULL, err) < 0)
        return -1;
    const struct entry *entry = entries->pdata[entries->len - 1];
    if (!entry->remark)
        return 0;
    fail(err, "%s", entry->remark);
    g_ptr_array_remove_index(entries, entries->len - 1);
    return -1;
}
