/* Where the time went in each of two runs: by part, function, call site and hot spot. */
#include "formats/budget.h"
#include "reports/diff/members.h"

/* Sampled polls and rounding make the two sums differ a little in any run. */
#define OVERLAP_SHARE 0.01

/* What is left of the span for the calls, over what they took. */
static double scale_of_calls(const json_t *run)
{
    struct rank_times ranks = rank_times_read(run);
    double calls_s = 0;
    const char *name = NULL;
    json_t *function = NULL;
    json_object_foreach (member_at(run, "mpi.functions"), name, function)
        calls_s += is_setup(function) ? 0 : or_zero(figure_at(function, "time_s"));
    bool overlap = calls_s - ranks.calls_s > OVERLAP_SHARE * ranks.span_s * ranks.count;
    return overlap ? ranks.calls_s / calls_s : 1;
}

bool has_overlapping_calls(const json_t *run)
{
    return scale_of_calls(run) < 1;
}

static void add_to_part(json_t *parts, const char *kind, const char *function, int side,
                        double seconds)
{
    const char *key = function ? function : kind;
    if (!json_object_get(parts, key))
        json_object_set_new(parts, key,
                            json_pack("{s:s, s:s?, s:o}", "part", kind, "function", function,
                                      "time_s", both(0, 0)));
    json_t *time = json_object_get(json_object_get(parts, key), "time_s");
    json_object_set_new(time, side_keys[side],
                        figure(or_zero(figure_at(time, side_keys[side])) + seconds));
}

/* Returns false if the run's time cannot be split. */
static bool add_parts(json_t *parts, const json_t *run, int side)
{
    struct rank_times ranks = rank_times_read(run);
    double rest_s = figure_at(run, "elapsed_s") -
                    (ranks.useful_s + ranks.early_s + ranks.start_s) / ranks.count;
    if (!isfinite(rest_s + ranks.span_s))
        return false;
    add_to_part(parts, "compute", NULL, side, ranks.useful_s / ranks.count);
    add_to_part(parts, "finalize-wait", NULL, side, ranks.early_s / ranks.count);
    add_to_part(parts, "start-up", NULL, side, ranks.start_s / ranks.count);
    double scale = scale_of_calls(run) / ranks.count;
    const char *name = NULL;
    json_t *function = NULL;
    json_object_foreach (member_at(run, "mpi.functions"), name, function) {
        if (is_setup(function))
            continue;
        double seconds = scale * or_zero(figure_at(function, "time_s"));
        add_to_part(parts, "mpi", name, side, seconds);
        rest_s -= seconds;
    }
    add_to_part(parts, "rest", NULL, side, rest_s);
    return true;
}

static json_t *sorted_values(json_t *rows, const char *member)
{
    g_autoptr(json_t) values = json_array();
    const char *key = NULL;
    json_t *row = NULL;
    json_object_foreach (rows, key, row)
        json_array_append(values, row);
    return by_change(values, member);
}

/* A function that one summary had no room for is not known there, and counts to the rest in both.
 */
static void fold_unknown_functions(json_t *parts, const struct side sides[2])
{
    const char *name = NULL;
    json_t *part = NULL;
    void *next = NULL;
    json_object_foreach_safe(parts, next, name, part)
    {
        bool is_known = true;
        for (int side = A; side <= B && g_str_equal(text_at(part, "part"), "mpi"); side++)
            is_known &= !is_cut(&sides[side], "functions") ||
                        json_object_get(member_at(sides[side].run, "mpi.functions"), name);
        if (is_known)
            continue;
        add_to_part(parts, "rest", NULL, A, figure_at(part, "time_s.a"));
        add_to_part(parts, "rest", NULL, B, figure_at(part, "time_s.b"));
        json_object_del(parts, name);
    }
}

