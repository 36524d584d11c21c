#include <math.h>

#include "aggregator/budget/budget.h"
#include "formats/samples.h"
#include "reports/diff/diff.h"
#include "reports/text.h"
#include "tests/unit/made_job.h"

/* The figures that are neither 0 nor null, like "allocated 80 compute 60 mpi 20 wasted 20". */
static char *spelt_out(json_t *budget)
{
    GString *text = g_string_new(NULL);
    const char *key = NULL;
    json_t *seconds = NULL;
    json_object_foreach (budget, key, seconds) {
        if (fabs(json_number_value(seconds)) > 1e-6)
            g_string_append_printf(text, "%s%.*s %.6g", text->len ? " " : "", (int)strlen(key) - 2,
                                   key, json_number_value(seconds));
    }
    return g_string_free(text, FALSE);
}

#define assert_budget(summary, path, expected)                                                     \
    do {                                                                                           \
        g_autofree char *found = spelt_out(at(summary, path));                                     \
        ck_assert_str_eq(found, expected);                                                         \
    } while (0)

/* Jobs of one step on one node, which has 8 CPUs for 10 s. */
static const struct {
    struct made_part part;
    const char *budget;
} alone[] = {
    {{.cpu_s = 20}, "allocated 80 compute 20 idle 60 wasted 60"},
    /* Ranks that spin in MPI, and ranks that sleep there. */
    {{.cpu_s = 80, .ranks = 8, .mpi_s = 2.5}, "allocated 80 compute 60 mpi 20 wasted 20"},
    {{.cpu_s = 60, .ranks = 8, .mpi_s = 2.5}, "allocated 80 compute 60 mpi 20 wasted 20"},
    {{.cpu_s = 72, .ranks = 8, .mpi_s = 2, .init_s = 1},
     "allocated 80 compute 56 mpi 24 wasted 24"},
    /* Half of the cores have a rank; then two ranks have four threads each, half of the time. */
    {{.cpu_s = 40, .ranks = 4, .mpi_s = 5}, "allocated 80 compute 20 mpi 20 idle 40 wasted 60"},
    {{.cpu_s = 50, .ranks = 2, .mpi_s = 5}, "allocated 80 compute 40 mpi 10 idle 30 wasted 40"},
    /* Two ranks take turns on each core, which loses nothing by that. */
    {{.cpu_s = 80, .ranks = 16, .mpi_s = 5, .cpu_wait_s = 5},
     "allocated 80 compute 40 mpi 40 wasted 40"},
    /* Another job has the cores half of the time. */
    {{.cpu_s = 40, .ranks = 8, .mpi_s = 4, .cpu_wait_s = 5},
     "allocated 80 compute 24 mpi 16 cpu_wait 40 wasted 56"},
    /* Four cores, with one thread on each, with two, and with one on two of them. */
    {{.cpu_s = 40, .threads_per_core = 2}, "allocated 40 compute 40"},
    {{.cpu_s = 80, .threads_per_core = 2, .ranks = 8, .mpi_s = 2.5},
     "allocated 40 compute 30 mpi 10 wasted 10"},
    {{.cpu_s = 20, .threads_per_core = 2}, "allocated 40 compute 20 idle 20 wasted 20"},
    /* One core drives a busy GPU, an idle one, and then one of each. */
    {{.cpu_s = 10, .gpus = 1, .gpu_busy = {1}}, "allocated 80 compute 10 gpu_wait 70"},
    {{.cpu_s = 10, .gpus = 1}, "allocated 80 compute 10 idle 70 wasted 70"},
    {{.cpu_s = 10, .gpus = 2, .gpu_busy = {1, 0}},
     "allocated 80 compute 10 gpu_wait 35 idle 35 wasted 35"},
    {{.cpu_s = 10, .gpus = 1, .gpu_busy = {NAN}}, "allocated 80 compute 10 unknown 70"},
    {{.cpu_s = NO_CPU_TIME}, "allocated 80 unknown 80"},
    {{.cpu_s = NO_CPU_TIME, .ranks = 8, .mpi_s = 2.5}, "allocated 80 mpi 20 unknown 60 wasted 20"},
};

