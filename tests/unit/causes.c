/* The first failure, and the rules that go by progress, samples and memory over time. */
#include <sys/wait.h>

#include "aggregator/aggregator.h"
#include "formats/failure.h"
#include "formats/progress.h"
#include "formats/timeline.h"
#include "tests/unit/made_job.h"

#define MIB(count) ((uint64_t)(count) << 20)

/* Of a job of one step that takes 32 s on four CPUs, unless the part says otherwise. */
static json_t *summary_of(struct made_part part, const char *state)
{
    part.step = "0";
    part.flags = STEP_ENDS_JOB;
    part.cpus = 4;
    part.elapsed_s = 32;
    part.cpu_s = 4 * 32;
    write_made(part);
    struct part_job ending = {.start_unix_s = 1767607200, .end_unix_s = 1767607232};
    g_strlcpy(ending.state, state, sizeof ending.state);
    write_ending(ending);
    return merged_summary();
}

/* The first finding's id, text and advice; empty if there is none. */
static void assert_finds(json_t *summary, const char *id, const char *says)
{
    const json_t *first = json_array_get(at(summary, "runs/0/findings"), 0);
    g_autofree char *words = g_strjoin(" ", text_at(first, "text"), text_at(first, "advice"), NULL);
    ck_assert_str_eq(text_at(first, "id"), id);
    ck_assert_uint_eq(json_array_size(at(summary, "runs/0/findings")), *id != 0);
    if (says)
        assert_contains(words, says);
}

struct end {
    enum failure_cause cause;
    int rank;
    int number;
    double at_s;
};

static const struct {
    const char *says; /* NULL if none has failed */
    const char *state;
    struct end ends[2];
} failures[] = {
    {"Rank 2 (node n0) crashed with a segmentation fault (signal 11).",
     "FAILED",
     {{FAILED_BY_KILL, 0, 15, 30}, {FAILED_BY_FAULT, 2, 11, 30.1}}},
    /* Its peer has seen the connection close before its parent has waited for it. */
    {"Rank 2 (node n0) crashed",
     "FAILED",
     {{FAILED_BY_MPI_ERROR, 0, 0, 30}, {FAILED_BY_FAULT, 2, 11, 30.1}}},
    {"Rank 0 (node n0) met a fatal error",
     "FAILED",
     {{FAILED_BY_MPI_ERROR, 0, 0, 29}, {FAILED_BY_FAULT, 2, 6, 30.1}}},
    {"Rank 3 (node n0) called MPI_Abort with code 0",
     "FAILED",
     {{FAILED_BY_ABORT, 3, 0, 30}, {FAILED_BY_KILL, 0, 9, 30}}},
    {"Rank 1 (node n0) exited without calling MPI_Finalize",
     "FAILED",
     {{FAILED_BY_EXIT, 1, 0, 20}, {FAILED_BY_KILL, 0, 9, 30}}},
    {"Rank 1 (node n0) was killed by signal 9",
     "FAILED",
     {{FAILED_BY_KILL, 1, 9, 20}, {FAILED_BY_KILL, 0, 15, 21}}},
    {NULL, "FAILED", {{FAILED_BY_KILL, 1, 9, 20}, {FAILED_BY_KILL, 0, 9, 20.1}}},
    /* The others were cancelled long after it had crashed. */
    {"Rank 2 (node n0) crashed",
     "CANCELLED",
     {{FAILED_BY_FAULT, 2, 11, 5}, {FAILED_BY_KILL, 0, 15, 32}}},
    {"Rank 2 (node n0) crashed",
     "CANCELLED",
     {{FAILED_BY_FAULT, 2, 11, 31.5}, {FAILED_BY_KILL, 0, 15, 32}}},
    {NULL, "CANCELLED", {{FAILED_BY_FAULT, 2, 11, 32}, {FAILED_BY_KILL, 0, 15, 31.9}}},
    {NULL, "CANCELLED", {{FAILED_BY_EXIT, 2, 1, 32}, {FAILED_BY_KILL, 0, 15, 32}}},
};

