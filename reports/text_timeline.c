#include "reports/text_timeline.h"

#include <math.h>

#include "formats/summary.h"
#include "reports/page.h"
#include "reports/units.h"

#define MAX_ROWS 12

enum unit {
    SHARE,
    CPUS,
    BYTES,
    PEAK_BYTES,
    WATTS
};

static const struct column {
    const char *key;
    const char *title;
    int width;
    enum unit unit;
} columns[] = {
    {"mpi_share", "MPI", 5, SHARE},
    {"mpi_bytes_per_s", "Sent/s", 11, BYTES},
    {"cpus_busy", "CPUs", 7, CPUS},
    {"memory_bytes", "Memory", 11, PEAK_BYTES},
    {"read_bytes_per_s", "Read/s", 11, BYTES},
    {"written_bytes_per_s", "Written/s", 11, BYTES},
    {"gpu_busy", "GPU", 5, SHARE},
    {"power_w", "Watts", 9, WATTS},
};

/* NAN if none of those points was measured. */
static double joined(const json_t *series, size_t first, size_t count, enum unit unit)
{
    double sum = 0;
    double most = NAN;
    double known = 0;
    for (size_t i = first; i < first + count; i++) {
        const json_t *point = json_array_get(series, i);
        if (!json_is_number(point))
            continue;
        sum += json_number_value(point);
        most = fmax(most, json_number_value(point));
        known++;
    }
    return unit == PEAK_BYTES || known == 0 ? most : sum / known;
}

static struct label cell(double value, enum unit unit)
{
    struct label label = {"n/a"};
    if (isnan(value))
        return label;
    if (unit == BYTES || unit == PEAK_BYTES)
        return bytes_label(whole_number(MAX(value, 0)));
    if (unit == SHARE)
        g_snprintf(label.text, sizeof label.text, "%.0f%%", 100 * value);
    else
        g_snprintf(label.text, sizeof label.text, "%.*f", unit == CPUS && value < 1000, value);
    return label;
}

void add_timeline_table(GString *page, const json_t *timeline)
{
    const json_t *all = json_object_get(timeline, "all");
    size_t points = json_array_size(json_object_get(all, "cpus_busy"));
    size_t per_row = (points + MAX_ROWS - 1) / MAX_ROWS;
    if (!points)
        return;
    g_string_append_printf(page, "\n%-9s", "From");
    for (const struct column *column = columns; column < columns + G_N_ELEMENTS(columns);
         column++) {
        if (json_is_array(json_object_get(all, column->key)))
            g_string_append_printf(page, "%*s", column->width, column->title);
    }
    for (size_t first = 0; first < points; first += per_row) {
        g_string_append_printf(
            page, "\n%-9s",
            first ? duration_label((double)first * number_at(timeline, "interval_s")).text
                  : "start");
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
            const json_t *series = json_object_get(all, columns[i].key);
            if (json_is_array(series))
                g_string_append_printf(
                    page, "%*s", columns[i].width,
                    cell(joined(series, first, per_row, columns[i].unit), columns[i].unit).text);
        }
    }
    g_string_append_c(page, '\n');
    page_paragraph(page, 0, "For %s; `jobprof export --format=timeline` gives each, more finely.",
                   noun_label(integer_at(timeline, "nodes_total"), "node").text);
}
