/* Which cause of the budget a change in time is due to. Causes are weighed whole, since MPI's time
 * may be spread over many functions, each of which is smaller than a change in computing. */
#include "reports/diff/members.h"

/* Where a budget has the time of a cause that it did not measure. */
static enum cause stand_in_for(enum cause cause)
{
    return cause == CAUSE_MPI || cause == CAUSE_OPENMP ? CAUSE_COMPUTE : CAUSE_IDLE;
}

/* What only one run measured is counted in both as the other has it. */
static void fold_unmeasured(struct budget budgets[2])
{
    for (enum cause cause = 0; cause < CAUSES; cause++) {
        if (cause == CAUSE_COMPUTE || cause == CAUSE_IDLE ||
            !isnan(budgets[A].seconds[cause] + budgets[B].seconds[cause]))
            continue;
        for (int side = A; side <= B; side++) {
            budgets[side].seconds[stand_in_for(cause)] += or_zero(budgets[side].seconds[cause]);
            budgets[side].seconds[cause] = NAN;
        }
    }
}

/* Cores that neither run used are idle for longer in the longer one, but did not make it so. */
static void leave_out_unused_cores(struct budget budgets[2])
{
    double unused = fmin(budget_share(&budgets[A], budgets[A].seconds[CAUSE_IDLE]),
                         budget_share(&budgets[B], budgets[B].seconds[CAUSE_IDLE]));
    for (int side = A; side <= B && unused < 1; side++) {
        double unused_s = unused * budgets[side].allocated_s;
        budgets[side].seconds[CAUSE_IDLE] = fmax(budgets[side].seconds[CAUSE_IDLE] - unused_s, 0);
        budgets[side].allocated_s -= unused_s;
    }
}

/* Contention stretches all that a core does, so a run with less to do also waits less for a CPU.
 * The factor that both runs had is given to what it has stretched. Only the rest is a cause. */
static void spread_common_contention(struct budget budgets[2])
{
    static const enum cause awake[] = {CAUSE_COMPUTE, CAUSE_MPI, CAUSE_OPENMP};
    double awake_s[2] = {0};
    for (int side = A; side <= B; side++) {
        for (size_t i = 0; i < G_N_ELEMENTS(awake); i++)
            awake_s[side] += or_zero(budgets[side].seconds[awake[i]]);
        if (!(awake_s[side] > 0 && budgets[side].seconds[CAUSE_CPU_WAIT] > 0))
            return;
    }
    double common = fmin(budgets[A].seconds[CAUSE_CPU_WAIT] / awake_s[A],
                         budgets[B].seconds[CAUSE_CPU_WAIT] / awake_s[B]);
    for (int side = A; side <= B; side++) {
        double *seconds = budgets[side].seconds;
        for (size_t i = 0; i < G_N_ELEMENTS(awake); i++)
            seconds[awake[i]] *= 1 + common;
        seconds[CAUSE_CPU_WAIT] = fmax(seconds[CAUSE_CPU_WAIT] - common * awake_s[side], 0);
    }
}

/* A budget has one core of each rank in MPI. The rank's other cores wait for that one. */
static void add_waiting_cores_to_mpi(struct budget *budget, const json_t *run)
{
    static const enum cause waits[] = {CAUSE_OPENMP, CAUSE_IDLE};
    double cores_per_rank = budget->allocated_s / figure_at(run, "elapsed_s") / rank_count(run);
    double left_s = (cores_per_rank - 1) * budget->seconds[CAUSE_MPI];
    for (size_t i = 0; i < G_N_ELEMENTS(waits) && left_s > 0; i++) {
        double moved_s = fmin(left_s, or_zero(budget->seconds[waits[i]]));
        budget->seconds[waits[i]] -= moved_s;
        budget->seconds[CAUSE_MPI] += moved_s;
        left_s -= moved_s;
    }
}

/* The time of calls that were not recorded would pass for computing. */
static bool can_be_weighed(const json_t *run, const struct budget *budget)
{
    return ended_well(run) && !is_partly_measured(run) && figure_at(run, "elapsed_s") > 0 &&
           !isnan(
               budget_share(budget, budget->seconds[CAUSE_COMPUTE] + budget->seconds[CAUSE_IDLE]));
}

