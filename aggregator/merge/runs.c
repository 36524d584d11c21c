#include "aggregator/merge/runs.h"

#include "formats/clock.h"

/* The watcher's polls are closer together. */
#define LATELY_NS (5ULL * NS_PER_SECOND)

static void add_to_node(struct run *run, struct step *step, const struct node_use *node,
                        const struct part_rank *rank)
{
    if (!g_ptr_array_find(run->steps, step, NULL)) {
        g_ptr_array_add(run->steps, step);
        step->runs++;
    }
    struct node_use use = node_use_of_rank(node->name, rank);
    struct node_use *sum = g_hash_table_lookup(run->nodes, node->name);
    run->lacks_own_use |= !(rank->flags & RANK_HAS_USE);
    if (sum) {
        node_use_add(sum, &use);
        return;
    }
    sum = g_new(struct node_use, 1);
    *sum = use;
    g_hash_table_insert(run->nodes, (void *)sum->name, sum);
}

static void add_times(struct run *run, const struct part_rank *rank)
{
    run->start_unix_ns = MIN(run->start_unix_ns, rank->start_unix_ns);
    run->end_unix_ns = MAX(run->end_unix_ns, rank->start_unix_ns + rank->elapsed_ns);
    if (rank->elapsed_ns > run->longest_rank_ns) {
        run->longest_rank_ns = rank->elapsed_ns;
        run->stopped_ns = MIN(rank->stopped_ns, rank->elapsed_ns);
    }
    run->cpu_ns = add_measured(run->cpu_ns, rank->cpu_ns);

    uint64_t useful_ns = rank->working_ns - rank->working_mpi_ns;
    run->span_ns = MAX(run->span_ns, rank->working_ns);
    run->working_ns_sum += (double)rank->working_ns;
    run->cpu_wait_ns_sum += (double)MIN(rank->cpu_wait_ns, rank->working_ns);
    run->useful_ns_sum += (double)useful_ns;
    if (useful_ns > run->useful_ns_max) {
        run->useful_ns_max = useful_ns;
        run->busiest_rank = rank->rank;
    }
}

static void add_unfinished(struct run *run, const struct part_rank *rank)
{
    run->unfinished_ranks++;
    if ((rank->flags & RANK_EXITED) && !rank->exit_code)
        g_array_append_val(run->unfinalized, rank->rank);
    if (rank->last_call_ns >= LATELY_NS)
        return;
    if (!(rank->flags & RANK_EXITED) &&
        rank->running_unix_ns + LATELY_NS >= rank->start_unix_ns + rank->elapsed_ns)
        run->active_ranks++;
    else
        run->still_ranks++;
}

void run_add_rank(struct run *run, struct step *step, const struct node_use *node,
                  const struct part_rank *rank)
{
    add_to_node(run, step, node, rank);
    if (rank->rank < run->program_rank) {
        run->program_rank = rank->rank;
        memcpy(run->program, rank->program, sizeof run->program);
        memcpy(run->app, rank->app, sizeof run->app);
        memcpy(run->library, rank->library, sizeof run->library);
    }
    run->world_size = MAX(run->world_size, rank->world_size);
    run->launched_together += rank->flags & RANK_OF_SEVERAL ? 1 : 0;
    run->works_while_in_mpi |= (rank->flags & RANK_WORKS_WHILE_IN_MPI) != 0;
    run->exited_ranks += rank->flags & RANK_EXITED ? 1 : 0;
    run->exit_code = MAX(run->exit_code, rank->exit_code & UINT8_MAX);
    g_array_append_val(run->ranks, rank->rank);
    if (!(rank->flags & RANK_FINISHED))
        add_unfinished(run, rank);
    add_times(run, rank);
}

static bool launched_others(const struct job *job, const struct step *script)
{
    for (guint i = 0; i < job->steps->len; i++) {
        const struct step *step = job->steps->pdata[i];
        if (step != script && step->facts.attempt == script->facts.attempt)
            return true;
    }
    return false;
}

/* srun itself takes some of a script's CPU time for each step. */
static bool worked_itself(const struct job *job, const struct step *script)
{
    const double allowance_ns = 1e9 + 5e7 * job->steps->len;
    return script->cpu_ns != NOT_MEASURED &&
           (double)script->cpu_ns > MAX(allowance_ns, 0.1 * (double)script->elapsed_ns);
}