static json_t *summary_alone(int row)
{
    struct made_part part = alone[row].part;
    part.step = "0";
    part.flags = STEP_ENDS_JOB;
    part.cpus = 8;
    part.elapsed_s = 10;
    write_made(part);
    return ended_summary();
}

START_TEST(a_job_of_one_run_has_the_budget_that_was_worked_out_by_hand)
{
    g_autoptr(json_t) summary = summary_alone(_i);
    assert_budget(summary, "runs/0/budget", alone[_i].budget);
    assert_budget(summary, "budget", alone[_i].budget);
}
END_TEST

START_TEST(a_summary_without_a_budget_gets_the_same_from_its_other_figures)
{
    g_autoptr(json_t) summary = summary_alone(_i);
    json_object_del(summary, "budget");
    json_object_del(at(summary, "runs/0"), "budget");
    budget_derive(summary);
    assert_budget(summary, "runs/0/budget", alone[_i].budget);
    assert_budget(summary, "budget", alone[_i].budget);
}
END_TEST

START_TEST(what_was_not_measured_is_null_and_not_zero)
{
    PART("0", .flags = STEP_ENDS_JOB, .cpus = 8, .elapsed_s = 10, .cpu_s = NO_CPU_TIME);
    g_autoptr(json_t) summary = ended_summary();
    for (const char *const *key =
             (const char *const[]){"compute_s", "openmp_s", "io_wait_s", "blocked_s", "cpu_wait_s",
                                   "idle_s", "wasted_s", NULL};
         *key; key++)
        ck_assert_msg(json_is_null(at(at(summary, "budget"), *key)), "%s", *key);
    ck_assert(json_is_null(at(summary, "gpu_budget")));
    g_autofree char *text = text_report(summary);
    assert_contains(text, "Job 42");
    ck_assert_ptr_null(strstr(text, "wasted"));
}
END_TEST

START_TEST(a_full_node_with_two_threads_a_core_does_not_make_up_for_an_idle_one)
{
    for (uint32_t node = 0; node < 2; node++)
        PART("0", node, 2, .flags = STEP_ENDS_JOB, .cpus = 8, .threads_per_core = 2,
             .elapsed_s = 10, .cpu_s = node ? 0 : 80);
    g_autoptr(json_t) summary = ended_summary();
    assert_budget(summary, "budget", "allocated 80 compute 40 idle 40 wasted 40");
}
END_TEST

START_TEST(cores_that_no_step_was_given_are_idle_and_the_text_says_so)
{
    SCRIPT(.cpus = 4, .job_nodes = 2, .elapsed_s = 20, .cpu_s = 0.5, .launches = 1);
    PART("0", .cpus = 4, .job_nodes = 2, .start_s = 5, .elapsed_s = 10, .cpu_s = 40, .ranks = 4,
         .mpi_s = 4);
    g_autoptr(json_t) summary = ended_summary();
    assert_budget(summary, "runs/0/budget", "allocated 40 compute 24 mpi 16 wasted 16");
    assert_budget(summary, "budget", "allocated 160 compute 24.5 mpi 16 idle 119.5 wasted 135.5");
    g_autofree char *text = text_report(summary);
    assert_contains(text, "The job wasted 85% of its cores' time: 10% in MPI, 75% idle.\n");
}
END_TEST

START_TEST(beside_a_step_that_was_not_profiled_they_are_unknown)
{
    SCRIPT(.cpus = 4, .elapsed_s = 20, .launches = 2);
    PART("0", .cpus = 4, .elapsed_s = 10, .cpu_s = 30);
    g_autoptr(json_t) summary = ended_summary();
    assert_budget(summary, "budget", "allocated 80 compute 30 idle 10 unknown 40 wasted 10");
    g_autofree char *text = text_report(summary);
    assert_contains(text, "12% idle. Another 50% could not be");
}
END_TEST

