#include "server/calendar.h"
#include "server/views/rows.h"

const char *const step_names[] = {"day", "week", "month", NULL};

struct periods {
    enum step step;
    GHashTable *tallies; /* by their first day */
};

static int64_t period_start(int64_t day, enum step step)
{
    if (step == STEP_DAY)
        return day;
    return step == STEP_WEEK ? week_start(day) : month_start(day);
}

static int64_t next_period_start(int64_t day, enum step step)
{
    if (step == STEP_DAY)
        return day + 1;
    return step == STEP_WEEK ? week_start(day) + 7 : next_month_start(day);
}

int64_t count_periods(const struct filter *filter, enum step step)
{
    int64_t count = 0;
    for (int64_t day = filter->from / SECONDS_PER_DAY; day <= filter->to / SECONDS_PER_DAY; count++)
        day = next_period_start(day, step);
    return count;
}

static tally_t *tally_of_period(void *context, int64_t day)
{
    const struct periods *periods = context;
    void *key = GINT_TO_POINTER(period_start(day, periods->step));
    if (!g_hash_table_contains(periods->tallies, key))
        g_hash_table_insert(periods->tallies, key, tally_create());
    return g_hash_table_lookup(periods->tallies, key);
}

json_t *view_overview(struct db *db, const struct question *question, struct error *err)
{
    const struct filter *filter = &question->filter;
    enum step step = question->step;
    g_autoptr(GHashTable) tallies =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    struct periods periods = {step, tallies};
    if (cells_read(db, filter, TOPICS(TOPIC_TOTAL), step == STEP_MONTH ? SPAN_MONTH : SPAN_DAY,
                   tally_of_period, &periods, err) < 0)
        return NULL;
    struct line total = {0};
    json_t *list = json_array();
    int64_t last = filter->to / SECONDS_PER_DAY;
    for (int64_t day = filter->from / SECONDS_PER_DAY, next = 0; day <= last; day = next) {
        const struct line *line = tally_line(tally_of_period(&periods, day), TOPIC_TOTAL, "");
        next = MIN(next_period_start(day, step), last + 1);
        json_t *period = json_pack("{s:o, s:o}", "from", day_json(day), "to", day_json(next - 1));
        json_array_append_new(list, with_usage(period, line));
        for (int i = 0; i < FIGURES; i++)
            total.figures[i] += line->figures[i];
    }
    json_t *answer = view_start(filter);
    json_object_set_new(answer, "step", json_string(step_names[step]));
    json_object_set_new(answer, "total", with_usage(json_object(), &total));
    json_object_set_new(answer, "periods", list);
    return answer;
}
