#include "aggregator/budget/model.h"

#include <float.h>

#include "aggregator/budget/budget.h"

/* Sums of doubles miss by less than this share. */
#define ROUNDING 1e-12

/* With more of the time unknown, a low waste would say nothing. */
#define MOST_UNKNOWN 0.9

/* NAN only if neither was measured. */
static double sum_of(double one, double other)
{
    return isnan(one) ? other : one + or_zero(other);
}

/* The factor that brings the seconds down to what is left. */
static double fitting(double seconds, double left_s)
{
    return seconds > left_s ? left_s / seconds : 1;
}

double share_of_span(const struct rank_times *times, double seconds)
{
    return times->span_s > 0 ? MIN(or_zero(seconds) / (times->span_s * times->count), 1) : 0;
}

void core_use_add_ranks(struct core_use *use, const struct rank_times *times)
{
    /* A rank that has finished early mostly waits for the others within MPI_Finalize. */
    double mpi_s = times->start_s + times->calls_s + fmax(times->early_s, times->end_s);
    /* A rank holds one core, or its share of one. */
    double useful_s = fmax(use->useful_s + times->useful_s, 0);
    /* Threads that outnumber the cores then queue for them within the runtime, and not in work. */
    if (use->has_brief_work)
        use->spin_s = fmin(use->spin_s, fmax(use->allocated_s - useful_s - mpi_s, 0));
    double cores = fitting(fmax(times->held_s, mpi_s + use->spin_s + useful_s), use->allocated_s);
    use->mpi_s = cores * mpi_s;
    use->spin_s *= cores;
    use->useful_s = cores * useful_s;
    use->cpu_wait_s = cores * fmax(use->cpu_wait_s, times->cpu_wait_s);
}

/* Takes out what only rounding has left, and sums the waste. */
static void finish(struct budget *budget)
{
    budget->wasted_s = 0;
    for (enum cause cause = 0; cause < CAUSES; cause++) {
        if (budget->seconds[cause] < ROUNDING * budget->allocated_s)
            budget->seconds[cause] = 0;
        budget->wasted_s += cause_infos[cause].is_waste ? or_zero(budget->seconds[cause]) : 0;
    }
    if (budget->seconds[CAUSE_UNKNOWN] > MOST_UNKNOWN * budget->allocated_s)
        budget->wasted_s = NAN;
}

/* Sets the causes for which a core had a thread, and returns the time that is left. */
static double set_occupied(double *seconds, const struct core_use *use)
{
    double busy_s = fmin(use->busy_s, use->allocated_s);
    double awake_s = or_zero(use->mpi_s) + use->spin_s + use->useful_s;
    /* A rank that waits while its core runs another of the job's costs nothing. */
    double wait_s = fmin(or_zero(use->cpu_wait_s), fmin(use->allocated_s - busy_s, awake_s));
    /* A rank's clock runs on while it waits for a CPU, within MPI and outside. */
    double clocked_s = or_zero(use->mpi_s) + use->spin_s;
    double in_runtimes =
        use->wait_in_mpi > 0 ? use->wait_in_mpi : clocked_s / fmax(awake_s, DBL_MIN);
    double in_work_s = CLAMP(wait_s * (1 - in_runtimes), wait_s - clocked_s, use->useful_s);
    double runtimes_s = fmax(clocked_s - (wait_s - in_work_s), 0);
    double on_cpu = clocked_s > 0 ? runtimes_s / clocked_s : 1;
    /* Some MPIs spin and some sleep. So CPU time goes to the ranks' own work first, then to their
     * time in MPI, and what is beyond both is that of further threads. */
    double compute_s = fmax(fmin(busy_s, use->useful_s - in_work_s), busy_s - runtimes_s);
    seconds[CAUSE_COMPUTE] = compute_s;
    seconds[CAUSE_MPI] = on_cpu * use->mpi_s;
    seconds[CAUSE_OPENMP] = use->has_openmp ? on_cpu * use->spin_s : NAN;
    seconds[CAUSE_CPU_WAIT] = isnan(use->cpu_wait_s) && !use->has_waits ? NAN : wait_s;
    return fmax(use->allocated_s - compute_s - runtimes_s - wait_s, 0);
}

