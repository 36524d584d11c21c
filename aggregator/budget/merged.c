/* The budgets of a merged job and of its runs. */

#include "aggregator/budget/budget.h"
#include "aggregator/budget/model.h"
#include "aggregator/topics/gpus.h"
#include "aggregator/topics/job/job.h"
#include "aggregator/topics/mpi/mpi.h"
#include "aggregator/topics/openmp.h"
#include "aggregator/topics/samples/static_mpi.h"
#include "aggregator/topics/waits.h"
#include "formats/clock.h"

static double in_cores(double cpus, const struct step *step)
{
    return cpus / MAX(step->threads_per_core, 1);
}

struct rank_times run_rank_times(const struct run *run)
{
    struct efficiency efficiency = run_efficiency(run);
    struct rank_times times = {
        .count = run->ranks->len,
        .span_s = isnan(efficiency.parallel) ? NAN : measured_seconds(run->span_ns),
        .busiest_s = measured_seconds(run->useful_ns_max),
        .useful_s = run->useful_ns_sum / NS_PER_SECOND,
        .calls_s = fmax(run->working_ns_sum - run->useful_ns_sum, 0) / NS_PER_SECOND,
        .cpu_wait_s = run->cpu_wait_ns_sum > 0 ? run->cpu_wait_ns_sum / NS_PER_SECOND : NAN};
    /* One-rank worlds need not be there at the same time, and wait for no other. */
    if (!run_is_folded(run)) {
        double span_ns = (double)run->span_ns * run->ranks->len;
        times.held_s = efficiency.elapsed_s * run->ranks->len;
        times.early_s = fmax(span_ns - run->working_ns_sum, 0) / NS_PER_SECOND;
    }
    g_autoptr(GList) functions = g_hash_table_get_values(run_mpi(run)->functions);
    for (const GList *item = functions; item; item = item->next) {
        const struct part_function *function = item->data;
        if (function->group == GROUP_SETUP)
            rank_times_add_setup(&times, function->name, (double)function->time_ns / NS_PER_SECOND);
    }
    return times;
}

/* One thread on each core is a full use of it, and more on one node do not make up for another. */
static void set_cpu_time_by_node(struct core_use *use, const struct step *step, double elapsed_s)
{
    use->cpu_s = use->busy_s = 0;
    for (guint i = 0; i < step->nodes->len; i++) {
        const struct node_use *node = &g_array_index(step->nodes, struct node_use, i);
        double held_s = elapsed_s * node->cpus;
        /* MIN, unlike fmin, keeps a NAN in its second argument. */
        use->cpu_s += MIN(held_s, measured_seconds(node->cpu_ns));
        use->busy_s += MIN(in_cores(held_s, step), measured_seconds(node->cpu_ns));
    }
}

/* A script has all of the job's cores on its node, but those that its steps were given are theirs.
 */
static void leave_out_steps(struct core_use *use, const struct job *job, const struct step *script)
{
    double lent_s = 0;
    for (guint i = 0; i < job->steps->len; i++) {
        const struct step *step = job->steps->pdata[i];
        if (step == script || step->facts.attempt != script->facts.attempt)
            continue;
        for (guint j = 0; j < step->nodes->len; j++) {
            const struct node_use *node = &g_array_index(step->nodes, struct node_use, j);
            if (g_str_equal(node->name, script->facts.node))
                lent_s += in_cores(node->cpus, step) * measured_seconds(step->elapsed_ns);
        }
    }
    use->allocated_s = fmax(use->allocated_s - lent_s, fmax(use->busy_s, 0));
    use->has_others = job_has_left_out_steps(job);
}

/* The GPUs of one node in one attempt. Times are summed over them. */
struct node_gpus {
    const char *node;
    uint32_t attempt;
    unsigned count;
    double seen_s; /* by a step */
    double busy_s; /* NAN if one could not be read */
};

static void add_gpu(struct map *nodes, struct map *seen_until, const struct step *step,
                    const struct node_gpu *entry)
{
    uint32_t attempt = step->facts.attempt;
    struct node_gpus *node = map_get(nodes, KEY(attempt, (uintptr_t)entry->node),
                                     &(struct node_gpus){.node = entry->node, .attempt = attempt});
    struct map_key gpu = KEY((uintptr_t)node, entry->gpu.index);
    node->count += !map_find(seen_until, gpu);
    uint64_t *until = map_get(seen_until, gpu, NULL);
    uint64_t from = MAX(*until, step->start_unix_ns);
    if (step->end_unix_ns <= from)
        return;
    *until = step->end_unix_ns;
    /* A step that was suspended has less time than lies between its start and its end. */
    double seconds = (double)step->elapsed_ns / NS_PER_SECOND * (double)(*until - from) /
                     (double)(*until - step->start_unix_ns);
    node->seen_s += seconds;
    node->busy_s += seconds * CLAMP(entry->gpu.busy, 0, 1);
}