START_TEST(a_node_whose_part_is_missing_is_unknown)
{
    PART("0", 0, 2, .flags = STEP_ENDS_JOB, .cpus = 4, .elapsed_s = 10, .cpu_s = 40, .ranks = 4,
         .world_size = 8, .mpi_s = 1);
    g_autoptr(json_t) summary = ended_summary();
    assert_budget(summary, "budget", "allocated 80 compute 36 mpi 4 unknown 40 wasted 4");
}
END_TEST

START_TEST(a_script_that_works_beside_its_step_does_not_have_that_steps_cores)
{
    SCRIPT(.cpus = 4, .elapsed_s = 10, .cpu_s = 5, .launches = 1);
    PART("0", .cpus = 3, .job_cpus = 4, .start_s = 1e-9, .elapsed_s = 10, .cpu_s = 30);
    g_autoptr(json_t) summary = ended_summary();
    assert_budget(summary, "runs/0/budget", "allocated 10 compute 5 idle 5 wasted 5");
    assert_budget(summary, "budget", "allocated 40 compute 35 idle 5 wasted 5");
}
END_TEST

START_TEST(steps_that_share_cores_and_a_gpu_count_them_once)
{
    SCRIPT(.cpus = 4, .elapsed_s = 10, .launches = 2, .gpus = 1, .gpu_busy = {0.5});
    for (const char *const *name = (const char *const[]){"0", "1", NULL}; *name; name++)
        PART(*name, .cpus = 4, .elapsed_s = 10, .cpu_s = 10, .gpus = 1, .gpu_busy = {0.5});
    g_autoptr(json_t) summary = ended_summary();
    assert_budget(summary, "budget", "allocated 40 compute 20 gpu_wait 10 idle 10 wasted 10");
    assert_budget(summary, "gpu_budget", "allocated 10 busy 5 idle 5");
}
END_TEST

/* The first step computes on all cores. The second has one of them, and keeps the GPU busy. */
START_TEST(the_jobs_other_cores_come_with_the_gpu_while_it_is_busy)
{
    SCRIPT(.cpus = 8, .elapsed_s = 20, .launches = 2, .gpus = 1, .gpu_busy = {0.5});
    PART("0", .cpus = 8, .elapsed_s = 10, .cpu_s = 80, .gpus = 1);
    PART("1", .cpus = 1, .job_cpus = 8, .start_s = 10, .elapsed_s = 10, .cpu_s = 10, .gpus = 1,
         .gpu_busy = {1});
    g_autoptr(json_t) summary = ended_summary();
    assert_budget(summary, "budget", "allocated 160 compute 90 gpu_wait 70");
    assert_budget(summary, "gpu_budget", "allocated 20 busy 10 idle 10");
    assert_budget(summary, "runs/1/gpu_budget", "allocated 10 busy 10");
}
END_TEST

/* Ranks that are killed leave no CPU time of their own, but their steps have it. */
START_TEST(a_run_under_mpirun_spans_the_script_and_the_daemons_whether_or_not_it_is_killed)
{
    double rank_cpu_s = _i ? NO_CPU_TIME : 10;
    SCRIPT(.cpus = 4, .job_nodes = 2, .elapsed_s = 10, .cpu_s = 20, .launches = 1, .world = "w",
           .ranks = 2, .world_size = 4, .mpi_s = 3, .rank_cpu_s = rank_cpu_s);
    PART("0", 1, .cpus = 4, .job_nodes = 2, .elapsed_s = 10, .cpu_s = 20, .world = "w",
         .first_rank = 2, .ranks = 2, .world_size = 4, .mpi_s = 3, .rank_cpu_s = rank_cpu_s);
    g_autoptr(json_t) summary = ended_summary();
    assert_number(summary, "runs_total", 1);
    assert_budget(summary, "budget", "allocated 80 compute 28 mpi 12 idle 40 wasted 52");
}
END_TEST

