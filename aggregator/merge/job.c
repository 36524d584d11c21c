#include "aggregator/merge/job.h"

static GArray *gaps_create(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct part_gap));
}

bool gaps_have(const GArray *gaps, enum gap gap)
{
    for (guint i = 0; i < gaps->len; i++) {
        if (g_array_index(gaps, struct part_gap, i).gap == gap)
            return true;
    }
    return false;
}

struct step *job_add_step(struct job *job, const struct part_step *facts)
{
    struct step *step = g_new0(struct step, 1);
    step->facts = *facts;
    step->start_unix_ns = facts->start_unix_ns;
    step->node_indices = g_array_new(FALSE, FALSE, sizeof(int));
    step->nodes = g_array_new(FALSE, FALSE, sizeof(struct node_use));
    step->node_list = "";
    step->gaps = gaps_create();
    step->stops = g_array_new(FALSE, FALSE, sizeof(struct part_stop));
    step->states = states_create();
    g_ptr_array_add(job->steps, step);
    return step;
}

static void free_step(void *data)
{
    struct step *step = data;
    states_free(step->states);
    g_array_unref(step->node_indices);
    g_array_unref(step->nodes);
    g_array_unref(step->gaps);
    g_array_unref(step->stops);
    g_free(step);
}

struct run *job_add_run(struct job *job, const char *key)
{
    struct run *run = g_new0(struct run, 1);
    run->job = job;
    run->key = g_strdup(key);
    run->steps = g_ptr_array_new();
    run->nodes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    run->ranks = g_array_new(FALSE, FALSE, sizeof(int));
    run->unfinalized = g_array_new(FALSE, FALSE, sizeof(int));
    run->gaps = gaps_create();
    run->start_unix_ns = UINT64_MAX;
    run->program_rank = G_MAXINT;
    run->states = states_create();
    g_ptr_array_add(job->runs, run);
    return run;
}

static void free_run(void *data)
{
    struct run *run = data;
    states_free(run->states);
    g_free(run->key);
    g_free(run->id);
    g_ptr_array_unref(run->steps);
    g_hash_table_unref(run->nodes);
    g_clear_pointer(&run->step_nodes, g_array_unref);
    g_clear_pointer(&run->own_nodes, g_array_unref);
    g_array_unref(run->ranks);
    g_array_unref(run->unfinalized);
    g_array_unref(run->gaps);
    g_free(run);
}

struct job *job_create(void)
{
    struct job *job = g_new0(struct job, 1);
    job->steps = g_ptr_array_new_with_free_func(free_step);
    job->runs = g_ptr_array_new_with_free_func(free_run);
    job->parts = g_ptr_array_new_with_free_func(g_free);
    job->problems = g_ptr_array_new_with_free_func(g_free);
    job->allocated = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    job->endings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    job->gaps = gaps_create();
    job->texts = g_string_chunk_new(BUFSIZ);
    job->states = states_create();
    return job;
}

void job_free(struct job *job)
{
    g_ptr_array_unref(job->runs);
    g_ptr_array_unref(job->steps);
    states_free(job->states);
    g_ptr_array_unref(job->parts);
    g_ptr_array_unref(job->problems);
    g_hash_table_unref(job->allocated);
    g_clear_pointer(&job->step_nodes, g_array_unref);
    g_hash_table_unref(job->endings);
    g_array_unref(job->gaps);
    g_string_chunk_free(job->texts);
    g_free(job);
}

bool step_is_of_mpirun(const struct step *step)
{
    static const char *const daemons[] = {
        "orted", "prted", "hydra_pmi_proxy", "pmi_proxy", "hydra_bstrap_proxy", NULL};
    return g_strv_contains(daemons, step->facts.command);
}

GArray *nodes_of_steps(const GPtrArray *steps)
{
    g_autoptr(GPtrArray) arrays = g_ptr_array_sized_new(steps->len);
    for (guint i = 0; i < steps->len; i++)
        g_ptr_array_add(arrays, ((const struct step *)steps->pdata[i])->nodes);
    return nodes_join(arrays);
}

static void add_missing_nodes(GHashTable *missing, const struct step *step)
{
    if (step_has_all_nodes(step))
        return;
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    nodes_add_allocated(names, step->node_list, "");
    for (guint i = 0; i < step->nodes->len; i++)
        g_hash_table_remove(names, g_array_index(step->nodes, struct node_use, i).name);
    g_autoptr(GList) left = g_hash_table_get_keys(names);
    for (const GList *item = left; item; item = item->next)
        g_hash_table_add(missing, g_strdup(item->data));
}

