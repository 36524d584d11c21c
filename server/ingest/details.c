/* A summary's sums over all its runs, as lines of sums: functions, message sizes, libraries,
 * findings and slow nodes. */
#include <math.h>
#include <string.h>

#include "aggregator/all_runs.h"
#include "common/hostlist.h"
#include "server/ingest/identity.h"
#include "server/ingest/profile.h"
#include "server/server.h"

#define MAX_FUNCTIONS 48
#define MAX_LIBRARIES 128
#define MAX_FINDINGS 24
#define MAX_SLOW_NODES 4
#define MAX_LINES_READ 2000
#define LARGEST_SIZE_BIN (UINT64_C(1) << 32)

/* What one CPU can do in a second, with room to spare. */
#define MAX_CALLS_PER_SECOND 1e8
#define MAX_BYTES_PER_SECOND 1e11

struct reading {
    sums_t *sums;
    const struct identity *identity;
    double most[DETAIL_RECEIVED + 1]; /* of each figure, summed over a dimension */
};

static double *figures_of(const struct reading *reading, enum dimension dimension, const char *name)
{
    bool is_full =
        g_hash_table_size(reading->sums) >= MAX_LINES_READ && dimension != DIMENSION_SIZE;
    double *figures = sums_line(reading->sums, dimension, is_full ? OTHER_NAME : name)->figures;
    figures[JOBS] = 1;
    return figures;
}

static void add_member(const struct reading *reading, double *figures, enum detail_figure figure,
                       const json_t *object, const char *key)
{
    figures[figure] += or_zero(bounded_at(object, key, reading->most[figure]));
}

static bool is_size_bin(const char *text)
{
    guint64 bytes = 0;
    return g_ascii_string_to_unsigned(text, 10, 0, LARGEST_SIZE_BIN, &bytes, NULL) &&
           !(bytes & (bytes - 1)) && (text[0] != '0' || !text[1]);
}

static void add_functions(const struct reading *reading, json_t *functions)
{
    const char *given_name = NULL;
    json_t *function = NULL;
    json_object_foreach (functions, given_name, function) {
        g_autofree char *name = bounded_name(given_name);
        double *figures = figures_of(reading, DIMENSION_FUNCTION, name);
        figures[DETAIL_HOURS] +=
            or_zero(
                bounded_at(function, "time_s", reading->most[DETAIL_HOURS] * SECONDS_PER_HOUR)) /
            SECONDS_PER_HOUR;
        add_member(reading, figures, DETAIL_COUNT, function, "calls");
        add_member(reading, figures, DETAIL_SENT, function, "bytes_sent");
        add_member(reading, figures, DETAIL_RECEIVED, function, "bytes_received");
    }
}

static void add_sizes(const struct reading *reading, json_t *sizes)
{
    const char *bin = NULL;
    json_t *messages = NULL;
    json_object_foreach (sizes, bin, messages) {
        if (is_size_bin(bin) && json_number_value(messages) > 0)
            add_member(reading, figures_of(reading, DIMENSION_SIZE, bin), DETAIL_COUNT, sizes, bin);
    }
}

static void add_libraries(const struct reading *reading, const json_t *libraries, const char *kind)
{
    json_t *table = json_object_get(libraries, kind);
    const char *given_name = NULL;
    json_t *hours = NULL;
    json_object_foreach (table, given_name, hours) {
        g_autofree char *library = bounded_name(given_name);
        g_autofree char *name = g_strjoin(NAME_SEPARATOR, kind, library, NULL);
        if (*library)
            add_member(reading, figures_of(reading, DIMENSION_LIBRARY, name), DETAIL_HOURS, table,
                       given_name);
    }
}

static bool look_for_node(void *wanted, const char *name)
{
    const char **node = wanted;
    if (strcmp(*node, name) == 0)
        *node = NULL;
    return *node;
}

static bool is_in_list(const char *node, const char *list)
{
    hostlist_walk(list, look_for_node, &node);
    return !node;
}

