#include "reports/diff/pairing.h"

#include "reports/diff/sides.h"

#define RUNS_NAMED 20

static GPtrArray *last_attempt(const json_t *summary)
{
    const json_t *runs = json_object_get(summary, "runs");
    GPtrArray *last = g_ptr_array_new();
    json_int_t attempt = G_MININT64;
    for (size_t i = 0; i < json_array_size(runs); i++)
        attempt = MAX(attempt, integer_at(json_array_get(runs, i), "attempt"));
    for (size_t i = 0; i < json_array_size(runs); i++) {
        if (integer_at(json_array_get(runs, i), "attempt") == attempt)
            g_ptr_array_add(last, json_array_get(runs, i));
    }
    return last;
}

static const json_t *take_partner(GPtrArray *runs, const json_t *run)
{
    for (guint i = 0; i < runs->len; i++) {
        if (g_str_equal(text_at(runs->pdata[i], "app"), text_at(run, "app")))
            return g_ptr_array_remove_index(runs, i);
    }
    return NULL;
}

GArray *pair_runs(const struct diff_job jobs[2])
{
    GArray *pairings = g_array_new(FALSE, FALSE, sizeof(struct pairing));
    g_autoptr(GPtrArray) of_a = last_attempt(jobs[A].summary);
    g_autoptr(GPtrArray) of_b = last_attempt(jobs[B].summary);
    for (guint i = 0; i < of_a->len; i++) {
        struct pairing pairing = {{of_a->pdata[i], take_partner(of_b, of_a->pdata[i])}};
        g_array_append_val(pairings, pairing);
    }
    for (guint i = 0; i < of_b->len; i++)
        g_array_append_vals(pairings, &(struct pairing){{NULL, of_b->pdata[i]}}, 1);
    return pairings;
}

static const json_t *named_run(const struct diff_job *job, int side, struct error *err)
{
    const json_t *runs = json_object_get(job->summary, "runs");
    fail(err, "%s has no run \"%.40s\"; its runs are", side_names[side], job->run_id);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const char *id = text_at(json_array_get(runs, i), "id");
        if (g_str_equal(id, job->run_id))
            return json_array_get(runs, i);
        if (i <= RUNS_NAMED)
            fail(err, "%s%s %s", err->text, i ? "," : "", i < RUNS_NAMED ? id : "...");
    }
    return NULL;
}

static double cost_of(const json_t *run)
{
    return run ? number_at(run, "allocated_cpu_hours") : -1;
}

/* The other side's run, if it is not NULL, is owed its partner. */
static const json_t *run_for(const GArray *pairings, int side, const json_t *other)
{
    const json_t *costliest = NULL;
    for (guint i = 0; i < pairings->len; i++) {
        const struct pairing *pairing = &g_array_index(pairings, struct pairing, i);
        if (other && pairing->runs[!side] == other && pairing->runs[side])
            return pairing->runs[side];
        if (cost_of(pairing->runs[side]) > cost_of(costliest))
            costliest = pairing->runs[side];
    }
    return costliest;
}

static double change_beyond_noise(const struct pairing *pairing)
{
    double a_s = number_at(pairing->runs[A], "elapsed_s");
    double b_s = number_at(pairing->runs[B], "elapsed_s");
    return is_within_noise(a_s, b_s) ? 0 : fabs(b_s - a_s);
}

/* It starts from the costliest, so that a `mkdir` in both jobs does not stand for a solver whose
 * name has changed. */
static struct pairing most_changed(const GArray *pairings)
{
    const json_t *costliest = run_for(pairings, A, NULL);
    struct pairing best = {{costliest, run_for(pairings, B, costliest)}};
    for (guint i = 0; i < pairings->len; i++) {
        const struct pairing *pairing = &g_array_index(pairings, struct pairing, i);
        if (pairing->runs[A] && pairing->runs[B] &&
            change_beyond_noise(pairing) > change_beyond_noise(&best))
            best = *pairing;
    }
    return best;
}

int choose_runs(struct pairing *chosen, const struct diff_job jobs[2], const GArray *pairings,
                struct error *err)
{
    *chosen = (struct pairing){0};
    for (int side = A; side <= B; side++) {
        if (!run_for(pairings, side, NULL))
            return fail(err, "%s has no run to compare", jobs[side].folder);
        if (jobs[side].run_id && !(chosen->runs[side] = named_run(&jobs[side], side, err)))
            return -1;
    }
    if (!chosen->runs[A] && !chosen->runs[B])
        *chosen = most_changed(pairings);
    for (int side = A; side <= B; side++) {
        if (!chosen->runs[side])
            chosen->runs[side] = run_for(pairings, side, chosen->runs[!side]);
    }
    return 0;
}