START_TEST(the_jobs_sums_are_of_all_runs_and_not_of_those_that_are_listed)
{
    SCRIPT(.cpus = 4, .elapsed_s = 1300, .launches = 130);
    for (int i = 0; i < 130; i++) {
        g_autofree char *name = g_strdup_printf("%d", i);
        PART(name, .cpus = 4, .start_s = 10 * i, .elapsed_s = 10, .cpu_s = 40, .ranks = 2,
             .mpi_s = 5);
    }
    g_autoptr(json_t) summary = ended_summary();
    ck_assert_uint_eq(json_array_size(at(summary, "runs")), 100);
    assert_budget(summary, "budget", "allocated 5200 compute 3900 mpi 1300 wasted 1300");
    json_t *sums = at(summary, "all_runs");
    assert_number(sums, "functions/MPI_Send/calls", 6500);
    assert_number(sums, "functions/MPI_Send/time_s", 1300);
    ck_assert_int_eq(json_integer_value(at(sums, "functions/MPI_Send/bytes_sent")),
                     260 * ((INT64_C(1) << 53) + 1));
    assert_number(sums, "sizes/8", 6500);
    assert_number(sums, "libraries/mpi/Open MPI v4.1.4", 5200.0 / 3600);
    assert_text(summary, "runs/1/findings/0/id", "communication-bound");
    assert_number(sums, "findings/communication-bound",
                  130 * figure_at(at(summary, "runs/1/findings/0"), "cpu_hours_at_stake"));
}
END_TEST

static bool chance(GRand *random, double share)
{
    return g_rand_double(random) < share;
}

static uint32_t up_to(GRand *random, uint32_t most)
{
    return 1 + g_rand_int(random) % most;
}

/* Any step: it may overlap others, use more CPUs than it was given, and lack figures or nodes. */
static void write_random_step(GRand *random, struct made_part part)
{
    part.cpus = part.flags ? part.job_cpus : up_to(random, part.job_cpus);
    part.nodes = part.flags ? 1 : up_to(random, part.job_nodes);
    part.ranks = chance(random, 0.6) ? g_rand_int_range(random, 1, MOST_RANKS) : 0;
    part.world_size = part.ranks * (int)part.nodes;
    if (part.ranks && chance(random, 0.3)) {
        part.world = part.attempt ? "later launch" : "launch";
        part.world_size = chance(random, 0.3) ? 1 : 4 * MOST_RANKS;
    }
    for (part.node = 0; part.node < part.nodes; part.node++) {
        double cpu_s = part.cpus * part.elapsed_s * g_rand_double_range(random, 0, 1.3);
        part.cpu_s = chance(random, 0.1) ? NO_CPU_TIME : cpu_s;
        part.rank_cpu_s = chance(random, 0.2) ? NO_CPU_TIME : cpu_s / MAX(part.ranks, 1);
        part.first_rank = part.ranks * (int)part.node;
        part.init_s = g_rand_double_range(random, 0, part.elapsed_s / 4);
        part.mpi_s = g_rand_double_range(random, 0, part.elapsed_s - part.init_s);
        part.cpu_wait_s = chance(random, 0.5) ? g_rand_double_range(random, 0, part.mpi_s) : 0;
        part.gpu_busy[0] = chance(random, 0.05) ? NAN : g_rand_double(random);
        part.gpu_busy[1] = g_rand_boolean(random);
        struct made_threads threads = {
            .kind = (enum wait_kind)g_rand_int_range(random, 0, WAIT_KINDS),
            .wait_s = g_rand_double_range(random, 0, part.cpus * part.elapsed_s),
            .serial_s = g_rand_double_range(random, 0, 50),
            .imbalance_s = g_rand_double_range(random, 0, 50),
            .work_s = chance(random, 0.5) ? g_rand_double_range(random, 0, 200) : 0};
        part.after_ranks = chance(random, 0.8) ? write_threads : NULL;
        part.data = &threads;
        if (part.node == 0 || chance(random, 0.9))
            write_made(part);
    }
}

