#include "common/modes.h"
#include "tests/unit/fixtures.h"

/* Rank r spends r ms in MPI, and sends r bytes to the next. */
static void write_ring(int ranks)
{
    struct part_step step = sample_step("0", 0, 1);
    step.modes |= MODE_COUNTS;
    struct part_writer *writer = begin_part(&step);
    for (int rank = 0; rank < ranks; rank++) {
        struct part_rank facts = sample_rank("world", rank, ranks, rank / 1000.0);
        struct part_pair pair = {
            .source = rank, .destination = (rank + 1) % ranks, .messages = 1, .bytes = rank};
        part_write(writer, PART_RANK, &facts, sizeof facts);
        part_write(writer, PART_PAIR, &pair, sizeof pair);
    }
    end_part(writer);
}

START_TEST(a_few_ranks_have_a_bin_each)
{
    write_ring(3);
    g_autoptr(json_t) summary = merged_summary();
    char *bytes = json_dumps(at(summary, "runs/0/mpi/pairs/matrix/bytes"), JSON_COMPACT);
    ck_assert_str_eq(bytes, "[[0,0,0],[0,0,1],[2,0,0]]");
    free(bytes);
    assert_number(summary, "runs/0/mpi/rank_bins/useful_s/2", 9.998);
    assert_number(summary, "runs/0/mpi/rank_bins/mpi_s/2", 0.002);
}
END_TEST

START_TEST(many_ranks_share_bins_and_the_last_has_the_rest)
{
    write_ring(1001);
    g_autoptr(json_t) summary = merged_summary();
    json_t *bins = at(summary, "runs/0/mpi/rank_bins");
    assert_number(bins, "ranks_per_bin", 4);
    ck_assert_uint_eq(json_array_size(at(bins, "useful_s")), 251);
    assert_number(bins, "useful_s/1", 10 - 0.0055);
    assert_number(bins, "useful_min_s/1", 10 - 0.007);
    assert_number(bins, "useful_max_s/1", 10 - 0.004);
    assert_number(bins, "useful_s/250", 9);
    json_t *matrix = at(summary, "runs/0/mpi/pairs/matrix");
    assert_number(matrix, "ranks_per_bin", 16);
    assert_number(matrix, "messages/0/0", 15);
    assert_number(matrix, "bytes/0/1", 15);
    assert_number(matrix, "bytes/62/0", 1000);
}
END_TEST

/* A poll each 0.5 to 20 s for 30 days, at 2 CPUs, with one spike of memory. */
static void write_timeline(struct part_writer *writer, const struct part_timeline *timeline)
{
    struct part_timeline stored;
    part_write(writer, PART_TIMELINE, &stored, timeline_store(timeline, &stored));
}

START_TEST(a_timeline_of_twelve_figures_has_no_storage)
{
    struct {
        struct section section;
        uint64_t start_unix_ns, interval_ns, elapsed_ns;
        uint32_t count, unused;
        float intervals[2][12];
    } earlier = {.interval_ns = SECONDS(1), SECONDS(2), 2, 0, {{1, 1, 5, 6}, {1, 2, 7, 8}}};
    struct part_step step = sample_step("0", 0, 1);
    struct part_writer *writer = begin_part(&step);
    part_write(writer, PART_TIMELINE, &earlier, sizeof earlier);
    end_part(writer);
    json_t *summary = merged_summary();
    assert_number(summary, "runs/0/timeline/all/written_bytes_per_s/1", 8);
    ck_assert(json_is_null(at(summary, "runs/0/timeline/all/storage_written_bytes_per_s")));
    json_decref(summary);
}
END_TEST

