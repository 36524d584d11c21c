#include "server/letters.h"

#include "common/common.h"
#include "common/text.h"
#include "reports/figures.h"

#define COLUMNS 78
#define MAX_PARAGRAPH_COLUMNS 400

void letter_add_paragraph(GString *letter, const char *lead, const char *text)
{
    g_autofree char *fitted = text_fitted(text, MAX_PARAGRAPH_COLUMNS);
    g_auto(GStrv) words = g_strsplit(fitted, " ", -1);
    int margin = (int)strlen(lead);
    int column = margin;
    g_string_append(letter, lead);
    for (char **word = words; *word; word++) {
        int width = 1 + text_columns(*word);
        if (column > margin && column + width > COLUMNS) {
            g_string_append_printf(letter, "\n%*s", margin, "");
            column = margin;
        }
        g_string_append_printf(letter, " %s", *word);
        column += width;
    }
    g_string_append_c(letter, '\n');
}

void letter_add_waste(GString *letter, const char *indent, const json_t *job)
{
    g_string_append_printf(letter, "%sWasted %s of %s CPU-hours: ", indent,
                           worded_in(AS_HOURS, job, "wasted_cpu_hours").text,
                           worded_in(AS_HOURS, job, "cpu_hours").text);
    if (has_number(job, "idle_cpu_hours"))
        g_string_append_printf(letter, "%s idle, ",
                               worded_in(AS_HOURS, job, "idle_cpu_hours").text);
    g_string_append_printf(letter, "%s waiting in MPI.\n",
                           worded_in(AS_HOURS, job, "mpi_wait_cpu_hours").text);
}

static int costliest_first(const void *first, const void *second)
{
    double one = or_zero(figure_at(*(json_t *const *)first, "cpu_hours_at_stake"));
    double other = or_zero(figure_at(*(json_t *const *)second, "cpu_hours_at_stake"));
    return COMPARE(other, one);
}

unsigned letter_add_findings(GString *letter, const char *lead, const json_t *summary,
                             unsigned most)
{
    const json_t *runs = json_object_get(summary, "runs");
    g_autoptr(GPtrArray) findings = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *of_run = json_object_get(json_array_get(runs, i), "findings");
        for (size_t j = 0; j < json_array_size(of_run); j++)
            g_ptr_array_add(findings, json_array_get(of_run, j));
    }
    g_ptr_array_sort(findings, costliest_first);
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < findings->len && g_hash_table_size(shown) < most; i++) {
        const json_t *finding = findings->pdata[i];
        g_autofree char *text =
            g_strjoin(" ", text_at(finding, "text"), text_at(finding, "advice"), NULL);
        if (g_hash_table_add(shown, (char *)text_at(finding, "id")))
            letter_add_paragraph(letter, lead, text);
    }
    return g_hash_table_size(shown);
}

char *letter_link(const json_t *job)
{
    g_autofree char *cluster = g_uri_escape_string(text_at(job, "cluster"), NULL, FALSE);
    g_autofree char *id = g_uri_escape_string(text_at(job, "id"), NULL, FALSE);
    return g_strdup_printf("jobs/%s/%s?start=%s", cluster, id, text_at(job, "start"));
}