/* Gives the pauses their part of the time for which cores ran nothing, and returns the rest. While
 * a GPU is busy its cores wait for that, whatever they sleep on. */
static double add_pauses(double *seconds, const struct core_use *use, double left_s)
{
    static const enum cause causes[PAUSES] = {CAUSE_IO_WAIT, CAUSE_BLOCKED, CAUSE_CPU_WAIT,
                                              CAUSE_OPENMP, CAUSE_OPENMP};
    double claims_s[PAUSES];
    double seen_s = 0;
    for (enum pause pause = 0; pause < PAUSES; pause++) {
        bool is_measured = causes[pause] == CAUSE_OPENMP ? use->has_openmp : use->has_waits;
        double counted_s = pause == PAUSE_FOR_CPU ? or_zero(seconds[CAUSE_CPU_WAIT]) : 0;
        claims_s[pause] =
            is_measured ? fmax(use->pauses_s[pause] - counted_s, 0) * (1 - or_zero(use->gpu_busy))
                        : NAN;
        seen_s += pause == PAUSE_BEFORE_OPENMP ? 0 : or_zero(claims_s[pause]);
    }
    double factor = fitting(seen_s, left_s);
    for (enum pause pause = 0; pause < PAUSES; pause++) {
        /* MIN, unlike fmin, keeps a NAN in its second argument. */
        double taken_s = MIN(left_s, claims_s[pause] * factor);
        seconds[causes[pause]] = sum_of(seconds[causes[pause]], taken_s);
        left_s -= or_zero(taken_s);
    }
    return left_s;
}

/* Without the ranks' clocks, their CPU time in MPI has been taken for computing. */
static void move_sampled_mpi(struct budget *budget, const struct core_use *use)
{
    double *seconds = budget->seconds;
    double busy_s = fmin(use->busy_s, use->allocated_s);
    seconds[CAUSE_MPI] = fmin(use->sampled_mpi_share * busy_s, seconds[CAUSE_COMPUTE]);
    seconds[CAUSE_COMPUTE] -= seconds[CAUSE_MPI];
    budget->is_mpi_estimated = true;
}

struct budget run_budget(const struct core_use *run)
{
    struct budget budget = budget_unmeasured(run->allocated_s);
    double *seconds = budget.seconds;
    if (isnan(run->busy_s)) {
        seconds[CAUSE_MPI] = run->mpi_s;
        seconds[CAUSE_UNKNOWN] = fmax(run->allocated_s - or_zero(run->mpi_s), 0);
    } else if (run->has_others || isnan(run->gpu_busy)) {
        seconds[CAUSE_UNKNOWN] = add_pauses(seconds, run, set_occupied(seconds, run));
    } else {
        double left_s = set_occupied(seconds, run);
        seconds[CAUSE_GPU_WAIT] = left_s * run->gpu_busy;
        seconds[CAUSE_IDLE] = add_pauses(seconds, run, left_s * (1 - run->gpu_busy));
        seconds[CAUSE_UNKNOWN] = 0;
    }
    if (run->is_mpi_sampled && !isnan(run->busy_s))
        move_sampled_mpi(&budget, run);
    finish(&budget);
    return budget;
}

static void add_budget(struct budget *sum, const struct core_use *use)
{
    struct budget more = run_budget(use);
    for (enum cause cause = 0; cause < CAUSES; cause++)
        sum->seconds[cause] = sum_of(sum->seconds[cause], more.seconds[cause]);
    sum->is_mpi_estimated |= more.is_mpi_estimated;
}