static void add_runs_without_mpi(struct job *job)
{
    for (guint i = 0; i < job->steps->len; i++) {
        struct step *step = job->steps->pdata[i];
        bool only_launched = (step->facts.flags & STEP_IS_SCRIPT) && !step->is_notable &&
                             launched_others(job, step) && !worked_itself(job, step);
        if (step->runs || only_launched)
            continue;
        struct run *run = job_add_run(job, NULL);
        g_ptr_array_add(run->steps, step);
        memcpy(run->program, step->facts.command, sizeof run->program);
        memcpy(run->app, step->app, sizeof run->app);
        run->start_unix_ns = step->start_unix_ns;
    }
}

/* What no process can tell stays the steps': the binding, the limits, and that a file system does
 * not count its bytes. */
static void take_own_use(struct node_use *use, const struct node_use *own, bool was_suspended)
{
    use->start_unix_ns = own->start_unix_ns;
    use->end_unix_ns = own->end_unix_ns;
    use->stopped_ns = was_suspended ? own->stopped_ns : 0;
    use->cpu_ns = own->cpu_ns;
    use->bytes_read = own->bytes_read;
    use->bytes_written = own->bytes_written;
    if (use->storage_bytes_read != NOT_MEASURED)
        use->storage_bytes_read = own->storage_bytes_read;
    if (use->storage_bytes_written != NOT_MEASURED)
        use->storage_bytes_written = own->storage_bytes_written;
    if (!(use->flags & OUT_OF_MEMORY) && use->peak_memory_bytes != NOT_MEASURED)
        use->peak_memory_bytes = own->peak_memory_bytes;
    use->flags = (use->flags & ~(unsigned)(CPU_ESTIMATED | IO_ESTIMATED)) | own->flags;
}

static GArray *own_nodes_of(const struct run *run)
{
    if (run_own_step(run) || run_has_whole_steps(run))
        return g_array_ref(run->step_nodes);
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(struct node_use));
    for (guint i = 0; i < run->step_nodes->len; i++) {
        struct node_use use = g_array_index(run->step_nodes, struct node_use, i);
        const struct node_use *own = g_hash_table_lookup(run->nodes, use.name);
        if (!own)
            continue;
        take_own_use(&use, own, run->stopped_ns > 0);
        g_array_append_val(nodes, use);
    }
    return nodes;
}

/* A step on a thousand nodes may have as many runs, so those of one step share one array. */
static GArray *step_nodes_of(const struct run *run, GHashTable *by_step)
{
    if (run->steps->len > 1)
        return nodes_of_steps(run->steps);
    if (!g_hash_table_contains(by_step, run->steps->pdata[0]))
        g_hash_table_insert(by_step, run->steps->pdata[0], nodes_of_steps(run->steps));
    return g_array_ref(g_hash_table_lookup(by_step, run->steps->pdata[0]));
}

static int compare_runs(const void *first, const void *second)
{
    const struct run *one = *(struct run *const *)first;
    const struct run *other = *(struct run *const *)second;
    return COMPARE(one->start_unix_ns, other->start_unix_ns);
}

/* A script's part arrives last, so it names a run only if no other step does. */
static const struct step *naming_step(const struct run *run)
{
    for (guint i = 0; i < run->steps->len; i++) {
        const struct step *step = run->steps->pdata[i];
        if (!(step->facts.flags & STEP_IS_SCRIPT))
            return step;
    }
    return run->steps->pdata[0];
}

/* Step 3's runs are 3, 3.1, 3.2; after one requeue they are 3-r1, 3.1-r1, 3.2-r1. */
static void name_runs(struct job *job)
{
    bool is_cron = job_last_ending(job)->flags & JOB_IS_CRON;
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < job->runs->len; i++) {
        struct run *run = job->runs->pdata[i];
        const struct step *step = naming_step(run);
        unsigned earlier = GPOINTER_TO_UINT(g_hash_table_lookup(named, step));
        g_hash_table_insert(named, (void *)step, GUINT_TO_POINTER(earlier + 1));
        GString *id = g_string_new(step->facts.step);
        if (earlier)
            g_string_append_printf(id, ".%u", earlier);
        run->requeues = is_cron ? 0 : step->facts.attempt;
        if (run->requeues)
            g_string_append_printf(id, "-r%u", run->requeues);
        run->id = g_string_free(id, FALSE);
    }
}

void runs_finish(struct job *job)
{
    add_runs_without_mpi(job);
    g_ptr_array_sort(job->runs, compare_runs);
    name_runs(job);
    g_autoptr(GHashTable) by_step =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < job->runs->len; i++) {
        struct run *run = job->runs->pdata[i];
        const struct step *step = run->steps->pdata[0];
        if (!job_may_have_been_suspended(job, step->facts.attempt))
            run->own_stop_ns = run->stopped_ns;
        run->stopped_ns -= run->own_stop_ns;
        run->step_nodes = step_nodes_of(run, by_step);
        run->own_nodes = own_nodes_of(run);
    }
}
