#include "aggregator/merge/counters.h"

#include <stdbool.h>

static void add_core_values(struct part_counter *sum, const struct part_counter *more)
{
    for (int from = 0; from < MAX_CORE_TYPES && more->core_types[from][0]; from++) {
        int to = 0;
        while (to < MAX_CORE_TYPES - 1 && sum->core_types[to][0] &&
               !g_str_equal(sum->core_types[to], more->core_types[from]))
            to++;
        memcpy(sum->core_types[to], more->core_types[from], CORE_TYPE_NAME_SIZE);
        sum->core_values[to] += more->core_values[from];
    }
}

static void add_failures(struct counter_sum *sum, const struct counter_sum *more)
{
    if (more->failures && !sum->failures)
        sum->total.label = more->total.label;
    for (unsigned i = 0; i < more->failures && sum->failures + i < NODES_NAMED; i++)
        sum->failed_nodes[sum->failures + i] = more->failed_nodes[i];
    sum->failures += more->failures;
}

static void add_sum(struct counter_sum *sum, const struct counter_sum *more)
{
    struct part_counter *total = &sum->total;
    bool lacks_user_time =
        (total->enabled_ns && !total->user_ns) || (more->total.enabled_ns && !more->total.user_ns);
    total->user_ns = lacks_user_time ? 0 : total->user_ns + more->total.user_ns;
    total->value += more->total.value;
    total->enabled_ns += more->total.enabled_ns;
    total->running_ns += more->total.running_ns;
    total->scaled_ns += more->total.scaled_ns;
    add_core_values(total, &more->total);
    add_failures(sum, more);
    sum->parts += more->parts;
}

static bool is_term(const struct event_label *label)
{
    return label->role > EVENT_BASIC;
}

/* Under mpirun one step may have an event as a basic one that another has by name. */
static bool is_same(const struct event_label *one, const struct event_label *other)
{
    return g_str_equal(one->name, other->name) &&
           (is_term(one) || is_term(other)
                ? one->role == other->role && one->width_bits == other->width_bits &&
                      one->weight == other->weight
                : true);
}

void counters_add(GArray *sums, const struct counter_sum *more)
{
    for (guint i = 0; i < sums->len; i++) {
        struct counter_sum *sum = &g_array_index(sums, struct counter_sum, i);
        if (is_same(&sum->total.label, &more->total.label)) {
            add_sum(sum, more);
            return;
        }
    }
    if (sums->len < MAX_EVENTS)
        g_array_append_vals(sums, more, 1);
}