/* Runs that overlap each claim the cores that they share, so their sum may be too much. A core
 * counts for the run that had most to do on it: the causes get their share in this order. */
static void fit_overlap(struct budget *budget)
{
    static const int turns[CAUSES] = {
        [CAUSE_COMPUTE] = 0,  [CAUSE_MPI] = 0,     [CAUSE_OPENMP] = 0,
        [CAUSE_CPU_WAIT] = 1, [CAUSE_IO_WAIT] = 1, [CAUSE_BLOCKED] = 1,
        [CAUSE_GPU_WAIT] = 2, [CAUSE_IDLE] = 2,    [CAUSE_UNKNOWN] = 2};
    double left_s = budget->allocated_s;
    for (int turn = 0; turn <= turns[CAUSE_UNKNOWN]; turn++) {
        double claimed_s = 0;
        for (enum cause cause = 0; cause < CAUSES; cause++)
            claimed_s += turns[cause] == turn ? or_zero(budget->seconds[cause]) : 0;
        for (enum cause cause = 0; cause < CAUSES; cause++)
            budget->seconds[cause] *= turns[cause] == turn ? fitting(claimed_s, left_s) : 1;
        left_s = fmax(left_s - claimed_s, 0);
    }
}

/* What is left of the job without the runs whose CPU time is known: the script's other commands,
 * cores that no step was given, and the other runs. A run that mpirun started and that was killed
 * is such a one, but its steps' CPU time is known. */
static struct core_use rest_of_job(const struct core_use *job, const GArray *runs)
{
    struct core_use rest = *job;
    double with_gpu_s = job->gpu_busy * job->allocated_s;
    rest.mpi_s = rest.cpu_wait_s = NAN;
    rest.useful_s = 0;
    for (guint i = 0; i < runs->len; i++) {
        const struct core_use *run = &g_array_index(runs, struct core_use, i);
        if (isnan(run->busy_s)) {
            rest.mpi_s = sum_of(rest.mpi_s, run->mpi_s);
            rest.spin_s += run->spin_s;
            rest.useful_s += run->useful_s;
            rest.cpu_wait_s = sum_of(rest.cpu_wait_s, run->cpu_wait_s);
        } else {
            rest.allocated_s -= run->allocated_s;
            rest.cpu_s -= run->cpu_s;
            for (enum pause pause = 0; pause < PAUSES; pause++)
                rest.pauses_s[pause] = fmax(rest.pauses_s[pause] - run->pauses_s[pause], 0);
            with_gpu_s -= or_zero(run->gpu_busy) * run->allocated_s;
        }
    }
    rest.busy_s = isnan(rest.cpu_s) ? NAN : CLAMP(rest.cpu_s, 0, job->allocated_s);
    /* Where runs overlap they seem to leave no room for it. */
    double needed_s = fmax(or_zero(rest.busy_s), or_zero(rest.mpi_s) + rest.spin_s + rest.useful_s);
    rest.allocated_s = fmax(rest.allocated_s, needed_s);
    rest.gpu_busy = CLAMP(with_gpu_s / fmax(rest.allocated_s, DBL_MIN), 0, 1);
    return rest;
}

struct budget job_budget(const struct core_use *job, const GArray *runs)
{
    struct budget budget = budget_unmeasured(job->allocated_s);
    for (guint i = 0; i < runs->len; i++) {
        const struct core_use *run = &g_array_index(runs, struct core_use, i);
        if (!isnan(run->busy_s))
            add_budget(&budget, run);
    }
    struct core_use rest = rest_of_job(job, runs);
    add_budget(&budget, &rest);
    fit_overlap(&budget);
    finish(&budget);
    return budget;
}

void set_budgets(json_t *owner, const struct budget *budget, const struct gpu_budget *gpus)
{
    json_object_set_new(owner, "budget", budget_json(budget));
    json_object_set_new(owner, "gpu_budget", gpu_budget_json(gpus));
}