static void write_random_job(GRand *random)
{
    struct made_part part = {.job_nodes = up_to(random, 3),
                             .threads_per_core = up_to(random, 2),
                             .job_cpus = 2 * up_to(random, 4),
                             .gpus = chance(random, 0.4) ? up_to(random, 2) : 0};
    for (int attempts = chance(random, 0.2) ? 2 : 1; attempts--; part.attempt++) {
        int steps = g_rand_int_range(random, 1, 6);
        for (int i = 0; i < steps; i++) {
            g_autofree char *name = g_strdup_printf("%d", i - 1);
            bool is_script = i == 0 && chance(random, 0.7);
            part.step = i ? name : is_script ? "batch" : "9";
            part.flags = is_script ? STEP_IS_SCRIPT | STEP_ENDS_JOB : 0;
            part.launches = is_script ? (uint32_t)steps - chance(random, 0.8) : 0;
            part.start_s = 1000 * part.attempt + (i ? g_rand_double_range(random, 0, 50) : 0);
            part.elapsed_s = is_script ? 100 : g_rand_double_range(random, 0.001, 50);
            write_random_step(random, part);
        }
    }
}

static void assert_adds_up(json_t *owner, guint32 seed)
{
    static const char *const waste[] = {"mpi_s",     "openmp_s",   "io_wait_s",
                                        "blocked_s", "cpu_wait_s", "idle_s"};
    json_t *budget = at(owner, "budget");
    json_t *gpus = at(owner, "gpu_budget");
    double allocated_s = json_number_value(at(budget, "allocated_s"));
    double wasted_s = 0;
    for (int i = 0; i < ROWS(waste); i++)
        wasted_s += json_number_value(at(budget, waste[i]));
    double sum_s = wasted_s + json_number_value(at(budget, "compute_s")) +
                   json_number_value(at(budget, "gpu_wait_s")) +
                   json_number_value(at(budget, "unknown_s"));
    bool is_mostly_unknown = figure_at(budget, "unknown_s") > 0.9 * allocated_s;
    g_autofree char *text = spelt_out(budget);
    ck_assert_msg(json_is_number(at(budget, "allocated_s")) && fabs(sum_s - allocated_s) < 1e-6 &&
                      (is_mostly_unknown ? json_is_null(at(budget, "wasted_s"))
                                         : fabs(figure_at(budget, "wasted_s") - wasted_s) < 1e-6),
                  "seed %u: %s", seed, text);
    const char *key = NULL;
    json_t *seconds = NULL;
    json_object_foreach (budget, key, seconds)
        ck_assert_msg(!signbit(json_number_value(seconds)), "seed %u: %s of %s", seed, key, text);
    json_object_foreach (gpus, key, seconds)
        ck_assert_msg(!signbit(json_number_value(seconds)), "seed %u: the GPUs' %s", seed, key);
}

static void assert_all_add_up(json_t *summary, guint32 seed)
{
    json_t *totals = at(summary, "totals");
    ck_assert_double_eq_tol(json_number_value(at(summary, "budget/allocated_s")),
                            figure_at(totals, "allocated_cpu_hours") * 3600 /
                                figure_at(totals, "threads_per_core"),
                            1e-6);
    assert_adds_up(summary, seed);
    for (size_t i = 0; i < json_array_size(at(summary, "runs")); i++)
        assert_adds_up(json_array_get(at(summary, "runs"), i), seed);
}

/* Of the random jobs' findings, only these two have work at stake. */
static void assert_findings_fit(json_t *summary, guint32 seed)
{
    json_t *budget = at(summary, "budget");
    double used_s =
        or_zero(figure_at(budget, "compute_s")) + or_zero(figure_at(budget, "gpu_wait_s"));
    double hours = 0;
    const char *id = NULL;
    json_t *stake = NULL;
    json_object_foreach (at(summary, "all_runs/findings"), id, stake) {
        if (!g_str_equal(id, "one-rank-worlds") && !g_str_equal(id, "idle-gpus"))
            hours += json_number_value(stake);
    }
    double share = hours / figure_at(summary, "totals.allocated_cpu_hours");
    ck_assert_msg(share + used_s / figure_at(budget, "allocated_s") < 1 + 1e-9,
                  "seed %u: the findings claim %g of the job", seed, share);
}

