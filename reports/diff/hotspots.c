#include "reports/diff/hotspots.h"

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
            if (!row) {
                row = json_pack("{s:s}", key, text_at(entry, key));
                for (size_t k = 0; k < G_N_ELEMENTS(amounts); k++)
                    json_object_set_new(row, amounts[k], both(absent[A], absent[B]));
                json_object_set(by_name, text_at(entry, key), row);
                json_array_append_new(rows, row);
            }
            for (size_t k = 0; k < G_N_ELEMENTS(amounts); k++) {
                json_t *pair = json_object_get(row, amounts[k]);
                json_object_set_new(
                    pair, side_keys[side],
                    figure(number_at(pair, side_keys[side]) + figure_at(entry, amounts[k])));
            }
        }
    }
    return g_steal_pointer(&rows);
}

/* One that is in a single list has changed by at least its lead over the other list's last. */
static void set_least_changes(json_t *rows, const struct side sides[2])
{
    double last_s[2];
    for (int side = A; side <= B; side++) {
        const json_t *list = json_object_get(sides[side].run, "hotspots");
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

json_t *diff_hotspots(const struct side sides[2])
{
    for (int side = A; side <= B; side++) {
        if (json_array_size(json_object_get(sides[side].run, "hotspots")) == 0)
            return json_null();
    }
    g_autoptr(json_t) kinds = compare_lists(sides, "sampling.kinds", "kind");
    g_autoptr(json_t) functions = compare_lists(sides, "hotspots", "function");
    set_least_changes(functions, sides);
    json_t *sorted = by_change(functions, "bounds");
    for (size_t i = 0; i < json_array_size(sorted); i++)
        json_object_del(json_array_get(sorted, i), "bounds");
    return json_pack("{s:o, s:o}", "kinds", by_change(kinds, "time_s"), "functions", sorted);
}
