#include "aggregator/fit.h"

#include <stdlib.h>

#include "aggregator/io.h"

/* Twice what any program uses. With these limits the largest run takes three
 * quarters of the file, without its details. */
#define MAX_FUNCTIONS 200
#define MAX_ENTRIES 100
#define SITES_WITH_STACK 15
#define MAX_FRAMES 8
#define MAX_HOTSPOTS 50
#define MAX_HOT_LINES 20

/* How much further in the lines of a run are than they would be alone. */
#define RUN_INDENT 2

void note_cut(json_t *cut, const char *what, const char *run_id, size_t kept, size_t total)
{
    if (cut && kept < total)
        json_array_append_new(cut, json_pack("{s:s, s:s?, s:I, s:I}", "what", what, "run", run_id,
                                             "kept", (json_int_t)kept, "total", (json_int_t)total));
}

size_t stored_bytes(const json_t *value)
{
    char *text = json_dumps(value, SUMMARY_LAYOUT);
    size_t bytes = 0;
    for (const char *next = text; next && *next; next++)
        bytes += *next == '\n' ? 1 + RUN_INDENT : 1;
    free(text);
    return bytes;
}

static size_t extreme(const json_t *nodes, const char *key, double sign)
{
    size_t found = 0;
    for (size_t i = 1; i < json_array_size(nodes); i++) {
        if (sign * number_at(json_array_get(nodes, i), key) >
            sign * number_at(json_array_get(nodes, found), key))
            found = i;
    }
    return found;
}

/* Keeps the extremes, then up to half for nodes that were not used, and then the first. */
void fit_nodes(json_t *owner, size_t most, const char *run_id, json_t *cut)
{
    const json_t *nodes = json_object_get(owner, "per_node");
    size_t total = json_array_size(nodes);
    if (total <= most)
        return;
    g_autofree gboolean *kept = g_new0(gboolean, total);
    kept[extreme(nodes, "peak_memory_bytes", 1)] = TRUE;
    kept[extreme(nodes, "cpu_time_s", 1)] = TRUE;
    kept[extreme(nodes, "cpu_time_s", -1)] = TRUE;
    size_t count = 0;
    for (size_t i = 0, unused = 0; i < total; i++) {
        if (!g_str_equal(text_at(json_array_get(nodes, i), "state"), "used") && unused++ < most / 2)
            kept[i] = TRUE;
        count += kept[i] ? 1 : 0;
    }
    json_t *chosen = json_array();
    for (size_t i = 0; i < total; i++) {
        if (kept[i] || count++ < most)
            json_array_append(chosen, json_array_get(nodes, i));
    }
    note_cut(cut, "per_node", run_id, most, total);
    json_object_set_new(owner, "per_node", chosen);
}

/* The functions are in the order of their time. */
static void fit_functions(json_t *functions, const char *run_id, json_t *cut)
{
    size_t total = json_object_size(functions);
    size_t place = 0;
    const char *name = NULL;
    json_t *function = NULL;
    void *next = NULL;
    json_object_foreach_safe(functions, next, name, function)
    {
        if (place++ >= MAX_FUNCTIONS)
            json_object_del(functions, name);
    }
    note_cut(cut, "functions", run_id, json_object_size(functions), total);
}

static size_t fit_details(json_t *run, size_t room_bytes, json_t *cut)
{
    json_t *mpi = json_object_get(run, "mpi");
    json_t *collectives = json_object_get(run, "collectives");
    json_t *patterns = json_object_get(json_object_get(collectives, "counts"), "patterns");
    const struct {
        json_t *owner;
        const char *key;
    } details[] = {{json_object_get(run, "sampling"), "flame"},
                   {json_array_get(patterns, 3), "matrix"},
                   {json_array_get(patterns, 2), "matrix"},
                   {json_array_get(patterns, 1), "matrix"},
                   {json_array_get(patterns, 0), "matrix"},
                   {json_object_get(mpi, "pairs"), "matrix"},
                   {run, "timeline"},
                   {mpi, "rank_bins"},
                   {collectives, "counts"},
                   {collectives, "timings"},
                   {run, "trace"}};
    size_t bytes = stored_bytes(run);
    for (size_t i = 0; i < G_N_ELEMENTS(details) && bytes > room_bytes; i++) {
        if (!json_is_object(json_object_get(details[i].owner, details[i].key)))
            continue;
        json_object_set_new(details[i].owner, details[i].key, json_null());
        note_cut(cut, details[i].key, text_at(run, "id"), 0, 1);
        bytes = stored_bytes(run);
    }
    return bytes;
}

static void fit_list(json_t *owner, const char *key, size_t most, const char *run_id, json_t *cut)
{
    json_t *list = json_object_get(owner, key);
    note_cut(cut, key, run_id, most, json_array_size(list));
    while (json_array_size(list) > most)
        json_array_remove(list, json_array_size(list) - 1);
}

/* One entry of `cut` stands for all the stacks, and counts their frames. */
static void fit_stacks(const json_t *sites, const char *run_id, json_t *cut)
{
    size_t kept = 0;
    size_t total = 0;
    for (size_t i = 0; i < json_array_size(sites); i++) {
        const json_t *stack = json_object_get(json_array_get(sites, i), "stack");
        total += json_array_size(stack);
        fit_list(json_array_get(sites, i), "stack", i < SITES_WITH_STACK ? MAX_FRAMES : 0, NULL,
                 NULL);
        kept += json_array_size(stack);
    }
    note_cut(cut, "stack", run_id, kept, total);
}

size_t fit_run(json_t *run, size_t room_bytes, json_t *cut)
{
    static const char *const lists[] = {"steps", "last_calls", "missing", "gpus", "call_sites"};
    const char *id = text_at(run, "id");
    fit_nodes(run, MAX_NODES_OF_RUN, id, cut);
    fit_functions(json_object_get(json_object_get(run, "mpi"), "functions"), id, cut);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        fit_list(run, lists[i], MAX_ENTRIES, id, cut);
    fit_list(run, "hotspots", MAX_HOTSPOTS, id, cut);
    fit_list(json_object_get(run, "sampling"), "lines", MAX_HOT_LINES, id, cut);
    fit_stacks(json_object_get(run, "call_sites"), id, cut);
    fit_io(run, cut);
    return fit_details(run, room_bytes, cut);
}