json_t *diff_breakdown(const struct side sides[2])
{
    g_autoptr(json_t) parts = json_object();
    for (int side = A; side <= B; side++) {
        if (!add_parts(parts, sides[side].run, side))
            return json_null();
    }
    fold_unknown_functions(parts, sides);
    return sorted_values(parts, "time_s");
}

static const char *const call_figures[] = {"calls", "time_s", "bytes_sent", "bytes_received"};

/* What a whole list lacks was not called. What a shortened one lacks is not known. */
static json_t *new_row(json_t *row, const struct side sides[2], const char *list)
{
    double absent[2];
    for (int side = A; side <= B; side++)
        absent[side] = is_cut(&sides[side], list) || isnan(rank_count(sides[side].run)) ? NAN : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(call_figures); i++)
        json_object_set_new(row, call_figures[i], both(absent[A], absent[B]));
    json_object_set_new(row, "time_per_rank_s", both(absent[A], absent[B]));
    return row;
}

static void add_calls(json_t *row, const json_t *calls, const json_t *run, int side)
{
    const char *key = side_keys[side];
    for (size_t i = 0; i < G_N_ELEMENTS(call_figures); i++) {
        json_t *pair = json_object_get(row, call_figures[i]);
        json_object_set_new(
            pair, key, figure(or_zero(figure_at(pair, key)) + figure_at(calls, call_figures[i])));
    }
    json_object_set_new(json_object_get(row, "time_per_rank_s"), key,
                        figure(figure_at(json_object_get(row, "time_s"), key) / rank_count(run)));
}

json_t *diff_functions(const struct side sides[2])
{
    g_autoptr(json_t) rows = json_object();
    for (int side = A; side <= B; side++) {
        const char *name = NULL;
        json_t *function = NULL;
        json_object_foreach (member_at(sides[side].run, "mpi.functions"), name, function) {
            if (!json_object_get(rows, name))
                json_object_set_new(rows, name,
                                    new_row(json_pack("{s:s, s:s}", "function", name, "group",
                                                      text_at(function, "group")),
                                            sides, "functions"));
            add_calls(json_object_get(rows, name), function, sides[side].run, side);
        }
    }
    return sorted_values(rows, "time_per_rank_s");
}

static char *file_name_at(const json_t *call_site, const char *key)
{
    return *text_at(call_site, key) ? g_path_get_basename(text_at(call_site, key)) : g_strdup("");
}

/* Where a call site has no caller's name, only its address tells it from the others. */
static char *call_site_address(const json_t *call_site)
{
    if (*text_at(call_site, "caller"))
        return g_strdup("");
    g_autofree char *module = file_name_at(call_site, "module");
    return *module ? g_strconcat(module, "+", text_at(call_site, "offset"), NULL) : g_strdup("");
}

/* By the file's name alone, since two builds are often in two folders. */
static void add_call_site(json_t *rows, const json_t *call_site, const struct side sides[2],
                          int side)
{
    g_autofree char *file = file_name_at(call_site, "file");
    g_autofree char *address = call_site_address(call_site);
    g_autofree char *key = g_strjoin("\n", text_at(call_site, "function"),
                                     text_at(call_site, "caller"), file, address, NULL);
    if (!json_object_get(rows, key))
        json_object_set_new(rows, key,
                            new_row(json_pack("{s:s, s:o, s:o, s:o, s:{s:[], s:[]}}", "function",
                                              text_at(call_site, "function"), "caller",
                                              summary_text_or_null(text_at(call_site, "caller")),
                                              "file", summary_text_or_null(file), "address",
                                              summary_text_or_null(address), "lines", "a", "b"),
                                    sides, "call_sites"));
    json_t *row = json_object_get(rows, key);
    if (integer_at(call_site, "line") > 0)
        json_array_append(json_object_get(json_object_get(row, "lines"), side_keys[side]),
                          json_object_get(call_site, "line"));
    add_calls(row, call_site, sides[side].run, side);
}