static void leave_unfinished(struct part_rank *rank, const void *data G_GNUC_UNUSED)
{
    rank->flags = 0;
}

static void write_ends(struct part_writer *writer, const struct part_rank *rank, const void *data)
{
    for (const struct end *end = data; end < (const struct end *)data + 2; end++) {
        struct part_failure failure = {.cause = end->cause,
                                       .rank = end->rank,
                                       .number = end->number,
                                       .unix_ns = rank->start_unix_ns + SECONDS(end->at_s)};
        memcpy(failure.run_key, rank->run_key, sizeof failure.run_key);
        if (end->rank == rank->rank)
            part_write(writer, PART_FAILURE, &failure, sizeof failure);
    }
}

START_TEST(the_first_failure_is_told_from_its_victims)
{
    g_autoptr(json_t) summary = summary_of((struct made_part){.ranks = 4,
                                                              .wait_status = 9,
                                                              .edit_rank = leave_unfinished,
                                                              .after_rank = write_ends,
                                                              .data = failures[_i].ends},
                                           failures[_i].state);
    assert_finds(summary, failures[_i].says ? "crash" : "", failures[_i].says);
    ck_assert_int_eq(json_is_object(at(summary, "runs/0/failure")), failures[_i].says != NULL);
}
END_TEST

START_TEST(a_failed_run_is_not_judged_by_its_speed_but_one_that_timed_out_is)
{
    struct made_part part = {.ranks = 4,
                             .mpi_s = 16,
                             .more_work_s = {16},
                             .wait_status = 9,
                             .edit_rank = leave_unfinished,
                             .after_rank = _i ? NULL : write_ends,
                             .data = failures[0].ends};
    g_autoptr(json_t) summary = summary_of(part, _i ? "TIMEOUT" : "FAILED");
    assert_finds(summary, _i ? "load-imbalance" : "crash", NULL);
    assert_text(summary, "runs/0/failure/cause", _i ? "time-limit" : "signal");
    assert_text(
        summary, "verdict",
        _i ? "The job reached its time limit after 32.0 s."
           : "The job failed after 32.0 s: rank 2 crashed with a segmentation fault (signal 11).");
}
END_TEST

/* `data` is the first rank that does so. */
static void exit_without_finalize(struct part_rank *rank, const void *data)
{
    rank->flags = RANK_EXITED | (rank->rank < *(const int *)data ? RANK_FINISHED : 0);
}

START_TEST(ranks_that_leave_out_mpi_finalize_are_named_though_nothing_has_failed)
{
    int first = _i ? 3 : 0;
    g_autoptr(json_t) summary = summary_of(
        (struct made_part){.ranks = 4, .edit_rank = exit_without_finalize, .data = &first},
        "COMPLETED");
    assert_finds(summary, "", NULL);
    assert_text(summary, "runs/0/unfinalized_rank_set", _i ? "3" : "0-3");
    assert_text(
        summary, "runs/0/verdict",
        _i ? "The run ended after 32.0 s: rank 3 exited with code 0 without calling MPI_Finalize."
           : "The run ended after 32.0 s: ranks 0-3 exited with code 0 without calling "
             "MPI_Finalize.");
    assert_contains(text_at(summary, "verdict"),
                    "exited with code 0 without calling MPI_Finalize.");
}
END_TEST

/* Three ranks had waited for rank 0 for 12 s when the job was cancelled. */
static const struct long_wait {
    const char *id;
    double mpi_s; /* of each of the three, in all */
    uint64_t calls;
    double idle_s; /* for which rank 0 had not used a CPU */
    double asleep_s;
} long_waits[] = {
    /* For its set-up or output, and then for a step like the earlier ones. */
    {"load-imbalance", 12, 1},
    {"load-imbalance", 25, 20},
    /* The earlier steps were far shorter. */
    {"hang", 13, 20},
    /* It does not run, or only wakes up to look for something. */
    {"hang", 12, 1, .idle_s = 12},
    {"hang", 12, 1, .asleep_s = 11},
};

