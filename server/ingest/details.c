/* A summary's functions, message sizes, libraries, findings and slow nodes, as lines of a tally. */
#include <math.h>
#include <string.h>

#include "common/hostlist.h"
#include "server/calendar.h"
#include "server/ingest/json.h"
#include "server/ingest/profile.h"

#define MAX_FUNCTIONS 48
#define MAX_LIBRARIES 16
#define MAX_FINDINGS 24
#define MAX_SLOW_NODES 4
#define MAX_LINES_READ 2000
#define LARGEST_SIZE_BIN (UINT64_C(1) << 32)

/* What one CPU can do in a second, with room to spare. */
#define MAX_CALLS_PER_SECOND 1e8
#define MAX_BYTES_PER_SECOND 1e11

struct reading {
    tally_t *tally;
    const struct identity *identity;
    double most[DETAIL_RECEIVED + 1]; /* of each figure, summed over a topic */
    int slow_nodes_seen;
};

static double *figures_of(const struct reading *reading, enum topic topic, const char *name)
{
    bool is_full = g_hash_table_size(reading->tally) >= MAX_LINES_READ && topic != TOPIC_SIZE;
    double *figures = tally_line(reading->tally, topic, is_full ? OTHER_NAME : name)->figures;
    figures[JOBS] = 1;
    return figures;
}

static void add_member(const struct reading *reading, double *figures, enum detail_figure figure,
                       const json_t *object, const char *key)
{
    figures[figure] += amount_at(object, key, reading->most[figure]);
}

static bool is_size_bin(const char *text)
{
    guint64 bytes = 0;
    return g_ascii_string_to_unsigned(text, 10, 0, LARGEST_SIZE_BIN, &bytes, NULL) &&
           !(bytes & (bytes - 1)) && (text[0] != '0' || !text[1]);
}

static void add_function(const struct reading *reading, const char *given_name, json_t *function)
{
    g_autofree char *name = bounded_name(given_name);
    double *figures = figures_of(reading, TOPIC_FUNCTION, name);
    figures[DETAIL_HOURS] +=
        amount_at(function, "time_s", reading->most[DETAIL_HOURS] * SECONDS_PER_HOUR) /
        SECONDS_PER_HOUR;
    add_member(reading, figures, DETAIL_COUNT, function, "calls");
    add_member(reading, figures, DETAIL_SENT, function, "bytes_sent");
    add_member(reading, figures, DETAIL_RECEIVED, function, "bytes_received");
    json_t *sizes = json_object_get(function, "sizes");
    const char *bin = NULL;
    json_t *messages = NULL;
    json_object_foreach (sizes, bin, messages) {
        if (is_size_bin(bin) && json_number_value(messages) > 0)
            add_member(reading, figures_of(reading, TOPIC_SIZE, bin), DETAIL_COUNT, sizes, bin);
    }
}

static void add_library(const struct reading *reading, const json_t *run, const char *kind,
                        const char *given_name)
{
    if (!given_name || !*given_name)
        return;
    g_autofree char *library = bounded_name(given_name);
    g_autofree char *name = g_strjoin(NAME_SEPARATOR, kind, library, NULL);
    add_member(reading, figures_of(reading, TOPIC_LIBRARY, name), DETAIL_HOURS, run,
               "allocated_cpu_hours");
}

static void add_libraries(const struct reading *reading, const json_t *run)
{
    add_library(reading, run, "mpi", text_at(json_object_get(run, "mpi"), "library"));
    for (const char *const *kind = (const char *const[]){"blas", "gpu", NULL}; *kind; kind++) {
        const json_t *names = json_object_get(json_object_get(run, "libraries"), *kind);
        for (size_t i = 0; i < json_array_size(names); i++)
            add_library(reading, run, *kind, json_string_value(json_array_get(names, i)));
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

/* Each run has its own findings, so one node may be named many times. */
static void add_slow_node(struct reading *reading, const json_t *finding)
{
    const struct identity *identity = reading->identity;
    const char *given_node = text_at(finding, "node");
    if (!identity->node_list || !*given_node)
        return;
    g_autofree char *node = bounded_name(given_node);
    g_autofree char *name =
        g_strjoin(NAME_SEPARATOR, identity->cluster, node, identity->user, NULL);
    if (tally_has_line(reading->tally, TOPIC_SLOW_NODE, name) ||
        (reading->slow_nodes_seen++ < MAX_SLOW_NODES &&
         is_in_list(given_node, identity->node_list)))
        add_member(reading, figures_of(reading, TOPIC_SLOW_NODE, name), DETAIL_HOURS, finding,
                   "cpu_hours_at_stake");
}

static void add_finding(struct reading *reading, const json_t *finding)
{
    if (!*text_at(finding, "id"))
        return;
    /* A job's findings are kept as one list with spaces. */
    g_autofree char *id = g_strdelimit(bounded_name(text_at(finding, "id")), " ", '-');
    add_member(reading, figures_of(reading, TOPIC_FINDING, id), DETAIL_HOURS, finding,
               "cpu_hours_at_stake");
    if (strcmp(id, "slow-node") == 0)
        add_slow_node(reading, finding);
}

static void add_run(struct reading *reading, const json_t *run)
{
    const json_t *findings = json_object_get(run, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        add_finding(reading, json_array_get(findings, i));
    add_libraries(reading, run);
    json_t *functions = json_object_get(json_object_get(run, "mpi"), "functions");
    const char *name = NULL;
    json_t *function = NULL;
    json_object_foreach (functions, name, function)
        add_function(reading, name, function);
}

/* Scales the lines of a topic whose sum is more than the job could have had. */
static void bound_sums(const struct reading *reading, enum topic topic)
{
    g_autoptr(GPtrArray) lines = tally_lines(reading->tally, topic);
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
    g_autoptr(GPtrArray) lines = tally_lines(reading->tally, TOPIC_LIBRARY);
    for (guint i = 0; i < lines->len; i++) {
        double *hours = &((struct line *)lines->pdata[i])->figures[DETAIL_HOURS];
        *hours = fmin(*hours, reading->most[DETAIL_HOURS]);
    }
}

void profile_set_details(struct profile *profile, const struct identity *identity,
                         const json_t *runs)
{
    /* Slurm's times are whole seconds, so a job with calls may seem to have taken none. */
    double cpu_s = (double)identity->cpus * (double)MAX(identity->end - identity->start, 1);
    struct reading reading = {
        .tally = profile->details,
        .identity = identity,
        .most = {[DETAIL_HOURS] = fmax(profile->allocated_hours, 0),
                 [DETAIL_COUNT] = cpu_s * MAX_CALLS_PER_SECOND,
                 [DETAIL_SENT] = cpu_s * MAX_BYTES_PER_SECOND,
                 [DETAIL_RECEIVED] = cpu_s * MAX_BYTES_PER_SECOND},
    };
    for (size_t i = 0; i < json_array_size(runs); i++)
        add_run(&reading, json_array_get(runs, i));
    tally_keep_costliest(reading.tally, TOPIC_FUNCTION, MAX_FUNCTIONS);
    tally_keep_costliest(reading.tally, TOPIC_LIBRARY, MAX_LIBRARIES);
    tally_keep_costliest(reading.tally, TOPIC_FINDING, MAX_FINDINGS);
    bound_sums(&reading, TOPIC_FUNCTION);
    bound_sums(&reading, TOPIC_SIZE);
    bound_sums(&reading, TOPIC_FINDING);
    bound_sums(&reading, TOPIC_SLOW_NODE);
    bound_libraries(&reading);
}