json_t *diff_call_sites(const struct side sides[2])
{
    g_autoptr(json_t) rows = json_object();
    for (int side = A; side <= B; side++) {
        const json_t *call_sites = json_object_get(sides[side].run, "call_sites");
        if (json_array_size(call_sites) == 0)
            return json_null();
        for (size_t i = 0; i < json_array_size(call_sites); i++)
            add_call_site(rows, json_array_get(call_sites, i), sides, side);
    }
    return sorted_values(rows, "time_per_rank_s");
}

/* By name alone, since two builds often differ in their files' names. What a shortened list lacks
 * is not known. */
static json_t *compare_lists(const struct side sides[2], const char *path, const char *key)
{
    static const char *const amounts[] = {"time_s", "share", "samples"};
    g_autoptr(json_t) by_name = json_object();
    g_autoptr(json_t) rows = json_array();
    const double absent[2] = {is_cut(&sides[A], path) ? NAN : 0, is_cut(&sides[B], path) ? NAN : 0};
    for (int side = A; side <= B; side++) {
        const json_t *list = member_at(sides[side].run, path);
        for (size_t i = 0; i < json_array_size(list); i++) {
            const json_t *entry = json_array_get(list, i);
            json_t *row = json_object_get(by_name, text_at(entry, key));
            if (!*text_at(entry, key))
                continue;
            if (!row) {
                row = json_pack("{s:s}", key, text_at(entry, key));
                for (size_t k = 0; k < G_N_ELEMENTS(amounts); k++)
                    json_object_set_new(row, amounts[k], both(absent[A], absent[B]));
                json_object_set(by_name, text_at(entry, key), row);
                json_array_append_new(rows, row);
            }
            for (size_t k = 0; k < G_N_ELEMENTS(amounts); k++) {
                json_t *pair = json_object_get(row, amounts[k]);
                json_object_set_new(pair, side_keys[side],
                                    figure(or_zero(figure_at(pair, side_keys[side])) +
                                           figure_at(entry, amounts[k])));
            }
        }
    }
    return g_steal_pointer(&rows);
}

/* One that is in a single list has changed by at least its lead over the other list's last. */
static void set_least_changes(json_t *rows, const struct side sides[2], const char *path)
{
    double last_s[2];
    for (int side = A; side <= B; side++) {
        const json_t *list = member_at(sides[side].run, path);
        last_s[side] = figure_at(json_array_get(list, json_array_size(list) - 1), "time_s");
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        double a_s = figure_at(row, "time_s.a");
        double b_s = figure_at(row, "time_s.b");
        json_object_set_new(
            row, "bounds",
            both(isnan(a_s) ? MIN(last_s[A], b_s) : a_s, isnan(b_s) ? MIN(last_s[B], a_s) : b_s));
    }
}

/* A script's functions are compared with the packages that they call. */
static bool has_script(const json_t *run)
{
    const json_t *callers = member_at(run, "sampling.callers");
    bool is_so = false;
    for (size_t i = 0; i < json_array_size(callers); i++)
        is_so |= is_set(json_array_get(callers, i), "script");
    return is_so;
}

json_t *diff_hotspots(const struct side sides[2])
{
    for (int side = A; side <= B; side++) {
        if (json_array_size(json_object_get(sides[side].run, "hotspots")) == 0)
            return json_null();
    }
    g_autoptr(json_t) kinds = compare_lists(sides, "sampling.kinds", "kind");
    const char *path =
        has_script(sides[A].run) && has_script(sides[B].run) ? "sampling.callers" : "hotspots";
    g_autoptr(json_t) functions = compare_lists(sides, path, "function");
    set_least_changes(functions, sides, path);
    json_t *sorted = by_change(functions, "bounds");
    for (size_t i = 0; i < json_array_size(sorted); i++)
        json_object_del(json_array_get(sorted, i), "bounds");
    return json_pack("{s:o, s:o}", "kinds", by_change(kinds, "time_s"), "functions", sorted);
}