static void leave_waiting(struct part_rank *rank, const void *data)
{
    const struct long_wait *wait = data;
    rank->flags = 0;
    rank->running_unix_ns = rank->start_unix_ns + rank->elapsed_ns - SECONDS(1 + wait->idle_s);
    if (rank->rank == 0)
        return;
    g_strlcpy(rank->last_call, "MPI_Send", sizeof rank->last_call);
    rank->last_call_ns = SECONDS(12);
}

static void write_waiting_line(struct part_writer *writer, const struct part_rank *rank,
                               const void *data)
{
    const struct long_wait *wait = data;
    struct part_call_site site = {.function = "MPI_Send",
                                  .group = GROUP_POINT_TO_POINT,
                                  .calls = wait->calls,
                                  .time_ns = rank->working_mpi_ns};
    part_write(writer, PART_CALL_SITE, &site, sizeof site);
    if (rank->rank == 0)
        write_threads(writer, &(struct made_threads){WAIT_TIMER, wait->asleep_s});
}

START_TEST(a_long_wait_for_a_rank_that_works_is_a_hang_only_if_it_breaks_the_rhythm)
{
    g_autoptr(json_t) summary = summary_of((struct made_part){.ranks = 4,
                                                              .mpi_s = long_waits[_i].mpi_s,
                                                              .more_work_s = {long_waits[_i].mpi_s},
                                                              .wait_status = 15,
                                                              .edit_rank = leave_waiting,
                                                              .after_rank = write_waiting_line,
                                                              .data = &long_waits[_i]},
                                           "CANCELLED");
    assert_finds(summary, long_waits[_i].id, NULL);
}
END_TEST

struct course {
    int alone_from_s; /* for 12 s from then on only rank 0 works; negative for never */
    int alone_every;  /* or in each so manyth second */
    double late_rate; /* of calls, from 16 s on; before that it is 100 */
    double late_mix;  /* likewise, and 0.5 before */
    float late_mpi_s; /* of each second, and 0 before */
};

static void write_course(struct part_writer *writer, const struct part_rank *rank, const void *data)
{
    const struct course *course = data;
    struct part_progress progress = {.interval_s = 1};
    for (int i = 0; i < PROGRESS_INTERVALS; i++) {
        bool is_alone = course->alone_every
                            ? i % course->alone_every == 1
                            : course->alone_from_s >= 0 && i >= course->alone_from_s &&
                                  i < course->alone_from_s + 12;
        double calls = is_alone ? 0 : i < 16 ? 100 : course->late_rate;
        progress.intervals[i] =
            (struct progress){1,
                              is_alone && rank->rank ? 1.0F
                              : i < 16               ? 0
                                                     : course->late_mpi_s,
                              (float)calls, (float)(calls * (i < 16 ? 0.5 : course->late_mix))};
    }
    part_write(writer, PART_PROGRESS, &progress, sizeof progress);
}

static const struct {
    const char *id;
    const char *says;
    double share;
    double mpi_s;
    struct course course;
} courses[] = {
    {"serial-section",
     "Rank 0 works alone for 12.0 s at the start",
     12.0 / 32 * 3 / 4,
     12,
     {0, 0, 100, 0.5}},
    {"serial-section", "at the end", 12.0 / 32 * 3 / 4, 12, {20, 0, 100, 0.5}},
    {"load-imbalance", "Rank 0", 8.0 / 32 * 3 / 4, 8, {-1, 4, 100, 0.5}},
    {"slowdown",
     "From about 16.0 s on, the same steps take longer. Towards the end they take 2.0x",
     0.25,
     0,
     {-1, 0, 50, 0.5}},
    {"", NULL, 0, 0, {-1, 0, 70, 0.5}},
    /* That is another part of the program. */
    {"", NULL, 0, 0, {-1, 0, 50, 0.6}},
};

