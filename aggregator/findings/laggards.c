#include "aggregator/findings/laggards.h"

#include "common/text.h"

#define SLOW_FACTOR 1.2

/* Of the run's span. */
#define LEAST_SAVING 0.1

static int compare_works(const void *first, const void *second)
{
    const struct rank_work *one = first;
    const struct rank_work *other = second;
    return one->mix != other->mix ? COMPARE(one->mix, other->mix)
                                  : COMPARE(one->useful_ns, other->useful_ns);
}

/* The group is sorted by time, and those from `slow` on are the slow ones. */
static void describe(struct laggards *laggards, const struct rank_work *group, guint slow,
                     guint count)
{
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(int));
    laggards->node = group[slow].node;
    for (guint i = slow; i < count; i++) {
        g_array_append_val(ranks, group[i].rank);
        laggards->node = group[i].node == laggards->node ? laggards->node : NULL;
    }
    laggards->fill_node = laggards->node && ranks->len > 1;
    for (guint i = 0; i < slow; i++)
        laggards->fill_node &= group[i].node != laggards->node;
    laggards->rank_set = text_ranges(ranks);
}

/* Only the group with the busiest rank sets the run's pace. */
struct laggards laggards_find(const struct evidence *evidence)
{
    const struct run *run = evidence->run;
    struct laggards laggards = {0};
    g_array_sort(run->works, compare_works);
    const struct rank_work *first = (const void *)run->works->data;
    const struct rank_work *end = first + run->works->len;
    const struct rank_work *last = first;
    for (const struct rank_work *work = first; work < end; work++)
        last = work->useful_ns >= last->useful_ns ? work : last;
    double other_kinds_ns = 0;
    for (const struct rank_work *work = first; work < end; work++)
        other_kinds_ns =
            work->mix == last->mix ? other_kinds_ns : MAX(other_kinds_ns, (double)work->useful_ns);
    while (first->mix != last->mix)
        first++;

    guint count = (guint)(last - first) + 1;
    /* The lower median, so that one slow node of two shows. */
    guint middle = (count - 1) / 2;
    double usual_ns = (double)first[middle].useful_ns;
    double mean_ns = 0;
    guint slow = count;
    for (guint i = count; i-- > 0;) {
        mean_ns += (double)first[i].useful_ns / count;
        slow = (double)first[i].useful_ns > SLOW_FACTOR * usual_ns ? i : slow;
    }
    double saving = ((double)last->useful_ns - MAX(mean_ns, other_kinds_ns)) / (double)run->span_ns;
    if (slow == count || saving < LEAST_SAVING)
        return laggards;
    laggards.factor = (double)last->useful_ns / MAX(usual_ns, 1);
    laggards.cpu_hours = saving * span_cpu_hours(evidence);
    describe(&laggards, first, slow, count);
    return laggards;
}