GHashTable *missing_nodes(struct step *const *steps, guint count)
{
    GHashTable *missing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < count; i++)
        add_missing_nodes(missing, steps[i]);
    return missing;
}

const struct step *run_own_step(const struct run *run)
{
    const struct step *step = run->steps->pdata[0];
    bool alone = run->steps->len == 1 && step->runs == 1 && !(step->facts.flags & STEP_IS_SCRIPT);
    return alone || !run->key ? step : NULL;
}

bool run_owns_key(const struct run *run, const char *key)
{
    return run_own_step(run) || g_str_equal(key, run->key);
}

unsigned run_modes(const struct run *run)
{
    unsigned modes = ~0U;
    for (guint i = 0; i < run->steps->len; i++)
        modes &= ((const struct step *)run->steps->pdata[i])->facts.modes;
    return modes;
}

bool run_has_whole_steps(const struct run *run)
{
    return !run_own_step(run) && run->lacks_own_use;
}

bool run_is_folded(const struct run *run)
{
    return run->world_size == 1 && run->ranks->len > 1;
}

bool run_has_all_calls(const struct run *run)
{
    return (run_is_folded(run) || run->ranks->len == (guint)run->world_size) &&
           !gaps_have(run->gaps, GAP_SPOOL_FULL);
}

const struct part_job *job_last_ending(const struct job *job)
{
    static const struct part_job none;
    const struct part_job *last = &none;
    void *ending = NULL;
    GHashTableIter endings;
    g_hash_table_iter_init(&endings, job->endings);
    while (g_hash_table_iter_next(&endings, NULL, &ending))
        last = ((const struct part_job *)ending)->attempt >= last->attempt ? ending : last;
    const struct step *step = job->steps->pdata[job->steps->len - 1];
    return last->attempt < step->facts.attempt ? &none : last;
}

const struct part_job *job_account(const struct job *job, uint32_t attempt)
{
    const struct part_job *ending = g_hash_table_lookup(job->endings, GUINT_TO_POINTER(attempt));
    return ending && ending->cpus ? ending : NULL;
}

bool job_may_have_been_suspended(const struct job *job, uint32_t attempt)
{
    const struct part_job *account = job_account(job, attempt);
    return !account || (account->flags & JOB_WAS_SUSPENDED);
}

const struct step *job_final_step(const struct job *job)
{
    const struct step *last = job->steps->pdata[job->steps->len - 1];
    for (guint i = 0; i < job->steps->len; i++) {
        const struct step *step = job->steps->pdata[i];
        if ((step->facts.flags & STEP_ENDS_JOB) && step->facts.attempt == last->facts.attempt &&
            step_has_all_nodes(step) && !(step->facts.flags & STEP_END_UNSEEN))
            return step;
    }
    return NULL;
}

bool job_has_unprofiled_steps(const struct job *job)
{
    uint64_t launched = job->lost_steps;
    for (guint i = 0; i < job->steps->len; i++)
        launched += !(((struct step *)job->steps->pdata[i])->facts.flags & STEP_IS_SCRIPT);
    return job->launches > launched;
}

bool job_has_left_out_steps(const struct job *job)
{
    return job->lost_steps || job_has_unprofiled_steps(job) || gaps_have(job->gaps, GAP_SSH);
}

bool can_tell_idle(const struct job *job)
{
    bool has_own_step = false;
    guint64 last_number = 0;
    for (guint i = 0; i < job->steps->len; i++) {
        const struct part_step *facts = &((struct step *)job->steps->pdata[i])->facts;
        has_own_step |= (facts->flags & STEP_ENDS_JOB) != 0;
        last_number = MAX(last_number, g_ascii_strtoull(facts->step, NULL, 10));
    }
    /* No script counts the steps of an allocation, but their numbers may show a gap. */
    if (job_has_left_out_steps(job) || (!has_own_step && last_number >= job->steps->len))
        return false;
    const struct part_job *ending = job_last_ending(job);
    return ending->state[0] && !g_str_equal(ending->state, "NODE_FAIL") &&
           !g_str_equal(ending->state, "REQUEUED") && !job->problems->len &&
           (has_own_step || !(ending->flags & JOB_HAS_SCRIPT));
}

unsigned job_threads_per_core(const struct job *job)
{
    unsigned most = 0;
    for (guint i = 0; i < job->steps->len; i++)
        most = MAX(most, ((const struct step *)job->steps->pdata[i])->threads_per_core);
    return most;
}
