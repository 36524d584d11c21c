#include "aggregator/findings/rule.h"
#include "aggregator/topics/call_sites.h"
#include "aggregator/topics/mpi/mpi.h"
#include "formats/clock.h"

void add_evidence(struct finding *finding, const char *format, ...)
{
    GString *text = g_string_append_c(g_string_new(finding->text), ' ');
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
    g_free(finding->text);
    finding->text = g_string_free(text, FALSE);
}

char *place_at(struct finding *finding, const char *function, const char *file, unsigned line)
{
    json_decref(finding->place);
    finding->place = source_place(function, file, line);
    return source_place_name(finding->place);
}

double share_of_run(const struct evidence *evidence, double of_span)
{
    return of_span * MIN(evidence->ranks.span_s / evidence->elapsed_s, 1);
}

bool is_working_call(const char *name, enum function_group group)
{
    (void)name;
    return group != GROUP_SETUP;
}

bool is_between_two(const char *name, enum function_group group)
{
    (void)name;
    return group == GROUP_POINT_TO_POINT || group == GROUP_COMPLETION;
}

bool is_poll(const char *name, enum function_group group)
{
    (void)group;
    return g_str_has_prefix(name, "MPI_Test") || g_str_has_suffix(name, "Iprobe") ||
           g_str_has_suffix(name, "Improbe");
}

struct part_function sum_of_calls(const struct evidence *evidence, function_choice *is_chosen)
{
    struct part_function sum = {0};
    g_autoptr(GList) functions = g_hash_table_get_values(run_mpi(evidence->run)->functions);
    for (const GList *item = functions; item; item = item->next) {
        const struct part_function *function = item->data;
        if (is_chosen(function->name, function->group))
            part_function_add(&sum, function);
    }
    return sum;
}

double seconds_in(const struct evidence *evidence, function_choice *is_chosen)
{
    return (double)sum_of_calls(evidence, is_chosen).time_ns / NS_PER_SECOND;
}

const struct call_site *costliest_call_site(const struct evidence *evidence,
                                            function_choice *is_chosen)
{
    g_autoptr(GPtrArray) call_sites = call_sites_by_time(evidence->run);
    for (guint i = 0; i < call_sites->len; i++) {
        const struct call_site *call_site = call_sites->pdata[i];
        if (is_chosen(call_site->sum.function, call_site->sum.group))
            return call_site;
    }
    return NULL;
}

/* Cores that have no thread, or spin for those that work, are freed as soon. */
double share_of_length(const struct evidence *evidence, double of_cpu_time)
{
    const double *seconds = evidence->budget.seconds;
    double work_s = or_zero(seconds[CAUSE_COMPUTE]);
    double asleep_s = or_zero(seconds[CAUSE_BLOCKED]) + or_zero(seconds[CAUSE_IO_WAIT]) +
                      or_zero(seconds[CAUSE_GPU_WAIT]);
    return work_s > 0 ? of_cpu_time * (work_s + or_zero(seconds[CAUSE_MPI])) /
                            (work_s + or_zero(seconds[CAUSE_MPI]) + asleep_s)
                      : 0;
}
