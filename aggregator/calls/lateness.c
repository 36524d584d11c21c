#include "aggregator/calls/lateness.h"

#include "aggregator/calls/calls.h"
#include "aggregator/run_summary.h"
#include "formats/clock.h"
#include "formats/place.h"

#define ENTRIES_LISTED 20

/* Less than this is the jitter of any machine. */
#define LEAST_LATE_NS 10000

/* One rank's calls of one function from one place. */
struct habit {
    const struct logged_rank *rank;
    const struct series *series; /* the first of that function */
    bool is_nonblocking;
    const struct part_place *place; /* may be NULL */
    uint64_t calls;
    GArray *delays_ns; /* float; may be NULL */
    double caused_ns;
};

/* The habit of a member's latest call. */
struct recent {
    struct habit *habit;
    uint32_t site;
};

struct lateness {
    GHashTable *habits;
    GPtrArray *in_order;
    const struct series *series;
    double least_ns;
    struct recent *recents;
    int64_t *entries_ns;
};

static guint hash_habit(const void *data)
{
    const struct habit *habit = data;
    return (guint)habit->rank->rank * 65599 + g_direct_hash(habit->place) +
           g_str_hash(habit->series->function);
}

static gboolean is_same_habit(const void *first, const void *second)
{
    const struct habit *one = first;
    const struct habit *other = second;
    return one->rank == other->rank && one->place == other->place &&
           one->is_nonblocking == other->is_nonblocking &&
           g_str_equal(one->series->function, other->series->function);
}

static void free_habit(void *habit)
{
    g_clear_pointer(&((struct habit *)habit)->delays_ns, g_array_unref);
    g_free(habit);
}

struct lateness *lateness_create(void)
{
    struct lateness *lateness = g_new0(struct lateness, 1);
    lateness->habits = g_hash_table_new(hash_habit, is_same_habit);
    lateness->in_order = g_ptr_array_new_with_free_func(free_habit);
    return lateness;
}

void lateness_free(struct lateness *lateness)
{
    g_hash_table_unref(lateness->habits);
    g_ptr_array_unref(lateness->in_order);
    g_free(lateness->recents);
    g_free(lateness->entries_ns);
    g_free(lateness);
}

void lateness_begin_series(struct lateness *lateness, const struct series *series,
                           double clock_error_ns)
{
    lateness->series = series;
    lateness->least_ns = MAX(LEAST_LATE_NS, 2 * clock_error_ns);
    g_free(lateness->recents);
    lateness->recents = g_new0(struct recent, series->members->len);
    lateness->entries_ns = g_renew(int64_t, lateness->entries_ns, series->members->len);
}

static struct habit *habit_of(struct lateness *lateness, guint member,
                              const struct arrival *arrival)
{
    struct recent *recent = &lateness->recents[member];
    bool is_nonblocking = arrival->hearing == HEARD_LATER;
    if (recent->habit && recent->site == arrival->site &&
        recent->habit->is_nonblocking == is_nonblocking)
        return recent->habit;
    const struct logged_rank *rank = series_member(lateness->series, member)->rank;
    const struct stack *stack = rank_stack(rank, arrival->site);
    struct habit wanted = {.rank = rank,
                           .series = lateness->series,
                           .is_nonblocking = is_nonblocking,
                           .place = stack ? stack->places[0] : NULL};
    struct habit *habit = g_hash_table_lookup(lateness->habits, &wanted);
    if (!habit) {
        habit = g_new(struct habit, 1);
        *habit = wanted;
        g_hash_table_add(lateness->habits, habit);
        g_ptr_array_add(lateness->in_order, habit);
    }
    *recent = (struct recent){habit, arrival->site};
    return habit;
}

static void add_delay(struct habit *habit, float delay_ns)
{
    if (!habit->delays_ns)
        habit->delays_ns = g_array_new(FALSE, FALSE, sizeof delay_ns);
    g_array_append_val(habit->delays_ns, delay_ns);
}

/* Late is after the middle rank. The call's waits are shared among the late ranks that anyone
 * waited for, by how late they were. */
void lateness_add_call(struct lateness *lateness, const struct joined_call *call)
{
    guint count = lateness->series->members->len;
    double wait_ns = 0;
    int64_t awaited_until_ns = INT64_MIN;
    for (guint i = 0; i < count; i++) {
        const struct arrival *arrival = &call->arrivals[i];
        habit_of(lateness, i, arrival)->calls++;
        lateness->entries_ns[i] = arrival->entry_ns;
        wait_ns += (double)arrival->wait_ns;
        if (arrival->hearing == HEARD_ALL)
            awaited_until_ns = call->last_entry_ns;
        else if (arrival->wait_ns)
            awaited_until_ns = MAX(awaited_until_ns, arrival->entry_ns + arrival->wait_ns);
    }
    if ((double)(call->last_entry_ns - call->first_entry_ns) <= lateness->least_ns)
        return;
    sort_moments(lateness->entries_ns, count);
    int64_t middle_ns = lateness->entries_ns[(count - 1) / 2];
    double awaited_delays_ns = 0;
    for (guint i = 0; i < count && lateness->entries_ns[i] <= awaited_until_ns; i++) {
        double delay_ns = (double)(lateness->entries_ns[i] - middle_ns);
        awaited_delays_ns += delay_ns > lateness->least_ns ? delay_ns : 0;
    }
    for (guint i = 0; i < count; i++) {
        struct habit *habit = lateness->recents[i].habit;
        double delay_ns = (double)(call->arrivals[i].entry_ns - middle_ns);
        if (delay_ns <= lateness->least_ns)
            continue;
        add_delay(habit, (float)delay_ns);
        if (call->arrivals[i].entry_ns <= awaited_until_ns)
            habit->caused_ns += wait_ns * delay_ns / awaited_delays_ns;
    }
}

static int compare_delays(const void *first, const void *second)
{
    return COMPARE(*(const float *)first, *(const float *)second);
}

/* Delays of under half the mean are left out, or jitter would hide a rank that is seldom late, but
 * then by much. */
static json_t *habit_summary(const struct habit *habit)
{
    const GArray *delays = habit->delays_ns;
    g_array_sort(habit->delays_ns, compare_delays);
    double mean_ns = 0;
    for (guint i = 0; i < delays->len; i++)
        mean_ns += (double)g_array_index(delays, float, i) / delays->len;
    guint slight = 0;
    while (g_array_index(delays, float, slight) < mean_ns / 2)
        slight++;
    double usual_ns = g_array_index(delays, float, (slight + delays->len - 1) / 2);
    g_autofree char *function = series_function(habit->series, habit->is_nonblocking);
    return json_pack("{s:i, s:o, s:o, s:o, s:o, s:I, s:f, s:f}", "rank", habit->rank->rank, "node",
                     summary_text(habit->rank->node), "function", summary_text(function), "site",
                     habit->place ? place_summary(habit->place) : json_null(), "calls",
                     summary_count(habit->calls), "late_calls", (json_int_t)(delays->len - slight),
                     "late_s", usual_ns / NS_PER_SECOND, "wait_caused_s",
                     habit->caused_ns / NS_PER_SECOND);
}

json_t *lateness_summary(const struct lateness *lateness)
{
    struct shortlist list = {json_array(), ENTRIES_LISTED, "wait_caused_s"};
    for (guint i = 0; i < lateness->in_order->len; i++) {
        const struct habit *habit = lateness->in_order->pdata[i];
        if (habit->caused_ns > 0 && shortlist_wants(&list, habit->caused_ns / NS_PER_SECOND))
            shortlist_add(&list, habit_summary(habit));
    }
    return list.entries;
}