static json_t *summary_of_course(int index)
{
    return summary_of((struct made_part){.ranks = 4,
                                         .mpi_s = courses[index].mpi_s,
                                         .more_work_s = {courses[index].mpi_s},
                                         .after_rank = write_course,
                                         .data = &courses[index].course},
                      "COMPLETED");
}

START_TEST(progress_tells_set_up_output_and_slowing_down)
{
    g_autoptr(json_t) summary = summary_of_course(_i);
    assert_finds(summary, courses[_i].id, courses[_i].says);
    ck_assert_double_eq_tol(
        or_zero(figure_at(json_array_get(at(summary, "runs/0/findings"), 0), "share")),
        courses[_i].share, 1e-6);
}
END_TEST

/* From 16 s on, four ranks make fewer calls, and may keep fewer CPUs busy. */
static const struct crowded_course {
    struct course course;
    const char *id;
    double early_cpus;
    double late_cpus;
    double cpu_wait_s;
} crowded_courses[] = {
    {{-1, 0, 50, 0.5}, "slowdown", 2, 2, 16},
    /* Other work has come, and then the ranks also wait for each other. */
    {{-1, 0, 50, 0.5}, "", 4, 2, 8},
    {{-1, 0, 25, 0.5, 0.5F}, "", 4, 2, 8},
    /* More waiting alone is the program's only if it has had its CPUs. */
    {{-1, 0, 50, 0.5, 0.5F}, "", 2, 2, 16},
    {{-1, 0, 50, 0.5, 0.5F}, "slowdown", 4, 4, 0},
    /* They have begun to sleep. */
    {{-1, 0, 50, 0.5}, "slowdown", 4, 2, 0},
};

static void write_cpus(struct part_writer *writer, const void *data)
{
    const struct crowded_course *course = data;
    struct part_timeline timeline = {
        .interval_ns = SECONDS(1), .elapsed_ns = SECONDS(32), .count = 32};
    struct part_timeline stored;
    for (int i = 0; i < 32; i++) {
        timeline.intervals[i].figures[TIMELINE_WATCHED_S] = 1;
        timeline.intervals[i].figures[TIMELINE_CPU_S] =
            (float)(i < 16 ? course->early_cpus : course->late_cpus);
    }
    part_write(writer, PART_TIMELINE, &stored, timeline_store(&timeline, &stored));
}

START_TEST(a_slowdown_is_the_programs_unless_it_has_got_less_of_the_cpus)
{
    g_autoptr(json_t) summary =
        summary_of((struct made_part){.ranks = 4,
                                      .cpu_wait_s = crowded_courses[_i].cpu_wait_s,
                                      .after_rank = write_course,
                                      .after_ranks = write_cpus,
                                      .data = &crowded_courses[_i]},
                   "COMPLETED");
    assert_finds(summary, crowded_courses[_i].id,
                 *crowded_courses[_i].id ? "they take 2.0x" : NULL);
}
END_TEST

START_TEST(the_solve_lies_between_set_up_and_output)
{
    g_autoptr(json_t) summary = summary_of_course(_i);
    ck_assert_double_eq(figure_at(at(summary, "runs/0"), "progress.solve_from_s"), _i ? 0 : 12);
    ck_assert_double_eq(figure_at(at(summary, "runs/0"), "progress.solve_to_s"), _i ? 20 : 32);
}
END_TEST