/* The costliest come first. */
static void add_slow_nodes(const struct reading *reading, json_t *nodes)
{
    const struct identity *identity = reading->identity;
    int seen = 0;
    const char *given_node = NULL;
    json_t *hours = NULL;
    json_object_foreach (nodes, given_node, hours) {
        if (!identity->node_list || seen++ == MAX_SLOW_NODES)
            return;
        g_autofree char *node = bounded_name(given_node);
        g_autofree char *name =
            g_strjoin(NAME_SEPARATOR, identity->cluster, node, identity->user, NULL);
        if (is_in_list(given_node, identity->node_list))
            add_member(reading, figures_of(reading, DIMENSION_SLOW_NODE, name), DETAIL_HOURS, nodes,
                       given_node);
    }
}

static void add_findings(const struct reading *reading, json_t *findings)
{
    const char *given_id = NULL;
    json_t *hours = NULL;
    json_object_foreach (findings, given_id, hours) {
        /* A job's findings are kept as one list with spaces. */
        g_autofree char *id = g_strdelimit(bounded_name(given_id), " ", '-');
        if (*id)
            add_member(reading, figures_of(reading, DIMENSION_FINDING, id), DETAIL_HOURS, findings,
                       given_id);
    }
}

/* Scales the lines of a dimension whose sum is more than the job could have had. */
static void bound_sums(const struct reading *reading, enum dimension dimension)
{
    g_autoptr(GPtrArray) lines = sums_lines(reading->sums, dimension);
    for (int figure = DETAIL_HOURS; figure <= DETAIL_RECEIVED; figure++) {
        double sum = 0;
        for (guint i = 0; i < lines->len; i++)
            sum += ((struct line *)lines->pdata[i])->figures[figure];
        for (guint i = 0; sum > reading->most[figure] && i < lines->len; i++)
            ((struct line *)lines->pdata[i])->figures[figure] *= reading->most[figure] / sum;
    }
}

/* A job uses several libraries at once, so each may have all of its hours. */
static void bound_libraries(const struct reading *reading)
{
    g_autoptr(GPtrArray) lines = sums_lines(reading->sums, DIMENSION_LIBRARY);
    for (guint i = 0; i < lines->len; i++) {
        double *hours = &((struct line *)lines->pdata[i])->figures[DETAIL_HOURS];
        *hours = fmin(*hours, reading->most[DETAIL_HOURS]);
    }
}

void profile_set_details(struct profile *profile, const struct identity *identity,
                         const json_t *summary)
{
    /* Slurm's times are whole seconds, so a job with calls may seem to have taken none. */
    double cpu_s = fmax(identity_cpu_s(identity), (double)identity->cpus);
    struct reading reading = {
        .sums = profile->details,
        .identity = identity,
        .most = {[DETAIL_HOURS] = fmax(profile->allocated_hours, 0),
                 [DETAIL_COUNT] = cpu_s * MAX_CALLS_PER_SECOND,
                 [DETAIL_SENT] = cpu_s * MAX_BYTES_PER_SECOND,
                 [DETAIL_RECEIVED] = cpu_s * MAX_BYTES_PER_SECOND},
    };
    g_autoptr(json_t) sums = all_runs_of(summary);
    add_findings(&reading, json_object_get(sums, "findings"));
    add_slow_nodes(&reading, json_object_get(sums, "slow_nodes"));
    for (const char *const *kind = all_runs_library_kinds; *kind; kind++)
        add_libraries(&reading, json_object_get(sums, "libraries"), *kind);
    add_functions(&reading, json_object_get(sums, "functions"));
    add_sizes(&reading, json_object_get(sums, "sizes"));
    sums_keep_costliest(reading.sums, DIMENSION_FUNCTION, MAX_FUNCTIONS);
    sums_keep_costliest(reading.sums, DIMENSION_LIBRARY, MAX_LIBRARIES);
    sums_keep_costliest(reading.sums, DIMENSION_FINDING, MAX_FINDINGS);
    bound_sums(&reading, DIMENSION_FUNCTION);
    bound_sums(&reading, DIMENSION_SIZE);
    bound_sums(&reading, DIMENSION_FINDING);
    bound_sums(&reading, DIMENSION_SLOW_NODE);
    bound_libraries(&reading);
}