START_TEST(the_causes_add_up_to_what_was_allocated_in_a_job_of_any_shape)
{
    for (guint32 seed = 1; seed <= 300; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        folder_empty(".");
        write_random_job(random);
        g_autoptr(json_t) summary = chance(random, 0.8) ? ended_summary() : merged_summary();
        ck_assert_uint_eq(json_array_size(at(summary, "runs")), integer_at(summary, "runs_total"));
        ck_assert_ptr_null(
            strstr(text_at(json_array_get(at(summary, "missing"), 0), "why"), "read"));
        assert_all_add_up(summary, seed);
        assert_findings_fit(summary, seed);
        json_object_del(summary, "budget");
        for (size_t i = 0; i < json_array_size(at(summary, "runs")); i++)
            json_object_del(json_array_get(at(summary, "runs"), i), "budget");
        budget_derive(summary);
        assert_all_add_up(summary, seed);
    }
}
END_TEST

/* `data` is how many of a rank's 200 samples are in MPI. */
static void write_mpi_samples(struct part_writer *writer, const struct part_rank *rank,
                              const void *data)
{
    uint64_t in_mpi = *(const uint64_t *)data;
    struct part_frame frames[] = {{.function = "relax", .module = "halo"},
                                  {.function = "PMPI_Send", .module = "libmpi.so.40"}};
    struct part_stack_owner owner;
    memcpy(owner.run_key, rank->run_key, sizeof owner.run_key);
    part_write(writer, PART_SAMPLING, &(struct part_sampling){.ns_per_sample = SECONDS(0.0125)},
               sizeof(struct part_sampling));
    for (int i = 0; i < ROWS(frames); i++)
        part_write(writer, PART_FRAME, &frames[i], sizeof *frames);
    part_write(writer, PART_STACK_OWNER, &owner, sizeof owner);
    for (uint32_t i = 0; i < 2; i++) {
        struct part_stack stack = {.samples = i ? in_mpi : 200 - in_mpi, .depth = 1, .frames = {i}};
        part_write(writer, PART_STACK, &stack, sizeof stack);
    }
}

/* Eight ranks have a CPU for a quarter of 10 s, and are in MPI for 4 s. Those that spin there use
 * 40% of their CPU time for it, and those that yield 5%. */
START_TEST(the_samples_tell_where_ranks_have_waited_for_a_cpu)
{
    uint64_t in_mpi = _i ? 10 : 80;
    PART("0", .flags = STEP_ENDS_JOB, .cpus = 8, .ranks = 8, .elapsed_s = 10, .cpu_s = 20,
         .rank_cpu_s = 2.5, .mpi_s = 4, .cpu_wait_s = 7.5, .after_rank = write_mpi_samples,
         .data = &in_mpi);
    g_autoptr(json_t) summary = ended_summary();
    assert_budget(summary, "budget",
                  _i ? "allocated 80 compute 19 mpi 1 cpu_wait 60 wasted 61"
                     : "allocated 80 compute 12 mpi 8 cpu_wait 60 wasted 68");
}
END_TEST

/* The same, in very many brief barriers. Ranks that yield have only handed each other the CPU
 * there. */
START_TEST(brief_calls_under_contention_are_a_loss_if_they_have_used_the_cpu)
{
    uint64_t in_mpi = _i ? 10 : 80;
    PART("0", .flags = STEP_ENDS_JOB, .cpus = 8, .ranks = 8, .elapsed_s = 10, .cpu_s = 20,
         .rank_cpu_s = 2.5, .mpi_s = 4, .cpu_wait_s = 7.5,
         .function = {.name = "MPI_Barrier",
                      .group = GROUP_COLLECTIVE,
                      .calls = 1000000,
                      .long_calls = 200,
                      .long_ns = SECONDS(2.9)},
         .after_rank = write_mpi_samples, .data = &in_mpi);
    g_autoptr(json_t) summary = ended_summary();
    const json_t *first = json_array_get(at(summary, "runs/0/findings"), 0);
    ck_assert_str_eq(text_at(first, "id"), _i ? "" : "barriers");
    ck_assert_double_eq_tol(or_zero(figure_at(first, "share")), _i ? 0 : 0.4, 1e-6);
}
END_TEST

