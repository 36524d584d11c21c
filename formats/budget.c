#include "formats/budget.h"

const struct cause_info cause_infos[CAUSES] = {
    [CAUSE_COMPUTE] = {"compute_s", "computing", false},
    [CAUSE_MPI] = {"mpi_s", "in MPI", true},
    [CAUSE_OPENMP] = {"openmp_s", "waiting in OpenMP", true},
    [CAUSE_GPU_WAIT] = {"gpu_wait_s", "beside a busy GPU", false},
    [CAUSE_IO_WAIT] = {"io_wait_s", "waiting for files", true},
    [CAUSE_BLOCKED] = {"blocked_s", "blocked", true},
    [CAUSE_CPU_WAIT] = {"cpu_wait_s", "waiting for a CPU", true},
    [CAUSE_IDLE] = {"idle_s", "idle", true},
    [CAUSE_UNKNOWN] = {"unknown_s", "not measured", false},
};

void rank_times_add_setup(struct rank_times *times, const char *function, double seconds)
{
    if (g_str_has_suffix(function, "inalize"))
        times->end_s += seconds;
    else
        times->start_s += seconds;
}

bool is_setup(const json_t *function)
{
    return g_str_equal(text_at(function, "group"), "setup");
}

struct rank_times rank_times_read(const json_t *run)
{
    double count = or_zero(bounded_at(run, "ranks", GREATEST_FIGURE));
    double parallel = bounded_at(run, "efficiency.parallel", 1);
    double span_s = bounded_at(run, "mpi.span_s", GREATEST_FIGURE);
    struct rank_times times = {.count = count,
                               .span_s = isnan(parallel) ? NAN : span_s,
                               .busiest_s = span_s * bounded_at(run, "efficiency.communication", 1),
                               .cpu_wait_s = bounded_at(run, "mpi.cpu_wait_s", GREATEST_FIGURE),
                               .held_s =
                                   count * or_zero(bounded_at(run, "elapsed_s", GREATEST_FIGURE))};
    if (isnan(times.span_s)) {
        times.calls_s = or_zero(bounded_at(run, "mpi.time_s", GREATEST_FIGURE));
        times.useful_s = fmax(times.held_s - times.calls_s, 0);
        return times;
    }
    times.useful_s = parallel * count * span_s;
    double in_mpi_s = count * span_s - times.useful_s;
    times.early_s = or_zero(bounded_at(run, "mpi.finalize_wait_s", in_mpi_s));
    times.calls_s = in_mpi_s - times.early_s;
    const char *name = NULL;
    json_t *function = NULL;
    json_object_foreach (member_at(run, "mpi.functions"), name, function) {
        if (is_setup(function))
            rank_times_add_setup(&times, name,
                                 or_zero(bounded_at(function, "time_s", GREATEST_FIGURE)));
    }
    return times;
}

const char *estimate_mark(const struct budget *budget, enum cause cause)
{
    return cause == CAUSE_MPI && budget->is_mpi_estimated ? "an estimated " : "";
}

struct budget budget_unmeasured(double allocated_s)
{
    struct budget budget = {.allocated_s = allocated_s, .wasted_s = NAN};
    for (enum cause cause = 0; cause < CAUSES; cause++)
        budget.seconds[cause] = NAN;
    return budget;
}

json_t *budget_json(const struct budget *budget)
{
    json_t *object = json_pack("{s:o}", "allocated_s", measured(budget->allocated_s));
    for (enum cause cause = 0; cause < CAUSES; cause++)
        json_object_set_new(object, cause_infos[cause].key, measured(budget->seconds[cause]));
    json_object_set_new(object, "wasted_s", measured(budget->wasted_s));
    if (budget->is_mpi_estimated)
        json_object_set_new(object, "mpi_estimated", json_true());
    return object;
}

json_t *gpu_budget_json(const struct gpu_budget *budget)
{
    if (budget->allocated_s <= 0)
        return json_null();
    return json_pack("{s:o, s:o, s:o}", "allocated_s", measured(budget->allocated_s), "busy_s",
                     measured(budget->busy_s), "idle_s",
                     measured(budget->allocated_s - budget->busy_s));
}

struct budget budget_read(const json_t *owner)
{
    const json_t *object = json_object_get(owner, "budget");
    struct budget budget = {.allocated_s =
                                or_zero(bounded_at(object, "allocated_s", GREATEST_FIGURE))};
    for (enum cause cause = 0; cause < CAUSES; cause++)
        budget.seconds[cause] = bounded_at(object, cause_infos[cause].key, budget.allocated_s);
    budget.wasted_s = bounded_at(object, "wasted_s", budget.allocated_s);
    budget.is_mpi_estimated = json_is_true(json_object_get(object, "mpi_estimated"));
    return budget;
}

double budget_share(const struct budget *budget, double seconds)
{
    return budget->allocated_s > 0 ? seconds / budget->allocated_s : NAN;
}

double wasted_share(const json_t *summary)
{
    struct budget budget = budget_read(summary);
    return budget_share(&budget, budget.wasted_s);
}
