#include "server/views/rows.h"

#include <math.h>

#include "common/compare.h"
#include "server/calendar.h"

#define LARGEST_EXACT_COUNT 9e15
#define LEAST_WHOLE 1e-7

json_t *amount_json(double sum)
{
    return json_real(sum > 0 ? sum : 0);
}

json_t *count_json(double sum)
{
    return sum > LARGEST_EXACT_COUNT ? json_real(sum) : json_integer(llround(fmax(sum, 0)));
}

static json_t *share_json(double part, double whole)
{
    return whole < LEAST_WHOLE ? json_null() : amount_json(fmin(part / whole, 1));
}

static json_t *if_measured(double jobs, double sum)
{
    return jobs > 0 ? amount_json(sum) : json_null();
}

json_t *with_usage(json_t *object, const struct line *line)
{
    const double *sums = line->figures;
    double wasted = sums[IDLE_HOURS] + sums[MPI_WAIT_HOURS];
    double failed = sums[JOBS] - sums[PROFILED_JOBS] - sums[SHORT_JOBS] - sums[SKIPPED_JOBS];
    const struct {
        const char *name;
        json_t *value;
    } members[] = {
        {"jobs", count_json(sums[JOBS])},
        {"profiled_jobs", count_json(sums[PROFILED_JOBS])},
        {"short_jobs", count_json(sums[SHORT_JOBS])},
        {"skipped_jobs", count_json(sums[SKIPPED_JOBS])},
        {"failed_jobs", count_json(failed)},
        {"job_coverage", share_json(sums[PROFILED_JOBS], sums[JOBS])},
        {"cpu_hours", amount_json(sums[ALLOCATED_HOURS])},
        {"profiled_cpu_hours", amount_json(sums[PROFILED_HOURS])},
        {"cpu_hour_coverage", share_json(sums[PROFILED_HOURS], sums[ALLOCATED_HOURS])},
        {"cpu_efficiency", share_json(sums[BUSY_HOURS], sums[MEASURED_HOURS])},
        {"idle_cpu_hours", if_measured(sums[WASTE_JOBS], sums[IDLE_HOURS])},
        {"mpi_wait_cpu_hours", if_measured(sums[WASTE_JOBS], sums[MPI_WAIT_HOURS])},
        {"wasted_cpu_hours", if_measured(sums[WASTE_JOBS], wasted)},
        {"wasted_share", share_json(wasted, sums[WASTE_JOBS] > 0 ? sums[PROFILED_HOURS] : 0)},
        {"energy_jobs", count_json(sums[ENERGY_JOBS])},
        {"energy_j", if_measured(sums[ENERGY_JOBS], sums[ENERGY_JOULES])},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        json_object_set_new(object, members[i].name, members[i].value);
    return object;
}

json_t *view_start(const struct filter *filter)
{
    return json_pack("{s:o, s:o}", "from", day_json(filter->from / SECONDS_PER_DAY), "to",
                     day_json(filter->to / SECONDS_PER_DAY));
}

static int heaviest_first(const void *first, const void *second, void *context)
{
    line_weight *weigh = *(line_weight **)context;
    double one = weigh(*(struct line *const *)first);
    double other = weigh(*(struct line *const *)second);
    return COMPARE(other, one);
}

json_t *view_of_lines(const struct question *question, GPtrArray *lines, line_weight *weigh,
                      line_row *make_row)
{
    json_t *answer = view_start(&question->filter);
    json_t *rows = json_array();
    g_ptr_array_sort_with_data(lines, heaviest_first, &weigh);
    for (guint i = 0; i < lines->len && i < (guint)question->limit; i++)
        json_array_append_new(rows, make_row(lines->pdata[i]));
    json_object_set_new(answer, "rows_total", json_integer(lines->len));
    json_object_set_new(answer, "rows", rows);
    return answer;
}

json_t *view_of_topic(struct db *db, const struct question *question, enum topic topic,
                      line_weight *weigh, line_row *make_row, struct error *err)
{
    g_autoptr(tally_t) sum = cells_sum(db, &question->filter, TOPICS((char)topic), err);
    if (!sum)
        return NULL;
    g_autoptr(GPtrArray) lines = tally_lines(sum, topic);
    return view_of_lines(question, lines, weigh, make_row);
}