/* A computes for 2 s and is in MPI for 2 s, with a CPU for a quarter of the time. */
static const struct {
    double mpi_s;
    double cpu_wait_s;
    const char *cause;
    double gain_s;
} rivals[] = {{1, 9, "mpi_s", 4}, {2, 4, "cpu_wait_s", 8}};

START_TEST(a_diff_credits_waiting_for_a_cpu_only_if_the_contention_has_changed)
{
    PART("0", .flags = STEP_ENDS_JOB, .cpus = 1, .ranks = 1, .elapsed_s = 16, .cpu_s = 4,
         .mpi_s = 8, .cpu_wait_s = 12);
    g_autoptr(json_t) before = ended_summary();
    g_autoptr(json_t) after = json_deep_copy(before);
    double elapsed_s = 2 + rivals[_i].mpi_s + rivals[_i].cpu_wait_s;
    json_object_set_new(at(after, "runs/0"), "elapsed_s", json_real(elapsed_s));
    json_object_set_new(at(after, "runs/0"), "budget",
                        json_pack("{s:f, s:f, s:f, s:f, s:f}", "allocated_s", elapsed_s,
                                  "compute_s", 2.0, "mpi_s", rivals[_i].mpi_s, "cpu_wait_s",
                                  rivals[_i].cpu_wait_s, "idle_s", 0.0));
    g_autoptr(json_t) diff =
        diff_jobs((struct diff_job[]){{before, "a"}, {after, "b"}}, &(struct error){""});
    const json_t *first = at(diff, "causes/0");
    ck_assert_str_eq(text_at(first, "cause"), rivals[_i].cause);
    ck_assert_double_eq_tol(figure_at(first, "time_s.a") - figure_at(first, "time_s.b"),
                            rivals[_i].gain_s, 1e-6);
}
END_TEST

void add_budget_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_job_of_one_run_has_the_budget_that_was_worked_out_by_hand, 0,
                        ROWS(alone));
    tcase_add_loop_test(tests, a_summary_without_a_budget_gets_the_same_from_its_other_figures, 0,
                        ROWS(alone));
    tcase_add_loop_test(tests, a_diff_credits_waiting_for_a_cpu_only_if_the_contention_has_changed,
                        0, ROWS(rivals));
    tcase_add_loop_test(tests, the_samples_tell_where_ranks_have_waited_for_a_cpu, 0, 2);
    tcase_add_loop_test(tests, brief_calls_under_contention_are_a_loss_if_they_have_used_the_cpu, 0,
                        2);
    tcase_add_test(tests, what_was_not_measured_is_null_and_not_zero);
    tcase_add_test(tests, a_full_node_with_two_threads_a_core_does_not_make_up_for_an_idle_one);
    tcase_add_test(tests, cores_that_no_step_was_given_are_idle_and_the_text_says_so);
    tcase_add_test(tests, beside_a_step_that_was_not_profiled_they_are_unknown);
    tcase_add_test(tests, a_node_whose_part_is_missing_is_unknown);
    tcase_add_test(tests, a_script_that_works_beside_its_step_does_not_have_that_steps_cores);
    tcase_add_test(tests, steps_that_share_cores_and_a_gpu_count_them_once);
    tcase_add_test(tests, the_jobs_other_cores_come_with_the_gpu_while_it_is_busy);
    tcase_add_loop_test(
        tests, a_run_under_mpirun_spans_the_script_and_the_daemons_whether_or_not_it_is_killed, 0,
        2);
    tcase_add_test(tests, the_jobs_sums_are_of_all_runs_and_not_of_those_that_are_listed);
    tcase_add_test(tests, the_causes_add_up_to_what_was_allocated_in_a_job_of_any_shape);
}