START_TEST(a_month_fits_the_timeline_and_keeps_its_sums_and_its_peak)
{
    const uint64_t end_ns = SECONDS(30 * 86400.0);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    struct part_timeline timeline = {.interval_ns = SECONDS(0.25)};
    for (int poll = 0; timeline.elapsed_ns < end_ns; poll++) {
        uint64_t from_ns = timeline.elapsed_ns;
        timeline_extend(&timeline,
                        MIN(from_ns + SECONDS(g_rand_double_range(random, 0.5, 20)), end_ns));
        struct interval amounts = {0};
        amounts.figures[TIMELINE_WATCHED_S] = (float)(timeline.elapsed_ns - from_ns) / 1e9F;
        amounts.figures[TIMELINE_CPU_S] = 2 * amounts.figures[TIMELINE_WATCHED_S];
        amounts.figures[TIMELINE_MEMORY_BYTES] = poll == 10 ? 5000 : 1000;
        timeline_spread(&timeline, (double)from_ns, (double)timeline.elapsed_ns, &amounts);
    }
    ck_assert(timeline_is_sound(&timeline));
    ck_assert_uint_gt(timeline.count, TIMELINE_INTERVALS / 2);
    double cpu_s = 0;
    for (uint32_t i = 0; i < timeline.count; i++)
        cpu_s += timeline.intervals[i].figures[TIMELINE_CPU_S];
    ck_assert_double_eq_tol(cpu_s / (2 * 30 * 86400.0), 1, 1e-4);

    struct part_step step = sample_step("0", 0, 1);
    struct part_writer *writer = begin_part(&step);
    write_timeline(writer, &timeline);
    end_part(writer);
    g_autoptr(json_t) summary = merged_summary();
    ck_assert_uint_le(json_array_size(at(summary, "runs/0/timeline/all/cpus_busy")), 100);
    assert_number(summary, "runs/0/timeline/all/cpus_busy/70", 2);
    assert_number(summary, "runs/0/timeline/all/memory_bytes/0", 5000);
    assert_number(summary, "runs/0/timeline/all/memory_bytes/1", 1000);
}
END_TEST

START_TEST(of_many_nodes_the_odd_one_is_kept_and_all_are_summed)
{
    for (uint32_t node = 0; node < 20; node++) {
        struct part_timeline timeline = {
            .interval_ns = SECONDS(1), .elapsed_ns = SECONDS(1), .count = 1};
        float *figures = timeline.intervals[0].figures;
        figures[TIMELINE_WATCHED_S] = figures[TIMELINE_RANK_S] = 1;
        figures[TIMELINE_CPU_S] = node == 19 ? 0.5F : 2;
        figures[TIMELINE_MPI_S] = 0.25F;
        struct part_step step = sample_step("0", node, 20);
        step.modes |= MODE_TIMELINE;
        struct part_writer *writer = begin_part(&step);
        write_timeline(writer, &timeline);
        end_part(writer);
    }
    g_autoptr(json_t) summary = merged_summary();
    json_t *timeline = at(summary, "runs/0/timeline");
    assert_number(timeline, "nodes_total", 20);
    ck_assert_uint_eq(json_array_size(at(timeline, "nodes")), 8);
    assert_number(timeline, "nodes/7/cpus_busy/0", 0.5);
    assert_number(timeline, "all/cpus_busy/0", 38.5);
    assert_number(timeline, "all/mpi_share/0", 0.25);
    ck_assert(json_is_null(at(timeline, "all/power_w")));
}
END_TEST

/* Two ranks in MPI for 7 of 10 s, of which they wait for a CPU for 0 or 6.5 s. */
START_TEST(waiting_for_a_cpu_is_not_put_down_to_communication)
{
    struct part_step step = sample_step("0", 0, 1);
    struct part_writer *writer = begin_part(&step);
    for (int rank = 0; rank < 2; rank++) {
        struct part_rank facts = sample_rank("world", rank, 2, 7);
        facts.cpu_wait_ns = SECONDS(6.5 * _i);
        part_write(writer, PART_RANK, &facts, sizeof facts);
        struct part_function waits = {.name = "MPI_Recv",
                                      .group = GROUP_POINT_TO_POINT,
                                      .calls = 1000,
                                      .time_ns = SECONDS(7),
                                      .long_calls = 1000,
                                      .long_ns = SECONDS(6.5)};
        part_write(writer, PART_FUNCTION, &waits, sizeof waits);
    }
    end_part(writer);
    g_autoptr(json_t) summary = merged_summary();
    ck_assert_str_eq(text_at(json_array_get(at(summary, "runs/0/findings"), 0), "id"),
                     _i ? "" : "serialized");
}
END_TEST

void add_spread_tests(TCase *tests)
{
    tcase_add_test(tests, a_few_ranks_have_a_bin_each);
    tcase_add_test(tests, many_ranks_share_bins_and_the_last_has_the_rest);
    tcase_add_test(tests, a_timeline_of_twelve_figures_has_no_storage);
    tcase_add_test(tests, a_month_fits_the_timeline_and_keeps_its_sums_and_its_peak);
    tcase_add_test(tests, of_many_nodes_the_odd_one_is_kept_and_all_are_summed);
    tcase_add_loop_test(tests, waiting_for_a_cpu_is_not_put_down_to_communication, 0, 2);
}
