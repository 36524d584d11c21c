/* Runs are compared only with the same user's, since others give an app other work. */
#include <math.h>

#include "server/calendar.h"
#include "server/views/rows.h"

#define HISTORY_DAYS 90
#define LEAST_JOBS 3
#define LEAST_JOBS_BEFORE 5
#define LEAST_FACTOR 1.1
#define LEAST_STANDARD_ERRORS 4

/* The figures of a line that is a result. */
enum {
    JOBS_BEFORE = 1,
    SECONDS,
    SECONDS_BEFORE
};

static double mean(const double *sums)
{
    return sums[LOG_SECONDS] / sums[JOBS];
}

static double squared_deviations(const double *sums)
{
    return fmax(sums[LOG_SECONDS_SQUARED] - sums[JOBS] * mean(sums) * mean(sums), 0);
}

static bool is_slower(const double *now, const double *before)
{
    if (now[JOBS] < LEAST_JOBS || before[JOBS] < LEAST_JOBS_BEFORE)
        return false;
    double variance =
        (squared_deviations(now) + squared_deviations(before)) / (now[JOBS] + before[JOBS] - 2);
    double standard_error = sqrt(variance * (1 / now[JOBS] + 1 / before[JOBS]));
    double growth = mean(now) - mean(before);
    return growth >= log(LEAST_FACTOR) && growth >= LEAST_STANDARD_ERRORS * standard_error;
}

static double factor(const struct line *line)
{
    return line->figures[SECONDS] / line->figures[SECONDS_BEFORE];
}

static json_t *app_row(const struct line *line)
{
    const double *figures = line->figures;
    g_auto(GStrv) parts = g_strsplit(line->name, NAME_SEPARATOR, -1);
    return json_pack("{s:s, s:s, s:s, s:o, s:o, s:f, s:o, s:f, s:o, s:f}", "cluster", parts[0],
                     "user", parts[1], "app", parts[2], "nodes",
                     count_json(g_ascii_strtod(parts[3], NULL)), "cpus",
                     count_json(g_ascii_strtod(parts[4], NULL)), "factor", factor(line), "jobs",
                     count_json(figures[JOBS]), "elapsed_s", figures[SECONDS], "jobs_before",
                     count_json(figures[JOBS_BEFORE]), "elapsed_before_s", figures[SECONDS_BEFORE]);
}

static tally_t *compare(tally_t *recent, tally_t *history)
{
    tally_t *results = tally_create();
    GHashTableIter all;
    g_hash_table_iter_init(&all, recent);
    for (void *key, *value; g_hash_table_iter_next(&all, &key, &value);) {
        const struct line *now = value;
        const struct line *before = g_hash_table_lookup(history, key);
        if (!before || !is_slower(now->figures, before->figures))
            continue;
        double *figures = tally_line(results, TOPIC_HISTORY, now->name)->figures;
        figures[JOBS] = now->figures[JOBS];
        figures[JOBS_BEFORE] = before->figures[JOBS];
        figures[SECONDS] = exp(mean(now->figures));
        figures[SECONDS_BEFORE] = exp(mean(before->figures));
    }
    return results;
}

json_t *view_slower_apps(struct db *db, const struct question *question, struct error *err)
{
    int64_t first_day = question->filter.from / SECONDS_PER_DAY;
    int64_t history_day = month_start(MAX(first_day - HISTORY_DAYS, 0));
    struct filter before = question->filter;
    before.from = history_day * SECONDS_PER_DAY;
    before.to = (first_day - 1) * SECONDS_PER_DAY;
    g_autoptr(tally_t) recent = cells_sum(db, &question->filter, TOPICS(TOPIC_HISTORY), err);
    g_autoptr(tally_t) history = recent ? cells_sum(db, &before, TOPICS(TOPIC_HISTORY), err) : NULL;
    if (!history)
        return NULL;
    g_autoptr(tally_t) results = compare(recent, history);
    g_autoptr(GPtrArray) lines = tally_lines(results, TOPIC_HISTORY);
    json_t *answer = view_of_lines(question, lines, factor, app_row);
    json_object_set_new(answer, "history_from", day_json(history_day));
    return answer;
}