static const struct {
    const char *id;
    const char *says;
    double first_mib;
    double mib_per_s;
    int until_s;
    struct part_resources resources;
} memories[] = {
    {"memory-growth", "by 600 MiB a minute", 100, 10, 32},
    {"memory-growth",
     "its limit of 3.9 GiB after 1m 41s",
     3000,
     10,
     32,
     {.memory_limit_bytes = MIB(4000)}},
    {"memory-growth",
     "That ended the run. More memory would only put the end off.",
     3000,
     10,
     32,
     {.flags = OUT_OF_MEMORY, .memory_limit_bytes = MIB(3310)}},
    /* It is little beside the rest, and far from any limit. */
    {"", NULL, 3000, 10, 32, {.memory_limit_bytes = MIB(5000)}},
    {"", NULL, 100, 10, 20},
    {"", NULL, 10, 1, 32},
};

static void write_memory(struct part_writer *writer, const void *data)
{
    const __typeof__(*memories) *memory = data;
    struct part_timeline timeline = {
        .interval_ns = SECONDS(1), .elapsed_ns = SECONDS(32), .count = 32};
    struct part_timeline stored;
    for (int i = 0; i < 32; i++) {
        timeline.intervals[i].figures[TIMELINE_WATCHED_S] = 1;
        timeline.intervals[i].figures[TIMELINE_MEMORY_BYTES] =
            (float)((memory->first_mib + memory->mib_per_s * MIN(i, memory->until_s)) * MIB(1));
    }
    part_write(writer, PART_TIMELINE, &stored, timeline_store(&timeline, &stored));
}

START_TEST(memory_that_grows_to_the_end_is_a_leak)
{
    g_autoptr(json_t) summary = summary_of((struct made_part){.ranks = 4,
                                                              .resources = memories[_i].resources,
                                                              .after_ranks = write_memory,
                                                              .data = &memories[_i]},
                                           "COMPLETED");
    assert_finds(summary, memories[_i].id, memories[_i].says);
}
END_TEST

START_TEST(a_window_has_the_peak_of_its_own_time)
{
    g_autoptr(json_t) summary = summary_of(
        (struct made_part){.ranks = 4, .after_ranks = write_memory, .data = memories}, "COMPLETED");
    struct error err;
    g_autoptr(json_t) window = window_summary(summary, 5, 11, &err);
    ck_assert_double_eq_tol(figure_at(at(window, "runs/0"), "all.memory_bytes"), MIB(200),
                            MIB(1) / 10.0);
    ck_assert_ptr_null(window_summary(summary, 32, 40, &err));
    assert_contains(err.text, "the longest run took 32.0 s");
}
END_TEST

struct hot {
    const char *function;
    const char *module;
    uint32_t flags;
    uint64_t samples[4]; /* by rank, of 100 each; the rest is in `relax` */
};

/* Each rank has main, relax and that function. */
static void write_samples(struct part_writer *writer, const struct part_rank *rank,
                          const void *data)
{
    const struct hot *hot = data;
    struct part_frame frames[] = {{.line = 9, "main", "halo", "/src/halo.c"},
                                  {.line = 20, "relax", "halo", "/src/halo.c"},
                                  {.flags = hot->flags, .line = 40, .file = "/src/io.c"}};
    g_strlcpy(frames[2].function, hot->function, sizeof frames[2].function);
    g_strlcpy(frames[2].module, hot->module, sizeof frames[2].module);
    struct part_stack_owner owner;
    memcpy(owner.run_key, rank->run_key, sizeof owner.run_key);
    part_write(writer, PART_SAMPLING, &(struct part_sampling){.ns_per_sample = SECONDS(0.32)},
               sizeof(struct part_sampling));
    for (int i = 0; i < ROWS(frames); i++)
        part_write(writer, PART_FRAME, &frames[i], sizeof *frames);
    part_write(writer, PART_STACK_OWNER, &owner, sizeof owner);
    uint64_t work = 100 * (rank->working_ns - rank->working_mpi_ns) / rank->working_ns;
    uint64_t own[] = {0, work - hot->samples[rank->rank], hot->samples[rank->rank]};
    for (uint32_t i = 0; i < 3; i++) {
        struct part_stack stack = {.samples = own[i], .depth = 2, .frames = {i, 0}};
        struct part_slice slice = {
            .rank = rank->rank, WHOLE_TIME, i, i > 0, 100, i ? own[i] : work, own[i]};
        part_write(writer, PART_STACK, &stack, sizeof stack);
        if (slice.total)
            part_write(writer, PART_SLICE, &slice, sizeof slice);
    }
}

