#include "aggregator/all_runs.h"

#include "aggregator/topics/topic.h"

/* Of a table. That is more MPI functions than any program uses. */
#define MAX_ROWS 100

/* While runs are added. Only a summary that someone has made up has so many names. */
#define MAX_ROWS_READ 2000

const char *const all_runs_library_kinds[] = {"mpi", "blas", "gpu", "python", NULL};

static const char *const function_figures[] = {"calls", "time_s", "bytes_sent", "bytes_received"};

json_t *all_runs_new(void)
{
    return json_pack("{s:i, s:{}, s:{}, s:{s:{}, s:{}, s:{}, s:{}}, s:{}, s:{}}", "last_attempt", 0,
                     "functions", "sizes", "libraries", "mpi", "blas", "gpu", "python", "findings",
                     "slow_nodes");
}

/* Counts stay whole numbers, since a double would round them from 2^53 on. */
static void add_number(json_t *sums, const char *key, const json_t *more)
{
    const json_t *sum = json_object_get(sums, key);
    json_int_t whole = 0;
    if (!json_is_real(sum) && !json_is_real(more) &&
        !__builtin_add_overflow(json_integer_value(sum), MAX(json_integer_value(more), 0), &whole))
        json_object_set_new(sums, key, json_integer(whole));
    else
        json_object_set_new(sums, key,
                            json_real(json_number_value(sum) +
                                      CLAMP(json_number_value(more), 0, (double)INT64_MAX)));
}

/* A row is a number, or an object with a function's figures. */
static void add_row(json_t *table, const char *name, const json_t *row)
{
    if (json_object_size(table) >= MAX_ROWS_READ && !json_object_get(table, name))
        name = OTHER_NAME;
    if (!json_is_object(row)) {
        add_number(table, name, row);
        return;
    }
    if (!json_object_get(table, name))
        json_object_set_new(table, name, json_object());
    for (size_t i = 0; i < G_N_ELEMENTS(function_figures); i++)
        add_number(json_object_get(table, name), function_figures[i],
                   json_object_get(row, function_figures[i]));
}

static void add_if_named(json_t *table, const json_t *name, const json_t *hours)
{
    if (json_string_length(name))
        add_row(table, json_string_value(name), json_is_number(hours) ? hours : NULL);
}

static void add_functions(json_t *all_runs, json_t *functions)
{
    const char *name = NULL;
    json_t *function = NULL;
    json_object_foreach (functions, name, function) {
        const char *bin = NULL;
        json_t *messages = NULL;
        if (json_is_object(function))
            add_row(json_object_get(all_runs, "functions"), name, function);
        json_object_foreach (json_object_get(function, "sizes"), bin, messages) {
            if (json_is_number(messages))
                add_row(json_object_get(all_runs, "sizes"), bin, messages);
        }
    }
}

/* MPI goes by the name and version that it gives itself, and the others by their files. */
static void add_libraries(const json_t *libraries, const json_t *run)
{
    const json_t *hours = json_object_get(run, "allocated_cpu_hours");
    add_if_named(json_object_get(libraries, "mpi"),
                 json_object_get(json_object_get(run, "mpi"), "library"), hours);
    for (const char *const *kind = all_runs_library_kinds + 1; *kind; kind++) {
        const json_t *names = json_object_get(json_object_get(run, "libraries"), *kind);
        for (size_t i = 0; i < json_array_size(names); i++)
            add_if_named(json_object_get(libraries, *kind), json_array_get(names, i), hours);
    }
}

static void add_finding(json_t *all_runs, const json_t *finding)
{
    const json_t *hours = json_object_get(finding, "cpu_hours_at_stake");
    add_if_named(json_object_get(all_runs, "findings"), json_object_get(finding, "id"), hours);
    if (g_str_equal(text_at(finding, "id"), "slow-node"))
        add_if_named(json_object_get(all_runs, "slow_nodes"), json_object_get(finding, "node"),
                     hours);
}

void all_runs_add(json_t *all_runs, const json_t *run)
{
    json_integer_set(json_object_get(all_runs, "last_attempt"),
                     MAX(integer_at(all_runs, "last_attempt"), integer_at(run, "attempt")));
    add_functions(all_runs, json_object_get(json_object_get(run, "mpi"), "functions"));
    add_libraries(json_object_get(all_runs, "libraries"), run);
    const json_t *findings = json_object_get(run, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        add_finding(all_runs, json_array_get(findings, i));
}

static double cost_of(const json_t *row)
{
    return json_is_object(row) ? figure_at(row, "time_s") : json_number_value(row);
}

static int costliest_first(const void *first, const void *second, void *table)
{
    return COMPARE(cost_of(json_object_get(table, *(const char *const *)second)),
                   cost_of(json_object_get(table, *(const char *const *)first)));
}

static void keep_costliest(json_t *owner, const char *key, guint most)
{
    json_t *table = json_object_get(owner, key);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (void *next = json_object_iter(table); next; next = json_object_iter_next(table, next))
        g_ptr_array_add(names, (void *)json_object_iter_key(next));
    g_ptr_array_sort_with_data(names, costliest_first, table);
    json_t *kept = json_object();
    for (guint i = 0; i < names->len; i++)
        add_row(kept, i < most ? names->pdata[i] : OTHER_NAME,
                json_object_get(table, names->pdata[i]));
    json_object_set_new(owner, key, kept);
}

static void keep_rows(json_t *all_runs, guint most)
{
    keep_costliest(all_runs, "functions", most);
    keep_costliest(all_runs, "findings", most);
    keep_costliest(all_runs, "slow_nodes", most);
    for (const char *const *kind = all_runs_library_kinds; *kind; kind++)
        keep_costliest(json_object_get(all_runs, "libraries"), *kind, most);
}

void all_runs_finish(json_t *all_runs)
{
    keep_rows(all_runs, MAX_ROWS);
    for (guint most = MAX_ROWS / 2; most && stored_bytes(all_runs) > ALL_RUNS_MAX_BYTES; most /= 2)
        keep_rows(all_runs, most);
}

json_t *all_runs_of(const json_t *summary)
{
    json_t *all_runs = json_object_get(summary, "all_runs");
    if (json_is_object(all_runs))
        return json_incref(all_runs);
    all_runs = all_runs_new();
    const json_t *runs = json_object_get(summary, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++)
        all_runs_add(all_runs, json_array_get(runs, i));
    keep_rows(all_runs, MAX_ROWS);
    return all_runs;
}