/* Of two that start together, the longer has seen all that the other has. */
static int compare_starts(const void *first, const void *second)
{
    const struct step *one = *(struct step *const *)first;
    const struct step *other = *(struct step *const *)second;
    int order = COMPARE(one->start_unix_ns, other->start_unix_ns);
    return order ? order : COMPARE(other->end_unix_ns, one->end_unix_ns);
}

/* The struct node_gpus of these struct step, for the nodes that have any. A step measures a GPU
 * whoever uses it, so the time for which steps overlap counts once. */
static GPtrArray *gpus_by_node(const GPtrArray *steps)
{
    g_autoptr(GPtrArray) in_order = pointers_sorted(steps, compare_starts);
    g_autoptr(map_t) nodes = map_create(sizeof(struct node_gpus), g_free);
    g_autoptr(map_t) seen_until = map_create(sizeof(uint64_t), g_free); /* in Unix time, by GPU */
    for (guint i = 0; i < in_order->len; i++) {
        const struct step *step = in_order->pdata[i];
        for (guint j = 0; j < step_gpus(step)->len; j++)
            add_gpu(nodes, seen_until, step, &g_array_index(step_gpus(step), struct node_gpu, j));
    }
    return g_ptr_array_ref(nodes->values);
}

static double cpus_on(const GArray *nodes, const char *name)
{
    const struct node_use *node =
        bsearch(&name, nodes->data, nodes->len, sizeof *node, compare_node_names);
    return node ? node->cpus : 0;
}

/* A node's cores are shared out evenly among its GPUs. */
static struct gpu_budget take_gpus_of_run(struct core_use *use, const struct run *run,
                                          double elapsed_s)
{
    struct gpu_budget budget = {0, 0};
    g_autoptr(GPtrArray) gpus = gpus_by_node(run->steps);
    if (gpus->len == 0)
        return budget;
    const GArray *nodes = run->step_nodes;
    double all_cpus = MAX(nodes_total(nodes).cpus, 1);
    for (guint i = 0; i < gpus->len; i++) {
        const struct node_gpus *node = gpus->pdata[i];
        double busy = node->seen_s > 0 ? node->busy_s / node->seen_s : NAN;
        budget.allocated_s += node->count * elapsed_s;
        budget.busy_s += node->count * elapsed_s * busy;
        use->gpu_busy += busy * cpus_on(nodes, node->node) / all_cpus;
    }
    use->gpu_busy = MIN(1, use->gpu_busy);
    return budget;
}

static double blocked_s(const double seconds[WAIT_KINDS])
{
    return seconds[WAIT_LOCK] + seconds[WAIT_PIPE] + seconds[WAIT_SOCKET] + seconds[WAIT_POLL] +
           seconds[WAIT_TIMER] + seconds[WAIT_OTHER];
}

static void set_pauses(struct core_use *use, const struct wait_totals *waits,
                       const struct openmp_totals *openmp)
{
    use->has_waits = waits->is_measured;
    use->has_openmp = openmp->is_measured;
    use->pauses_s[PAUSE_FOR_FILE] = waits->core_s[WAIT_FILE];
    use->pauses_s[PAUSE_BLOCKED] = blocked_s(waits->core_s);
    use->pauses_s[PAUSE_FOR_CPU] = waits->core_s[WAIT_CPU];
    use->pauses_s[PAUSE_IN_OPENMP] = waits->core_s[WAIT_OPENMP];
    use->pauses_s[PAUSE_BEFORE_OPENMP] = openmp->unborn_s;
}

/* The clocks in the processes run on while a thread sleeps, so the watcher's sleeps are taken out.
 */
static void set_clocks(struct core_use *use, const struct run *run, const struct wait_totals *waits,
                       const struct openmp_totals *openmp)
{
    struct rank_times times =
        run->key ? run_rank_times(run) : (struct rank_times){.cpu_wait_s = NAN};
    use->useful_s = -waits->thread_s[WAIT_FILE] - blocked_s(waits->thread_s);
    if (openmp->is_measured && openmp->most_threads) {
        /* A rank's own clock has all of its main thread's time. */
        use->useful_s += openmp->work_s + openmp->unknown_s - (run->key ? openmp->primary_s : 0);
        use->spin_s =
            fmax(openmp_wait_s(openmp) - openmp->unborn_s - waits->thread_s[WAIT_OPENMP], 0);
    }
    use->has_brief_work = use->spin_s > 0 && has_brief_work(openmp, run);
    if (waits->is_measured && (use->spin_s > 0 || isnan(times.cpu_wait_s)))
        use->cpu_wait_s = waits->thread_s[WAIT_CPU];
    else if (run->cpu_wait_ns_sum > 0)
        use->wait_in_mpi = run_cpu_wait_in_mpi(run);
    core_use_add_ranks(use, &times);
}