static const struct {
    const char *id;
    const char *says;
    double mpi_s;
    struct hot hot;
} hots[] = {
    {"load-imbalance",
     "It spends 50% of the time in write_output (io.c:40), where no other rank was seen. Share "
     "that work",
     16,
     {"write_output", "halo", 0, {50}}},
    {"load-imbalance",
     "It spends 70% of the time in react (io.c:40), and the others 20%.",
     16,
     {"react", "halo", 0, {70, 20, 20, 20}}},
    {"unoptimized-build",
     "26% of the CPU time is in code that was compiled without optimization, most of all in react "
     "(io.c:40)",
     0,
     {"react", "halo", FRAME_UNOPTIMIZED, {26, 26, 26, 26}}},
    {"", NULL, 0, {"react", "halo", FRAME_UNOPTIMIZED, {24, 24, 24, 24}}},
    {"slow-library",
     "in dgemm_ of libblas.so.3.",
     0,
     {"dgemm_", "libblas.so.3", 0, {26, 26, 26, 26}}},
    {"io-bound",
     "About 26% of the CPU time goes to calls that read, write or format, most of all from main.",
     0,
     {"fprintf", "libc.so.6", 0, {26, 26, 26, 26}}},
    {"", NULL, 0, {"fprintf", "libc.so.6", 0, {24, 24, 24, 24}}},
    {"", NULL, 0, {"memcpy", "libc.so.6", 0, {90, 90, 90, 90}}},
    {"", NULL, 0, {"dgemm_kernel_HASWELL", "libblas.so.3", 0, {90, 90, 90, 90}}},
};

START_TEST(samples_name_the_function_that_is_the_cause)
{
    g_autoptr(json_t) summary = summary_of((struct made_part){.ranks = 4,
                                                              .mpi_s = hots[_i].mpi_s,
                                                              .more_work_s = {hots[_i].mpi_s},
                                                              .after_rank = write_samples,
                                                              .data = &hots[_i].hot},
                                           "COMPLETED");
    assert_finds(summary, hots[_i].id, hots[_i].says);
    const json_t *differences = at(summary, "runs/0/sampling/ranks");
    ck_assert_uint_eq(json_array_size(differences), hots[_i].mpi_s > 0);
    ck_assert_str_eq(text_at(json_array_get(differences, 0), "rank_set"),
                     hots[_i].mpi_s > 0 ? "0" : "");
}
END_TEST

static const struct {
    const char *id;
    double mpi_s;
    struct part_function function;
    double transfer;
} waits[] = {
    {"serialized", 16, {.name = "MPI_Recv", .group = GROUP_POINT_TO_POINT, .calls = 100}, 1},
    /* No two work at one time. */
    {"serialized",
     24,
     {.name = "MPI_Barrier", .group = GROUP_COLLECTIVE, .calls = 100, .long_ns = SECONDS(23)},
     1},
    {"load-imbalance",
     16,
     {.name = "MPI_Barrier", .group = GROUP_COLLECTIVE, .calls = 100, .long_ns = SECONDS(15)},
     1},
    /* Hardly any works. */
    {"communication-bound",
     31,
     {.name = "MPI_Recv", .group = GROUP_POINT_TO_POINT, .calls = 100},
     1},
    {"load-imbalance", 6.5, {.name = "MPI_Waitall", .group = GROUP_COMPLETION, .calls = 100}, 1},
    {"", 6.3, {.name = "MPI_Waitall", .group = GROUP_COMPLETION, .calls = 100}, 1},
    /* These may be what the network takes. */
    {"barriers", 16, {.name = "MPI_Barrier", .group = GROUP_COLLECTIVE, .calls = 1000000}, NAN},
    {"small-messages",
     16,
     {.name = "MPI_Allreduce", .group = GROUP_COLLECTIVE, .calls = 1700000, .sizes[4] = 1700000},
     NAN},
    {"communication-bound",
     16,
     {.name = "MPI_Allreduce", .group = GROUP_COLLECTIVE, .calls = 1500000, .sizes[4] = 1500000},
     NAN},
    {"communication-bound",
     16,
     {.name = "MPI_Recv", .group = GROUP_POINT_TO_POINT, .calls = 100, .bytes_in = MIB(10000)},
     NAN},
};

