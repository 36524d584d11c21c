#include "aggregator/array_odd.h"

#include <math.h>

#include "common/text.h"

#define MAX_NAMED 5

/* Elements that ended otherwise were cut short, and would make the whole ones look odd. */
#define COMPARED_STATE "COMPLETED"
#define MIN_COMPARED 3

#define MIN_RATIO 2
#define MIN_DEVIATIONS 5
#define MIN_SECONDS 2
#define MIN_BUSY_SHARE 0.2
#define MIN_BYTES (64 << 20)

static const struct reason {
    const char *id;
    const char *states[4]; /* if there are none, the figure decides */
    enum figure figure;
    int direction;
    double min_difference;
} reasons[] = {
    {"failed", .states = {"FAILED"}},
    {"out-of-memory", .states = {"OUT_OF_MEMORY"}},
    {"timed-out", .states = {"TIMEOUT", "DEADLINE"}},
    {"node-failed", .states = {"NODE_FAIL", "BOOT_FAIL"}},
    {"stopped", .states = {"CANCELLED", "PREEMPTED"}},
    {"unreadable", .states = {STATE_UNREADABLE}},
    {"slower", {NULL}, FIGURE_ELAPSED, +1, MIN_SECONDS},
    {"faster", {NULL}, FIGURE_ELAPSED, -1, MIN_SECONDS},
    {"more-memory", {NULL}, FIGURE_PEAK_MEMORY, +1, MIN_BYTES},
    {"less-busy", {NULL}, FIGURE_CPU_EFFICIENCY, -1, MIN_BUSY_SHARE},
};

/* Medians, because a mean and a standard deviation follow the very elements that are looked for. */
struct norm {
    double median;
    double deviation;
};

static struct norm norm_of(const GArray *elements, const struct reason *reason)
{
    g_autoptr(GArray) values = array_values(elements, reason->figure, COMPARED_STATE);
    if (reason->states[0] || values->len < MIN_COMPARED)
        return (struct norm){NAN, NAN};
    double median = sort_for_median(values);
    for (guint i = 0; i < values->len; i++)
        g_array_index(values, double, i) = fabs(g_array_index(values, double, i) - median);
    return (struct norm){median, sort_for_median(values)};
}

static bool fits(const struct element *element, const struct reason *reason, struct norm norm)
{
    if (reason->states[0])
        return g_strv_contains(reason->states, element->state);
    double value = element->figures[reason->figure];
    double difference = reason->direction * (value - norm.median);
    /* A short element's share swings with a moment's wait. */
    if (reason->figure == FIGURE_CPU_EFFICIENCY &&
        difference * element->figures[FIGURE_ELAPSED] < MIN_SECONDS)
        return false;
    return g_str_equal(element->state, COMPARED_STATE) && difference >= reason->min_difference &&
           difference > MIN_DEVIATIONS * norm.deviation &&
           fmax(value, norm.median) >= MIN_RATIO * fmin(value, norm.median);
}

static int oddest_first(const void *first, const void *second, void *data)
{
    const struct reason *reason = data;
    double one = (*(const struct element *const *)first)->figures[reason->figure];
    double other = (*(const struct element *const *)second)->figures[reason->figure];
    return reason->direction * ((one < other) - (one > other));
}

static json_t *named_element(const char *array_job, const struct element *element)
{
    g_autofree char *id = g_strdup_printf("%s_%d", array_job, element->task);
    json_t *named = json_pack("{s:s}", "id", id);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        json_object_set_new(named, figure_keys[figure],
                            figure_value(figure, element->figures[figure]));
    if (element->why_unreadable)
        json_object_set_new(named, "why", summary_text(element->why_unreadable));
    return named;
}

static json_t *group_of(const char *array_job, const GArray *elements, const struct reason *reason)
{
    struct norm norm = norm_of(elements, reason);
    g_autoptr(GPtrArray) odd = g_ptr_array_new();
    g_autoptr(GArray) tasks = g_array_new(FALSE, FALSE, sizeof(int));
    for (guint i = 0; i < elements->len; i++) {
        struct element *element = &g_array_index(elements, struct element, i);
        if (fits(element, reason, norm)) {
            g_ptr_array_add(odd, element);
            g_array_append_val(tasks, element->task);
        }
    }
    if (odd->len == 0)
        return NULL;
    g_ptr_array_sort_with_data(odd, oddest_first, (void *)reason);
    json_t *named = json_array();
    for (guint i = 0; i < MIN(odd->len, MAX_NAMED); i++)
        json_array_append_new(named, named_element(array_job, odd->pdata[i]));
    g_autofree char *task_set = text_ranges(tasks);
    return json_pack("{s:s, s:i, s:s, s:o, s:o}", "reason", reason->id, "count", (int)odd->len,
                     "task_set", task_set, "usual", figure_value(reason->figure, norm.median),
                     "elements", named);
}

json_t *odd_elements(const char *array_job, const GArray *elements)
{
    json_t *groups = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++) {
        json_t *group = group_of(array_job, elements, &reasons[i]);
        if (group)
            json_array_append_new(groups, group);
    }
    return groups;
}
