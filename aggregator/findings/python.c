/* The rules on Python's threads, and on the ranks of torchrun. Both go by samples alone. */
#include "aggregator/findings/rule.h"
#include "aggregator/topics/samples/slices.h"
#include "common/text.h"

/* Of their time. The ranks that are waited for are in torch.distributed this much less than the
 * one that is there most. */
#define LEAST_LEAD 0.3

bool find_gil(const struct evidence *evidence, struct finding *finding)
{
    g_auto(sliced_t) all = sliced_by_ranks(evidence->run, NULL, true);
    const struct budget *budget = &evidence->budget;
    /* Threads that would have had no core anyway cost nothing. */
    double queued_s = budget->seconds[CAUSE_COMPUTE] * all.awaiting_gil / (all.all - all.asleep);
    finding->share =
        fmin(budget_share(budget, budget->seconds[CAUSE_BLOCKED]), budget_share(budget, queued_s));
    if (!(all.awaiting_gil > all.asleep / 4) || !(finding->share >= NOTABLE_SHARE))
        return false;
    finding->text = g_strdup_printf(
        "For %.0f%% of the cores' time, threads queued for Python's global interpreter lock (GIL), "
        "which lets only one of a process's threads run Python code.",
        100 * finding->share);
    for (guint i = 0; i < all.functions->values->len; i++) {
        const struct sliced_function *function = all.functions->values->pdata[i];
        if (2 * function->awaiting_gil <= all.awaiting_gil)
            continue;
        g_autofree char *name = place_at(finding, function->frame->function, function->frame->file,
                                         function->frame->line);
        add_evidence(finding, "Most of them were in %s.", name);
    }
    finding->advice = g_strdup("Use processes in place of threads, as with ProcessPoolExecutor or "
                               "multiprocessing.Pool, or ask for one core.");
    return true;
}

bool find_awaited_rank(const struct evidence *evidence, struct finding *finding)
{
    g_autoptr(GArray) shares = shares_awaiting_peers(evidence->run);
    double most = 0;
    for (guint i = 0; i < shares->len; i++)
        most = fmax(most, g_array_index(shares, double, i));
    g_autoptr(GArray) late = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(int));
    double late_sum = 0;
    double waiting_sum = 0;
    for (int rank = 0; rank < (int)shares->len; rank++) {
        double share = g_array_index(shares, double, rank);
        bool is_late = share <= most - LEAST_LEAD && share < most / 2;
        if (isnan(share))
            continue;
        g_array_append_val(is_late ? late : waiting, rank);
        *(is_late ? &late_sum : &waiting_sum) += share;
    }
    if (!late->len || !(figure_at(evidence->figures, "sampling.samples") >= LEAST_SAMPLES))
        return false;
    g_autofree char *others = text_ranges(waiting);
    finding->rank_set = text_ranges(late);
    finding->share = waiting_sum / waiting->len - late_sum / late->len;
    finding->text = g_strdup_printf(
        "Rank%s %s %s late, and %s%s wait%s for %s in torch.distributed, for %.0f%% of the time.",
        late->len > 1 ? "s" : "", finding->rank_set, late->len > 1 ? "come" : "comes",
        waiting->len > 1 ? "the others" : "rank ", waiting->len > 1 ? "" : others,
        waiting->len > 1 ? "" : "s", late->len > 1 ? "them" : "it",
        100 * waiting_sum / waiting->len);
    explain_lateness(evidence, finding);
    finding->explains_sleep = true;
    finding->advice = g_strdup("Speed up what only the late ranks do. If that is loading data, let "
                               "workers do it ahead of time, as with DataLoader's num_workers.");
    return true;
}