START_TEST(ranks_with_even_work_take_turns_or_have_an_imbalance_that_moves)
{
    g_autoptr(json_t) summary = summary_of(
        (struct made_part){.ranks = 4, .mpi_s = waits[_i].mpi_s, .function = waits[_i].function},
        "COMPLETED");
    assert_finds(summary, waits[_i].id, NULL);
    const json_t *efficiency = at(summary, "runs/0/efficiency");
    ck_assert_int_eq(has_number(efficiency, "transfer"), !isnan(waits[_i].transfer));
    if (!isnan(waits[_i].transfer))
        ck_assert_double_eq_tol(figure_at(efficiency, "serialization"), 1 - waits[_i].mpi_s / 32,
                                0.001);
}
END_TEST

static void write_sums(struct part_writer *writer, const struct part_rank *rank G_GNUC_UNUSED,
                       const void *data G_GNUC_UNUSED)
{
    struct part_function sums = {.name = "MPI_Allreduce", .group = GROUP_COLLECTIVE, .calls = 50};
    part_write(writer, PART_FUNCTION, &sums, sizeof sums);
}

START_TEST(waiting_in_barriers_between_other_calls_is_laid_to_the_barriers)
{
    struct part_function barriers = {
        .name = "MPI_Barrier", .group = GROUP_COLLECTIVE, .calls = 100, .long_ns = SECONDS(15)};
    g_autoptr(json_t) summary = summary_of(
        (struct made_part){.ranks = 4, .mpi_s = 16, .function = barriers, .after_rank = write_sums},
        "COMPLETED");
    assert_finds(summary, "barriers", "in which different ranks are late each time");
}
END_TEST

void add_cause_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_first_failure_is_told_from_its_victims, 0, ROWS(failures));
    tcase_add_loop_test(tests, a_failed_run_is_not_judged_by_its_speed_but_one_that_timed_out_is, 0,
                        2);
    tcase_add_loop_test(tests,
                        a_long_wait_for_a_rank_that_works_is_a_hang_only_if_it_breaks_the_rhythm, 0,
                        ROWS(long_waits));
    tcase_add_loop_test(
        tests, ranks_that_leave_out_mpi_finalize_are_named_though_nothing_has_failed, 0, 2);
    tcase_add_loop_test(tests, progress_tells_set_up_output_and_slowing_down, 0, ROWS(courses));
    tcase_add_loop_test(tests, a_slowdown_is_the_programs_unless_it_has_got_less_of_the_cpus, 0,
                        ROWS(crowded_courses));
    tcase_add_loop_test(tests, the_solve_lies_between_set_up_and_output, 0, 2);
    tcase_add_loop_test(tests, memory_that_grows_to_the_end_is_a_leak, 0, ROWS(memories));
    tcase_add_test(tests, waiting_in_barriers_between_other_calls_is_laid_to_the_barriers);
    tcase_add_test(tests, a_window_has_the_peak_of_its_own_time);
    tcase_add_loop_test(tests, samples_name_the_function_that_is_the_cause, 0, ROWS(hots));
    tcase_add_loop_test(tests, ranks_with_even_work_take_turns_or_have_an_imbalance_that_moves, 0,
                        ROWS(waits));
}
