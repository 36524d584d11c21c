#include "aggregator/findings/rule.h"

double span_cpu_hours(const struct evidence *evidence)
{
    double span_s = number_at(json_object_get(evidence->figures, "mpi"), "span_s");
    return evidence->cpu_hours * MIN(span_s / evidence->elapsed_s, 1);
}

double communication_loss(const struct evidence *evidence)
{
    return 1 - number_at(json_object_get(evidence->figures, "efficiency"), "communication");
}

double loss_in(const struct evidence *evidence, bool (*is_chosen)(const struct part_function *))
{
    const struct run *run = evidence->run;
    double ns = 0;
    g_autoptr(GList) functions = g_hash_table_get_values(run->functions);
    for (const GList *item = functions; item; item = item->next)
        ns += is_chosen(item->data) ? (double)((struct part_function *)item->data)->time_ns : 0;
    return MIN(ns / ((double)run->span_ns * run->ranks->len), communication_loss(evidence));
}

char *ranks_phrase(const char *rank_set)
{
    return g_strconcat(strpbrk(rank_set, ",-") ? "ranks " : "rank ", rank_set, NULL);
}
