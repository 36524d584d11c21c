#include "aggregator/findings/rule.h"

/* Of the ranks' time, as for an imbalance. */
#define LEAST_LOSS 0.1

/* Of what all late ranks cost. If it is spread more widely, the ranks take turns. */
#define LEAST_BLAME 0.6

/* So many delays show a habit even in a short run. */
#define CONVINCING_DELAYS 20
#define CONVINCING_WAIT_S 0.2

double span_cpu_hours(const struct evidence *evidence)
{
    double span_s = number_at(json_object_get(evidence->figures, "mpi"), "span_s");
    return evidence->cpu_hours * MIN(span_s / evidence->elapsed_s, 1);
}

double communication_loss(const struct evidence *evidence)
{
    const struct run *run = evidence->run;
    double with_cpu_ns = (double)run->span_ns - run->cpu_wait_ns_sum / run->ranks->len;
    return 1 - (double)run->useful_ns_max / MAX(with_cpu_ns, (double)run->useful_ns_max + 1);
}

bool is_working_call(const char *name, enum function_group group)
{
    (void)name;
    return group != GROUP_SETUP;
}

const struct call_site *costliest_site(const struct evidence *evidence, function_choice *is_chosen)
{
    g_autoptr(GPtrArray) sites = sites_by_time(evidence->run->sites);
    for (guint i = 0; i < sites->len; i++) {
        const struct call_site *site = sites->pdata[i];
        if (is_chosen(site->sum.function, site->sum.group))
            return site;
    }
    return NULL;
}

double notable_loss_in(const struct evidence *evidence, function_choice *is_chosen,
                       struct finding *finding)
{
    const struct run *run = evidence->run;
    double ns = 0;
    g_autoptr(GList) functions = g_hash_table_get_values(run->functions);
    for (const GList *item = functions; item; item = item->next) {
        const struct part_function *function = item->data;
        ns += is_chosen(function->name, function->group) ? (double)function->time_ns : 0;
    }
    double loss = MIN(ns / ((double)run->span_ns * run->ranks->len), communication_loss(evidence));
    if (loss < NOTABLE_SHARE)
        return 0;
    finding->cpu_hours = loss * span_cpu_hours(evidence);
    finding->site = costliest_site(evidence, is_chosen);
    return loss;
}

const json_t *collectives_part(const struct evidence *evidence, const char *key)
{
    return json_object_get(json_object_get(evidence->figures, "collectives"), key);
}

bool lacks_some_calls(const struct evidence *evidence)
{
    return json_integer_value(collectives_part(evidence, "first_call")) > 0 ||
           json_is_integer(collectives_part(evidence, "last_call")) ||
           json_is_object(collectives_part(evidence, "stopped"));
}

double share_of_ranks_time(const struct evidence *evidence, double seconds)
{
    double span_s = number_at(json_object_get(evidence->figures, "mpi"), "span_s");
    return span_s > 0 ? MIN(seconds / (span_s * evidence->run->ranks->len), 1) : 0;
}

double convincing_loss(const struct evidence *evidence, const struct delays *delays)
{
    double share_of_run = share_of_ranks_time(evidence, delays->wait_s);
    bool is_narrowed = delays->narrowed_s > 0;
    double loss =
        is_narrowed && share_of_run > 0 ? delays->wait_s / delays->narrowed_s : share_of_run;
    bool is_habit = delays->count >= CONVINCING_DELAYS && delays->wait_s >= CONVINCING_WAIT_S;
    if (loss < LEAST_LOSS || 2 * delays->ranks > evidence->run->world_size ||
        delays->wait_s < LEAST_BLAME * delays->all_wait_s ||
        delays->usual_s < 2 * delays->clock_error_s ||
        (!is_habit && (is_narrowed || evidence->elapsed_s < LEAST_SECONDS)))
        return 0;
    return loss;
}

const json_t *costly_series(const struct evidence *evidence, bool is_chosen(const json_t *series),
                            struct finding *finding, double *loss)
{
    const json_t *all = json_object_get(collectives_part(evidence, "counts"), "series");
    const json_t *costliest = NULL;
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *series = json_array_get(all, i);
        if (!json_is_true(json_object_get(series, "complete")) || !is_chosen(series))
            continue;
        costliest = costliest ? costliest : series;
        seconds += number_at(series, "time_s");
    }
    *loss = share_of_ranks_time(evidence, seconds);
    double in_communication = MIN(*loss, communication_loss(evidence));
    finding->cpu_hours = in_communication * span_cpu_hours(evidence);
    return in_communication >= NOTABLE_SHARE ? costliest : NULL;
}

char *memory_flag(const struct evidence *evidence, double mib)
{
    const uint32_t both = JOB_MEMORY_PER_CPU | JOB_CHOSE_MEMORY;
    bool clashes = (evidence->job->ending.flags & both) == both;
    return g_strdup_printf("--mem=%.0fM%s", mib, clashes ? " in place of --mem-per-cpu" : "");
}

char *ranks_phrase(const char *rank_set)
{
    return g_strconcat(strpbrk(rank_set, ",-") ? "ranks " : "rank ", rank_set, NULL);
}