json_t *diff_causes(const struct side sides[2])
{
    struct budget budgets[2];
    for (int side = A; side <= B; side++) {
        budgets[side] = budget_read(sides[side].run);
        if (!can_be_weighed(sides[side].run, &budgets[side]))
            return json_null();
    }
    fold_unmeasured(budgets);
    leave_out_unused_cores(budgets);
    spread_common_contention(budgets);
    for (int side = A; side <= B; side++)
        add_waiting_cores_to_mpi(&budgets[side], sides[side].run);
    g_autoptr(json_t) rows = json_array();
    for (enum cause cause = 0; cause < CAUSES; cause++) {
        double seconds[2];
        for (int side = A; side <= B; side++)
            seconds[side] = figure_at(sides[side].run, "elapsed_s") *
                            budget_share(&budgets[side], budgets[side].seconds[cause]);
        if (!isnan(seconds[A]))
            json_array_append_new(rows, json_pack("{s:s, s:o}", "cause", cause_infos[cause].key,
                                                  "time_s", both(seconds[A], seconds[B])));
    }
    return by_change(rows, "time_s");
}

struct measure measure_of_change(int sign)
{
    return (struct measure){{[A] = -sign, [B] = sign}};
}

struct measure measure_of_loss(const json_t *scaling)
{
    int larger = g_str_equal(text_at(scaling, "larger"), side_keys[A]) ? A : B;
    struct measure measure;
    measure.weights[larger] = 1;
    measure.weights[!larger] = -1 / figure_at(scaling, "rank_ratio");
    return measure;
}

static double moved_seconds(const json_t *row, struct measure measure)
{
    return measure.weights[A] * figure_at(row, "time_s.a") +
           measure.weights[B] * figure_at(row, "time_s.b");
}

static bool is_part_of_mpi(const json_t *part)
{
    return !g_str_equal(text_at(part, "part"), "compute") &&
           !g_str_equal(text_at(part, "part"), "rest");
}

const json_t *cause_row(const json_t *diff, enum cause cause)
{
    const json_t *rows = member_at(diff, "causes");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (g_str_equal(text_at(json_array_get(rows, i), "cause"), cause_infos[cause].key))
            return json_array_get(rows, i);
    }
    return NULL;
}

struct culprit find_culprit(const json_t *diff, struct measure measure)
{
    struct culprit culprit = {.cause = CAUSES};
    for (enum cause cause = 0; cause < CAUSES; cause++) {
        double seconds = moved_seconds(cause_row(diff, cause), measure);
        if (seconds > culprit.seconds)
            culprit = (struct culprit){.cause = cause, .seconds = seconds};
    }
    const json_t *parts = culprit.cause == CAUSE_MPI ? member_at(diff, "breakdown") : NULL;
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        if (is_part_of_mpi(part) && moved_seconds(part, measure) > culprit.part_s) {
            culprit.part = part;
            culprit.part_s = moved_seconds(part, measure);
        }
    }
    return culprit;
}

bool is_mostly_one_part(const struct culprit *culprit)
{
    return culprit->part_s > culprit->seconds / 2;
}

/* The part of the breakdown that has a cause's time. */
static const char *part_with(enum cause cause)
{
    if (cause == CAUSE_MPI)
        return "mpi";
    return cause == CAUSE_IDLE || cause == CAUSE_UNKNOWN ? "rest" : "compute";
}

static json_t *describe_loss(struct culprit loss)
{
    if (loss.cause == CAUSES)
        return json_null();
    if (is_mostly_one_part(&loss))
        return json_pack("{s:O, s:O, s:o}", "part", member_at(loss.part, "part"), "function",
                         member_at(loss.part, "function"), "loss_s", figure(loss.part_s));
    return json_pack("{s:s, s:n, s:o}", "part", part_with(loss.cause), "function", "loss_s",
                     figure(loss.seconds));
}

json_t *diff_scaling(const json_t *diff, const struct side sides[2])
{
    for (int side = A; side <= B; side++) {
        const json_t *run = sides[side].run;
        if (!ended_well(run) || figure_at(run, "mpi.worlds") != 1 ||
            !(figure_at(run, "elapsed_s") > 0 && figure_at(run, "ranks") >= 1))
            return json_null();
    }
    int larger = rank_count(sides[B].run) > rank_count(sides[A].run) ? B : A;
    double rank_ratio = rank_count(sides[larger].run) / rank_count(sides[!larger].run);
    if (rank_ratio == 1)
        return json_null();
    double speed_up =
        figure_at(sides[!larger].run, "elapsed_s") / figure_at(sides[larger].run, "elapsed_s");
    json_t *scaling = json_pack("{s:s, s:o, s:o, s:o}", "larger", side_keys[larger], "rank_ratio",
                                figure(rank_ratio), "speed_up", figure(speed_up),
                                "parallel_efficiency", figure(speed_up / rank_ratio));
    struct culprit loss = find_culprit(diff, measure_of_loss(scaling));
    json_object_set_new(scaling, "largest_loss", describe_loss(loss));
    json_object_set_new(scaling, "largest_cause",
                        loss.cause == CAUSES
                            ? json_null()
                            : json_pack("{s:s, s:o}", "cause", cause_infos[loss.cause].key,
                                        "loss_s", figure(loss.seconds)));
    return scaling;
}