static struct core_use use_of_run(const struct run *run, struct gpu_budget *gpus)
{
    struct efficiency efficiency = run_efficiency(run);
    const struct step *own = run_own_step(run);
    struct core_use use = {.allocated_s =
                               in_cores(efficiency.allocated_cpu_s, run->steps->pdata[0]),
                           .cpu_wait_s = NAN};
    if (own)
        set_cpu_time_by_node(&use, own, efficiency.elapsed_s);
    else
        use.cpu_s = use.busy_s = MIN(1, efficiency.cpu) * efficiency.allocated_cpu_s;
    if (own && (own->facts.flags & STEP_IS_SCRIPT))
        leave_out_steps(&use, run->job, own);
    struct wait_totals waits = run_wait_totals(run);
    struct openmp_totals openmp = run_openmp_totals(run);
    set_pauses(&use, &waits, &openmp);
    set_clocks(&use, run, &waits, &openmp);
    if (!run->key && may_hide_mpi(run->steps->pdata[0]))
        use.mpi_s = NAN;
    use.sampled_mpi_share = sampled_mpi_share(run);
    use.is_mpi_sampled = !isnan(use.sampled_mpi_share);
    *gpus = take_gpus_of_run(&use, run, efficiency.elapsed_s);
    return use;
}

void set_run_budget(json_t *run_summary, const struct run *run)
{
    struct gpu_budget gpus;
    struct core_use use = use_of_run(run, &gpus);
    struct budget budget = run_budget(&use);
    set_budgets(run_summary, &budget, &gpus);
}

/* A job holds its GPUs between its steps too. They were idle then, unless others had work on them.
 */
static struct gpu_budget take_gpus_of_job(struct core_use *use, const struct job *job)
{
    struct gpu_budget budget = {0, 0};
    g_autoptr(GPtrArray) gpus = gpus_by_node(job->steps);
    if (gpus->len == 0)
        return budget;
    const GArray *nodes = job->step_nodes;
    double with_gpu_cpu_s = 0;
    for (guint i = 0; i < gpus->len; i++) {
        const struct node_gpus *node = gpus->pdata[i];
        double held_s = node->count * attempt_allocation(job, node->attempt).elapsed_s;
        double cpus = GPOINTER_TO_UINT(g_hash_table_lookup(job->allocated, node->node));
        budget.allocated_s += use->has_others ? node->seen_s : fmax(held_s, node->seen_s);
        budget.busy_s += node->busy_s;
        with_gpu_cpu_s += fmax(cpus, cpus_on(nodes, node->node)) * node->busy_s / node->count;
    }
    if (use->allocated_s > 0)
        use->gpu_busy = with_gpu_cpu_s / MAX(job_threads_per_core(job), 1) / use->allocated_s;
    return budget;
}

void set_job_budget(json_t *summary, const struct job *job)
{
    const struct step *first = job->steps->pdata[0];
    struct core_use use = {.allocated_s = job->allocation.core_s,
                           .has_others =
                               !can_tell_idle(job) && !(first->facts.flags & STEP_WITHOUT_SLURM)};
    for (guint i = 0; i < job->steps->len; i++) {
        const struct step *step = job->steps->pdata[i];
        use.cpu_s += measured_seconds(step->cpu_ns);
        use.has_others |= !step_has_all_nodes(step);
    }
    const GArray *nodes = job->step_nodes;
    use.cpu_s += measured_seconds(nodes_total(nodes).login_cpu_ns);
    struct gpu_budget gpus;
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct core_use));
    for (guint i = 0; i < job->runs->len; i++) {
        struct core_use of_run = use_of_run(job->runs->pdata[i], &gpus);
        g_array_append_val(runs, of_run);
    }
    struct wait_totals waits = job_wait_totals(job);
    struct openmp_totals openmp = job_openmp_totals(job);
    set_pauses(&use, &waits, &openmp);
    gpus = take_gpus_of_job(&use, job);
    struct budget budget = job_budget(&use, runs);
    set_budgets(summary, &budget, &gpus);
}
