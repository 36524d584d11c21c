/* Each finding's rule on both sides of its thresholds, and the verdict. The hours at stake are
 * worked out by hand, as shares of the job's. */
#include <inttypes.h>
#include <sys/wait.h>

#include "aggregator/findings/verdict.h"
#include "common/modes.h"
#include "formats/budget.h"
#include "formats/call_log.h"
#include "formats/io.h"
#include "formats/trace.h"
#include "formats/trace_chunk.h"
#include "tests/unit/made_job.h"

#define MIB(count) ((uint64_t)(count) << 20)
#define CALLS(function_name, kind, ...)                                                            \
    .function = {.name = function_name, .group = GROUP_##kind, .calls = 25, __VA_ARGS__}

/* A job of one step. Unless it says otherwise, that takes 100 s, has a CPU for each rank, keeps its
 * CPUs busy, and completes. */
struct example {
    const char *expected;
    struct made_part part;
    const char *says; /* a part of the first finding's text and advice, or NULL */
    struct part_job ending;
};

static json_t *summary_of(const struct example *example)
{
    struct made_part part = example->part;
    struct part_job ending = example->ending;
    part.step = "0";
    part.flags |= STEP_ENDS_JOB;
    part.cpus = part.cpus ? part.cpus : MAX(part.ranks, 1);
    part.elapsed_s = part.elapsed_s ? part.elapsed_s : 100;
    part.cpu_s = part.cpu_s ? part.cpu_s : part.cpus * part.elapsed_s;
    part.world_size = part.nodes ? part.ranks * (int)part.nodes : part.world_size;
    for (; part.node < MAX(part.nodes, 1); part.node++, part.first_rank += part.ranks)
        write_made(part);
    ending.attempt = part.attempt;
    ending.start_unix_s = 1767607200;
    ending.end_unix_s = ending.start_unix_s + (uint64_t)part.elapsed_s;
    if (!ending.state[0])
        g_strlcpy(ending.state, "COMPLETED", sizeof ending.state);
    write_ending(ending);
    return merged_summary();
}

/* Like "load-imbalance 3 (12.75%), idle-cores (50%)". */
static char *findings_of(json_t *summary, const char *run)
{
    GString *text = g_string_new(NULL);
    const json_t *findings = at(at(summary, run), "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *ranks = text_at(finding, "rank_set");
        g_string_append_printf(text, "%s%s%s%s (%.4g%%)", i ? ", " : "", text_at(finding, "id"),
                               *ranks ? " " : "", ranks,
                               100 * figure_at(finding, "cpu_hours_at_stake") /
                                   figure_at(summary, "totals.allocated_cpu_hours"));
    }
    return g_string_free(text, FALSE);
}

#define assert_findings(summary, run, expected)                                                    \
    do {                                                                                           \
        g_autofree char *found = findings_of(summary, run);                                        \
        ck_assert_str_eq(found, expected);                                                         \
    } while (0)

/* As an earlier release would have stored it. */
static json_t *derived_from(const json_t *summary)
{
    json_t *earlier = json_deep_copy(summary);
    json_t *owners[] = {earlier, at(earlier, "runs/0")};
    for (int i = 0; i < ROWS(owners); i++) {
        ck_assert_int_eq(json_object_del(owners[i], "verdict"), 0);
        ck_assert_int_eq(json_object_del(owners[i], "budget"), 0);
    }
    json_object_del(earlier, "all_runs");
    json_object_del(json_array_get(at(earlier, "runs/0/findings"), 0), "title");
    return summary_complete(earlier);
}

static void assert_same_when_derived(json_t *summary)
{
    g_autoptr(json_t) derived = derived_from(summary);
    assert_text(derived, "verdict", json_string_value(at(summary, "verdict")));
    assert_text(derived, "runs/0/verdict", json_string_value(at(summary, "runs/0/verdict")));
    ck_assert(json_equal(at(derived, "runs/0/findings"), at(summary, "runs/0/findings")));
}

static void assert_says(json_t *summary, const char *says)
{
    if (!says)
        return;
    const json_t *first = at(summary, "runs/0/findings/0");
    g_autofree char *text = g_strjoin(" ", text_at(first, "text"), text_at(first, "advice"), NULL);
    assert_contains(text, says);
}

static void check_findings(const struct example *example)
{
    g_autoptr(json_t) summary = summary_of(example);
    assert_findings(summary, "runs/0", example->expected);
    assert_same_when_derived(summary);
    assert_says(summary, example->says);
}

/* Ranks 0 and 1 had been in MPI_Recv for so long when the run was ended, and the rest outside MPI.
 */
static void hang(struct part_rank *rank, const void *seconds)
{
    rank->flags = 0;
    if (rank->rank > 1)
        return;
    g_strlcpy(rank->last_call, "MPI_Recv", sizeof rank->last_call);
    rank->last_call_ns = SECONDS(*(const double *)seconds);
}

/* And each of the two waited for the other. */
static void deadlock(struct part_rank *rank, const void *seconds)
{
    hang(rank, seconds);
    rank->flags = RANK_HAS_NOTHING_UNDER_WAY;
    rank->awaited = (struct awaited){AWAITS_SOURCE | AWAITS_IN_WORLD, 1 - rank->rank, 0};
    rank->running_unix_ns = rank->start_unix_ns + rank->elapsed_ns;
    rank->last_call_unix_ns = rank->running_unix_ns - rank->last_call_ns;
}

static void launch_together(struct part_rank *rank, const void *data G_GNUC_UNUSED)
{
    rank->flags |= RANK_OF_SEVERAL;
}

#define STUCK(how, seconds)                                                                        \
    .edit_rank = (how), .data = &(const double)                                                    \
    {                                                                                              \
        seconds                                                                                    \
    }

static const struct example start_and_end[] = {
    {"one-rank-worlds (66.67%)",
     {.ranks = 3, .world_size = 1},
     "3 times. Start it with srun --mpi=pmix"},
    {"one-rank-worlds (50%)",
     {.ranks = 2, .world_size = 1, .resources.tasks = 1, .edit_rank = launch_together},
     "the mpirun of its own MPI, Open MPI"},
    /* A script's set-up commands. */
    {"", {.ranks = 3, .world_size = 1, .resources.tasks = 1}},

    {"slow-start (20.1%)", {.ranks = 2, .init_s = 20.1}, "MPI_Init takes 20 s, 20% of the run."},
    {"", {.ranks = 2, .init_s = 19.9}},
    {"slow-start (40%)", {.ranks = 2, .elapsed_s = 10, .init_s = 4}},
    {"", {.ranks = 2, .elapsed_s = 10, .init_s = 3.9}},

    {"hang 2 (20.1%)",
     {.ranks = 3, .mpi_s = 25, STUCK(hang, 20.1)},
     "what kept rank 2 outside MPI"},
    {"", {.ranks = 3, .mpi_s = 25, STUCK(hang, 19.9)}},
    {"hang 0-1 (25%)",
     {.ranks = 2, .elapsed_s = 40, .mpi_s = 10, STUCK(hang, 10)},
     "one that no other rank answers"},
    {"", {.ranks = 2, .elapsed_s = 40, .mpi_s = 10, STUCK(hang, 9.9)}},
    /* It is no imbalance, and the core of the rank that computes is not wasted. */
    {"hang 2 (40%)", {.ranks = 3, .mpi_s = 60, .more_work_s = {[2] = 60}, STUCK(hang, 60)}},
    {"deadlock 0-1 (60%)",
     {.ranks = 2, .mpi_s = 60, STUCK(deadlock, 60)},
     "Rank 0, in MPI_Recv, waits for tag 0 from rank 1; rank 1, in MPI_Recv, waits for tag 0 from "
     "rank 0."},
};

static void starve_last(struct part_rank *rank, const void *seconds)
{
    rank->cpu_wait_ns = rank->rank == rank->world_size - 1 ? SECONDS(*(const double *)seconds) : 0;
}

static const struct example imbalance[] = {
    /* Each has 50 s of work, and then the last one 70 s. */
    {"cpu-contention 3 (37.5%)",
     {.ranks = 4, .mpi_s = 50, .more_work_s = {[3] = 50}, .cpu_s = 350, STUCK(starve_last, 50)},
     "Rank 3 has about as much work as the others, but often got no CPU."},
    {"load-imbalance 3 (37.5%)",
     {.ranks = 4, .mpi_s = 50, .more_work_s = {[3] = 50}, .cpu_s = 370, STUCK(starve_last, 30)}},
    /* Even work would take (3 * 83 + 100) / 4 s in place of 100. */
    {"load-imbalance 3 (12.75%)",
     {.ranks = 4, .mpi_s = 17, .more_work_s = {[3] = 17}},
     "Rank 3 (node n0) works 1.2x as long as the median rank ("},
    {"", {.ranks = 4, .mpi_s = 16, .more_work_s = {[3] = 16}}},
    /* 75 s against 61 and 62, of which three quarters could be saved. */
    {"load-imbalance 3 (10.5%)", {.ranks = 4, .mpi_s = 39, .more_work_s = {[3] = 14}}},
    {"", {.ranks = 4, .mpi_s = 38, .more_work_s = {[3] = 13}}},
    /* To wait for a slow rank in a barrier is no fault of the barrier. */
    {"load-imbalance 3 (22.5%)",
     {.ranks = 4, .mpi_s = 30, .more_work_s = {[3] = 30}, CALLS("MPI_Barrier", COLLECTIVE)}},
    /* A busy majority, a manager with little to do, and a rank that is unlike the others. */
    {"load-imbalance 2-4 (12%)",
     {.ranks = 5, .mpi_s = 30, .more_work_s = {0, 0, 30, 30, 30}},
     "as long as the rest ("},
    {"", {.ranks = 4, .mpi_s = 60, .more_work_s = {0, 60, 60, 60}}},
    {"", {.ranks = 4, .mpi_s = 26, .more_work_s = {[3] = 26}, .odd_ranks = 1 << 3}},
    /* From a loss of 20% on, the roles have the wrong sizes. */
    {"load-imbalance 3 (20.25%)",
     {.ranks = 4, .mpi_s = 27, .more_work_s = {[3] = 27}, .odd_ranks = 1 << 3},
     "Give the busier role about 31% of the ranks"},
    /* A rank 0 that works over twice as long is a serial part, whatever its calls. */
    {"load-imbalance 0 (34%)",
     {.ranks = 3, .mpi_s = 51, .more_work_s = {51}, .odd_ranks = 1},
     "as long as the median rank"},
    {"load-imbalance 0 (32.67%)",
     {.ranks = 3, .mpi_s = 49, .more_work_s = {49}, .odd_ranks = 1},
     "different roles"},

    {"slow-node 2-3 (15%)",
     {.nodes = 2, .ranks = 2, .mpi_s = 30, .more_work_s = {0, 0, 30, 30}},
     "Try --exclude=n1."},
    {"load-imbalance 1,3 (15%)",
     {.nodes = 2, .ranks = 2, .mpi_s = 30, .more_work_s = {0, 30, 0, 30}}},
    {"load-imbalance 1 (15%)", {.nodes = 2, .ranks = 1, .mpi_s = 30, .more_work_s = {0, 30}}},
};

/* Calls at each of which some ranks are late: by a bit for each, or in turns if there is none. */
struct delays {
    uint32_t calls;
    double late_s;
    unsigned ranks;
};

struct call_times {
    uint64_t entry_ns;
    uint64_t exit_ns;
};

static struct call_times times_of(const struct delays *delays, const struct part_rank *rank,
                                  uint32_t call)
{
    unsigned late = delays->ranks ? delays->ranks : 1U << call % rank->world_size;
    uint64_t begin_ns = 1000 + call * (rank->working_ns / delays->calls);
    uint64_t last_ns = begin_ns + SECONDS(delays->late_s);
    return (struct call_times){late >> rank->rank & 1 ? last_ns : begin_ns, last_ns + 1000};
}

static void begin_log(struct part_writer *writer, const struct part_rank *rank,
                      const char *function, uint32_t calls)
{
    struct log_head head = {.last_call = UINT32_MAX, .bytes = 72 + calls * 88};
    struct log_series series = {.lineage = LINEAGE_OF_WORLD,
                                .calls = calls,
                                .number = 1,
                                .rank = rank->rank,
                                .size = rank->world_size,
                                .first_group = rank->world_size};
    g_strlcpy(series.function, function, sizeof series.function);
    part_write(writer, LOG_HEAD, &head, sizeof head);
    part_write(writer, LOG_SERIES, &series, sizeof series);
}

static void log_arrivals(struct part_writer *writer, const struct part_rank *rank, const void *data)
{
    const struct delays *delays = data;
    begin_log(writer, rank, "MPI_Allreduce", delays->calls);
    for (uint32_t call = 0; call < delays->calls; call++) {
        struct call_times at = times_of(delays, rank, call);
        struct timed_call timed = {call, 0, HEARD_ALL, at.entry_ns, at.exit_ns};
        g_autofree struct log_times *times = g_malloc0(256);
        times->series = 1;
        times->length =
            timed_call_put(times->bytes, &timed, &(struct timed_call){0}) - times->bytes;
        part_write(writer, LOG_TIMES, times, log_aligned(sizeof *times + times->length));
    }
}

static void write_chunk(struct chunk_writer *chunk)
{
    g_autofree char *path = g_strdup_printf("%" PRIu64 TRACE_SUFFIX, chunk->head.key);
    g_autofree struct packed_chunk *packed = g_new(struct packed_chunk, 1);
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    write_bytes(path, packed, chunk_pack(chunk, compressor, packed));
    ZSTD_freeCCtx(compressor);
    chunk_writer_release(chunk);
}

/* Rank 0 sends to rank 1, and each message waits for both. */
static void trace_messages(struct part_writer *writer, const struct part_rank *rank,
                           const void *data)
{
    const struct delays *delays = data;
    struct part_trace trace = {.key = 1 + rank->rank,
                               .line.ns_per_tick = 1,
                               .last_ns = (int64_t)rank->elapsed_ns,
                               .outcome.kept_calls = delays->calls};
    struct part_trace_thread thread = {.calls = delays->calls};
    struct part_trace_function function = {.function = 1, .is_shown = 1};
    g_strlcpy(function.name, rank->rank ? "MPI_Recv" : "MPI_Send", sizeof function.name);
    part_write(writer, PART_TRACE, &trace, sizeof trace);
    part_write(writer, PART_TRACE_FUNCTION, &function, sizeof function);
    part_write(writer, PART_TRACE_THREAD, &thread, sizeof thread);
    struct chunk_writer chunk = {.head.key = trace.key};
    for (uint32_t call = 0; call < delays->calls; call++) {
        struct call_times at = times_of(delays, rank, call);
        struct cell message = {.kind = rank->rank ? CELL_RECEIVE : CELL_SEND,
                               .peer = !rank->rank,
                               .bytes = 8,
                               .comm = CELL_WORLD};
        struct cell end = {.kind = CELL_CALL,
                           .function = 1,
                           .calls = 1,
                           .entry_ticks = at.entry_ns,
                           .exit_ticks = at.exit_ns};
        ck_assert(chunk_add(&chunk, &message) && chunk_add(&chunk, &end));
    }
    write_chunk(&chunk);
}

#define ARRIVALS(...)                                                                              \
    .ranks = 4, .modes = MODE_TIMINGS, .after_rank = log_arrivals, .data = &(const struct delays)  \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define MESSAGES(...)                                                                              \
    .ranks = 2, .modes = MODE_TRACE, .after_rank = trace_messages, .data = &(const struct delays)  \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

static const struct example late[] = {
    /* Three ranks wait 100 times, of the 400 s that the four have. */
    {"late-rank 3 (10.05%)",
     {.mpi_s = 15, ARRIVALS(100, 0.134, 1 << 3)},
     "Rank 3 (node n0) came late to 100 of its 100 calls of MPI_Allreduce, usually by 134 ms."},
    {"", {.mpi_s = 15, ARRIVALS(100, 0.133, 1 << 3)}},
    {"late-rank 1-2 (15%)",
     {.mpi_s = 25, ARRIVALS(100, 0.3, 1 << 1 | 1 << 2)},
     "Ranks 1-2 come late"},
    {"", {.mpi_s = 25, ARRIVALS(100, 0.9, 1 << 1 | 1 << 2 | 1 << 3)}},
    {"", {.mpi_s = 25, ARRIVALS(100, 0.3, 0)}},
    /* A short run needs 20 delays, and 0.2 s of waiting. */
    {"late-rank 3 (15%)", {.elapsed_s = 1, .mpi_s = 0.2, ARRIVALS(20, 0.01, 1 << 3)}},
    {"", {.elapsed_s = 1, .mpi_s = 0.2, ARRIVALS(19, 0.01, 1 << 3)}},
    {"late-rank 3 (12.75%)", {.elapsed_s = 0.4, .mpi_s = 0.1, ARRIVALS(20, 0.0034, 1 << 3)}},
    {"", {.elapsed_s = 0.4, .mpi_s = 0.1, ARRIVALS(20, 0.0033, 1 << 3)}},

    {"late-sender 0 (10.05%)",
     {.mpi_s = 15, MESSAGES(100, 0.201, 1 << 0)},
     "It held up rank 1 in 100 calls of MPI_Recv, for 201 ms on average."},
    {"", {.mpi_s = 15, MESSAGES(100, 0.199, 1 << 0)}},
    {"late-receiver 1 (10.05%)", {.mpi_s = 15, MESSAGES(100, 0.201, 1 << 1)}, "is late to receive"},
    {"", {.mpi_s = 15, MESSAGES(100, 0.199, 1 << 1)}},
    {"", {.mpi_s = 25, MESSAGES(100, 0.5, 0)}},
    /* The busiest rank's 35 s in MPI are a finding of their own, and 5 s of the mean 40 are left.
     */
    {"communication-bound (35%), late-sender 0 (5%)",
     {.mpi_s = 45, .more_work_s = {10}, MESSAGES(100, 0.3, 1 << 0)}},
};

/* Calls of MPI_Alltoallv, in which each rank sends doubles to the next few. */
struct exchange {
    double seconds;
    uint32_t calls;
    int peers;
    uint64_t count;
    uint64_t count_to_last; /* 0 for the same */
};

static uint64_t count_of(const struct exchange *exchange, int size, int source, int destination)
{
    int distance = (destination - source + size) % size;
    if (distance == 0 || distance > exchange->peers)
        return 0;
    return destination == size - 1 && exchange->count_to_last ? exchange->count_to_last
                                                              : exchange->count;
}

static void log_counts(struct part_writer *writer, const struct part_rank *rank, const void *data)
{
    const struct exchange *exchange = data;
    int size = rank->world_size;
    struct log_row *row = g_malloc0(256);
    uint8_t *next = varint_put(row->bytes, ROW_OF_BLOCKING_CALL);
    for (int receives = 0; receives < 2; receives++) {
        next = varint_put(next, sizeof(double));
        for (int other = 0; other < size; other++)
            next = varint_put(varint_put(next, 1),
                              receives ? count_of(exchange, size, other, rank->rank)
                                       : count_of(exchange, size, rank->rank, other));
        next = varint_put(next, 0);
    }
    row->number = 2;
    row->series = 1;
    row->length = next - row->bytes;
    struct log_use use = {
        .row = 2, .calls = {0, exchange->calls}, .time = SECONDS(exchange->seconds)};
    begin_log(writer, rank, "MPI_Alltoallv", exchange->calls);
    part_write(writer, LOG_ROW, row, log_aligned(sizeof *row + row->length));
    part_write(writer, LOG_USE, &use, sizeof use);
    g_free(row);
}

#define EXCHANGE(...)                                                                              \
    .mpi_s = 25, .after_rank = log_counts, .data = &(const struct exchange)                        \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

/* Bin 10 has the messages just under 1 KiB. */
#define SIZES(small, large)                                                                        \
    .function = {.name = "MPI_Send",                                                               \
                 .group = GROUP_POINT_TO_POINT,                                                    \
                 .calls = UINT64_C(2) * ((small) + (large)),                                       \
                 .sizes = {[10] = (small), [11] = (large)}}

#define CROWDED(seconds) .ranks = 2, .mpi_s = (seconds), .cpu_wait_s = 50, .cpu_s = 100
#define LONG_CALLS(function_name, kind, all, count, seconds)                                       \
    .function = {.name = {function_name},                                                          \
                 .group = GROUP_##kind,                                                            \
                 .calls = (all),                                                                   \
                 .long_calls = (count),                                                            \
                 .long_ns = SECONDS(seconds) - (uint64_t)(count)*LONG_CALL_NS}

static const struct example communication[] = {
    {"barriers (20.1%)",
     {.ranks = 2, .mpi_s = 20.1, CALLS("MPI_Barrier", COLLECTIVE)},
     "20% of the ranks' time goes to very many short calls of MPI_Barrier"},
    {"", {.ranks = 2, .mpi_s = 19.9, CALLS("MPI_Barrier", COLLECTIVE)}},
    {"barriers (50%)", {.ranks = 2, .elapsed_s = 4, .mpi_s = 2, CALLS("MPI_Barrier", COLLECTIVE)}},
    {"", {.ranks = 2, .elapsed_s = 3.9, .mpi_s = 2, CALLS("MPI_Barrier", COLLECTIVE)}},
    /* One of the three ranks is not on record. */
    {"", {.ranks = 2, .world_size = 3, .cpus = 3, .mpi_s = 50, CALLS("MPI_Barrier", COLLECTIVE)}},
    {"polling (20.1%)",
     {.ranks = 2, .mpi_s = 20.1, CALLS("MPI_Testall", COMPLETION)},
     "Do more work between two polls"},
    {"polling (20.1%)", {.ranks = 2, .mpi_s = 20.1, CALLS("MPI_Iprobe", POINT_TO_POINT)}},
    {"", {.ranks = 2, .mpi_s = 19.9, CALLS("MPI_Testall", COMPLETION)}},
    {"mpi-io (20.1%)", {.ranks = 2, .mpi_s = 20.1, CALLS("MPI_File_write", FILE)}},
    {"", {.ranks = 2, .mpi_s = 19.9, CALLS("MPI_File_write", FILE)}},

    {"small-messages (20.1%)",
     {.ranks = 2, .mpi_s = 20.1, SIZES(500000, 0)},
     "5,000 messages of under 1 KiB per second"},
    {"", {.ranks = 2, .mpi_s = 19.9, SIZES(500000, 0)}},
    {"", {.ranks = 2, .mpi_s = 25, SIZES(499000, 0)}},
    {"small-messages (25%)", {.ranks = 2, .mpi_s = 25, SIZES(901000, 99000)}},
    {"", {.ranks = 2, .mpi_s = 25, SIZES(899000, 101000)}},

    {"sparse-alltoall (20.1%)",
     {.ranks = 8, EXCHANGE(20.1, 10, 2, 1)},
     "a rank sends to only 2 of the 7 others"},
    {"", {.ranks = 8, EXCHANGE(19.9, 10, 2, 1)}},
    {"", {.ranks = 8, EXCHANGE(25, 9, 2, 1)}},
    {"", {.ranks = 8, EXCHANGE(25, 10, 3, 1)}},
    {"", {.ranks = 7, EXCHANGE(25, 10, 1, 1)}},

    /* Two blocks of 1,025 doubles are just over 16 KiB. */
    {"uneven-data 2 (20.1%)",
     {.ranks = 3, EXCHANGE(20.1, 5, 2, 256, 1025)},
     "Rank 2 gets 66.7% of the data in 5 calls of MPI_Alltoallv"},
    {"", {.ranks = 3, EXCHANGE(19.9, 5, 2, 256, 1025)}},
    {"", {.ranks = 3, EXCHANGE(25, 5, 2, 257, 1025)}},
    {"", {.ranks = 3, EXCHANGE(25, 5, 2, 1, 1023)}},
    {"", {.ranks = 2, EXCHANGE(25, 5, 1, 1, 10000)}},

    {"communication-bound (30.1%)", {.ranks = 4, .mpi_s = 30.1}, "Try --ntasks=2;"},
    {"", {.ranks = 4, .mpi_s = 29.9}},
    {"", {.ranks = 1, .mpi_s = 50}},
    /* 60 s of work, in the 90 s and the 80 s for which the ranks had a CPU. */
    {"communication-bound (33.33%)",
     {.ranks = 2, .mpi_s = 40, .cpu_wait_s = 10, .cpu_s = 180},
     "apart from waits for a CPU"},
    {"", {.ranks = 2, .mpi_s = 40, .cpu_wait_s = 20, .cpu_s = 160}},
    /* With a CPU for half of the time, the peer's lost turns explain 5,000 waits of 10 ms. Of 100
     * waits of 0.5 s they explain 1.2 s, and cores with more rivals than others 20 s. */
    {"", {CROWDED(50), LONG_CALLS("MPI_Recv", POINT_TO_POINT, 5000, 5000, 50)}},
    {"serialized (47.81%)", {CROWDED(50), LONG_CALLS("MPI_Recv", POINT_TO_POINT, 100, 100, 50)}},
    /* Whatever explains the waits, at most 5 s of its 50 s on a CPU were work. */
    {"communication-bound (90%)",
     {CROWDED(95), LONG_CALLS("MPI_Recv", POINT_TO_POINT, 9000, 9000, 95)}},
    /* 20 s of brief barriers beside 20 s of work, and 60 s in which they met a lost turn. */
    {"barriers (50%)",
     {CROWDED(80), LONG_CALLS("MPI_Barrier", COLLECTIVE, 9000000, 6000, 60)},
     "very many short calls"},
    /* The calls that met none took 1 s. */
    {"", {CROWDED(80), LONG_CALLS("MPI_Barrier", COLLECTIVE, 100000, 8000, 79)}},
    /* Ranks that hand their CPU to each other make no call long, and work for 45 s of their 50 s.
     */
    {"", {CROWDED(55), LONG_CALLS("MPI_Barrier", COLLECTIVE, 9000000, 0, 0)}},
    /* Polls are timed without their lost turns, so these took 60 s. */
    {"polling (58.58%)", {CROWDED(30), CALLS("MPI_Test", COMPLETION)}},
    /* Six of the eight cores compute all the while, so the budget has no more waste than this. */
    {"communication-bound (10%)", {.ranks = 2, .cpus = 8, .mpi_s = 40}},
};

struct files {
    const char *type;
    uint64_t writes;
    uint64_t bytes_each;
    double write_s;
    uint64_t opens;
    double open_s;
    uint64_t bytes_of_rank_1;
    uint64_t bytes_of_others;
    double seconds_of_rank_1;
};

static void write_files(struct part_writer *writer, const void *data)
{
    const struct files *files = data;
    struct part_io head = {.busiest_rank = files->bytes_of_rank_1 ? 1 : -1,
                           .busiest_bytes = files->bytes_of_rank_1,
                           .busiest_ns = SECONDS(files->seconds_of_rank_1),
                           .ranks_bytes = files->bytes_of_rank_1 + files->bytes_of_others};
    struct part_io_row row = {.kind = IO_FILE, .mount = "/data", .path = "/data/out"};
    g_strlcpy(row.type, files->type, sizeof row.type);
    row.figures[IO_WRITE + IO_CALLS] = files->writes;
    row.figures[IO_WRITE + IO_SIZES + io_size_bin(files->bytes_each)] = files->writes;
    row.figures[IO_WRITE + IO_BYTES] = files->writes * files->bytes_each;
    row.figures[IO_WRITE + IO_TIME] = SECONDS(files->write_s);
    row.figures[IO_OPENS] = files->opens;
    row.figures[IO_LOOKUP_TIME] = SECONDS(files->open_s);
    part_write(writer, PART_IO, &head, sizeof head);
    part_write(writer, PART_IO_ROW, &row, sizeof row);
}

#define FILES(...)                                                                                 \
    .modes = MODE_IO, .after_ranks = write_files, .data = &(const struct files)                    \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define ONE_WRITER(...) .ranks = 2, .mpi_s = 25, FILES("ext4", .bytes_of_rank_1 = __VA_ARGS__)

static const struct example io[] = {
    /* The budget has this time as computing, since the CPU was busy. */
    {"tiny-io (10.1%)",
     {FILES("ext4", 100000, 255, 10.1)},
     "100,000 writes of files move 255 B each"},
    {"", {FILES("ext4", 99999, 255, 10.1)}},
    {"", {FILES("ext4", 100000, 256, 10.1)}},
    {"", {FILES("ext4", 100000, 255, 9.9)}},

    /* Lookups that are slow, that are in vain, and that flood a server. */
    {"lookup-storm (20.1%)",
     {FILES("ext4", 10000, 4096, 0, 10000, 20.1)},
     "10,000 calls that open or look up a file"},
    {"", {FILES("ext4", 10000, 4096, 0, 10000, 19.9)}},
    {"", {FILES("ext4", 0, 0, 0, 9999, 50)}},
    {"", {.elapsed_s = 3.9, FILES("ext4", 10000, 4096, 0, 10000, 2)}},
    {"lookup-storm (5.1%)", {FILES("ext4", 2500, 4096, 0, 10000, 5.1)}},
    {"", {FILES("ext4", 2501, 4096, 0, 10000, 5.1)}},
    {"", {FILES("ext4", 2500, 4096, 0, 10000, 4.9)}},
    {"lookup-storm (1%)", {FILES("nfs4", 0, 0, 0, 100000, 1)}, "slow down a shared file system"},
    {"", {FILES("nfs4", 0, 0, 0, 99999, 1)}},
    {"", {FILES("ext4", 0, 0, 0, 100000, 1)}},

    {"one-rank-io 1 (10.05%)",
     {ONE_WRITER(MIB(64), MIB(7), 20.1)},
     "Rank 1 moves 90% of the bytes"},
    {"", {ONE_WRITER(MIB(63), 0, 20.1)}},
    {"", {ONE_WRITER(MIB(64), MIB(8), 20.1)}},
    {"", {ONE_WRITER(MIB(64), 0, 19.9)}},
};

#define THREADS(most, ready, ...)                                                                  \
    .resources = {.threads = (most), .ready_threads = (ready), __VA_ARGS__}

static const struct example cores[] = {
    /* 3.75 threads could have run, and two did. */
    {"narrow-binding (46.67%)",
     {.cpus = 4, .cpu_s = 200, THREADS(4, 3.75, .bound_cpu_count = 2, .bound_cpus = "0-1")},
     "were bound to CPUs 0-1, though the run had 4 CPUs there."},
    {"", {.cpus = 4, .cpu_s = 200, THREADS(4, 3.5, .bound_cpu_count = 2)}},
    {"", {.cpus = 4, .cpu_s = 300, THREADS(6, 6, .bound_cpu_count = 3)}},

    {"too-many-threads (0%)", {.cpus = 2, THREADS(4, 3.75)}, "to 2, or ask for --cpus-per-task=4."},
    {"", {.cpus = 2, THREADS(20, 3.5)}},
    {"", {.cpus = 2, THREADS(4, 4, .tasks = 4)}},

    /* About half of the cores have no thread. */
    {"idle-cores (75%)",
     {.cpus = 8, .cpu_s = 199, THREADS(8, 2)},
     "Ask for --ntasks=1 --cpus-per-task=2"},
    {"idle-cores (50%)", {.cpus = 2, .cpu_s = 100, THREADS(2, 1)}},
    {"idle-cores (37.5%)", {.cpus = 8, .cpu_s = 439, THREADS(7, 4)}},
    {"", {.cpus = 8, .cpu_s = 441, THREADS(7, 4)}},
    {"idle-cores (62.5%)", {.ranks = 2, .cpus = 8, .cpu_s = 250, THREADS(8, 2.5)}},
    /* No core could go; other jobs have the cores; each core has its thread. */
    {"", {.cpus = 2, .cpu_s = 1, THREADS(2, 0, .tasks = 2)}},
    {"", {.cpus = 8, .cpu_s = 100, THREADS(8, 4.5)}},
    {"", {.cpus = 8, .threads_per_core = 2, .cpu_s = 400, THREADS(4, 1)}},
    /* The user has not chosen these cores, or their use is not known. */
    {"", {.cpus = 8, .cpu_s = 100, .gpus = 1, .gpu_busy = {0.5}}},
    {"", {.cpus = 8, .cpu_s = 100, .flags = STEP_WITHOUT_SLURM}},
    {"", {.cpus = 8, .cpu_s = NO_CPU_TIME}},

    {"unused-cpus (55.56%)",
     {.cpus = 4, .job_cpus = 9},
     "The job held 9 CPUs, and srun gave this run only 4."},
    {"", {.cpus = 4, .job_cpus = 8}},

    {"idle-gpus (50%)", {.gpus = 2, .gpu_busy = {0.019, 1}}, "Ask for --gpus=1,"},
    {"idle-gpus (100%)", {.gpus = 1}, "built and set up for GPUs"},
    {"", {.gpus = 2, .gpu_busy = {0.021, 1}}},
    {"", {.gpus = 1, .gpu_busy = {NAN}}},

    {"idle-nodes (50%)",
     {.cpus = 4, .job_nodes = 2},
     "ask for --nodes=1, or start the program with srun."},
    {"idle-nodes (50%), idle-cores (33.33%)", {.cpus = 3, .job_nodes = 2, .cpu_s = 10}},
    {"", {.cpus = 4, .job_nodes = 2}, NULL, {.state = "NODE_FAIL"}},
};

#define MEMORY(peak, limit, ...)                                                                   \
    .resources = {.peak_memory_bytes = MIB(peak),                                                  \
                  .memory_limit_bytes = MIB(limit),                                                \
                  .job_memory_limit_bytes = MIB(limit),                                            \
                  __VA_ARGS__}
#define CHOSE_TIME .flags = STEP_JOB_CHOSE_TIME

static const struct example limits[] = {
    {"memory-limit (0%)", {MEMORY(904, 1000)}, "Ask for --mem=1130M, or"},
    {"", {MEMORY(899, 1000)}},
    {"", {MEMORY(904, 0)}},
    {"memory-limit (100%)", {MEMORY(10, 1000, .flags = OUT_OF_MEMORY)}, "Ask for --mem=2000M"},

    {"memory-excess (0%)",
     {MEMORY(999, 4000)},
     "Ask for --mem=1500M.",
     {.flags = JOB_CHOSE_MEMORY}},
    {"", {MEMORY(1001, 4000)}, NULL, {.flags = JOB_CHOSE_MEMORY}},
    {"memory-excess (0%)",
     {MEMORY(190, 2238)},
     "Ask for --mem=300M in place of --mem-per-cpu.",
     {.flags = JOB_CHOSE_MEMORY | JOB_MEMORY_PER_CPU}},
    {"", {MEMORY(190, 2237)}, NULL, {.flags = JOB_CHOSE_MEMORY}},
    {"", {MEMORY(190, 4000)}},
    {"", {MEMORY(190, 4000)}, NULL, {.flags = JOB_CHOSE_MEMORY, .state = "FAILED"}},

    {"time-excess (0%)",
     {CHOSE_TIME},
     "--time=1:02:00, and was done within 2 minutes.",
     {.time_limit_s = 3720}},
    {"", {CHOSE_TIME}, NULL, {.time_limit_s = 3660}},
    {"time-excess (0%)",
     {CHOSE_TIME, .elapsed_s = 1800},
     "Ask for --time=1:00:00.",
     {.time_limit_s = 7200}},
    {"", {CHOSE_TIME, .elapsed_s = 1800}, NULL, {.time_limit_s = 7140}},
    {"", {CHOSE_TIME, .elapsed_s = 3.9}, NULL, {.time_limit_s = 36000}},
    {"", {0}, NULL, {.time_limit_s = 36000}},
    {"", {CHOSE_TIME}, NULL, {.time_limit_s = 36000, .state = "FAILED"}},
    {"", {CHOSE_TIME, .is_of_array = true}, NULL, {.time_limit_s = 36000}},
    {"", {CHOSE_TIME, .attempt = 1}, NULL, {.time_limit_s = 36000}},
};

#define RULES_TEST(name, examples)                                                                 \
    START_TEST(name)                                                                               \
    {                                                                                              \
        check_findings(&(examples)[_i]);                                                           \
    }                                                                                              \
    END_TEST

RULES_TEST(a_wrong_or_slow_start_and_stuck_ranks_are_found, start_and_end)
RULES_TEST(uneven_work_is_found_and_roles_of_the_wrong_sizes, imbalance)
RULES_TEST(a_late_rank_is_found_if_it_is_clearly_to_blame, late)
RULES_TEST(a_loss_in_mpi_is_put_down_to_its_cause, communication)
RULES_TEST(costly_habits_with_files_are_found, io)
RULES_TEST(crowded_and_unused_cores_are_found, cores)
RULES_TEST(a_limit_that_does_not_fit_is_found_if_the_user_chose_it, limits)

/* The script has one of the four cores left, and keeps it busy for half of the time. */
START_TEST(cores_that_a_script_has_given_to_a_step_are_not_its_idle_ones)
{
    SCRIPT(.cpus = 4, .elapsed_s = 100, .cpu_s = 50, .launches = 1);
    PART("0", .cpus = 3, .job_cpus = 4, .start_s = 1e-9, .elapsed_s = 100, .cpu_s = 300);
    g_autoptr(json_t) summary = ended_summary();
    assert_text(summary, "runs/0/id", "batch");
    assert_findings(summary, "runs/0", "");
}
END_TEST

START_TEST(a_run_that_a_script_has_started_is_judged_by_its_step_if_it_is_the_most_of_that)
{
    SCRIPT(.cpus = 1, .elapsed_s = 100, .cpu_s = 100, THREADS(3, 3), .ranks = 1, .rank_cpu_s = 70,
           .run_s = _i ? 76 : 74);
    g_autoptr(json_t) summary = ended_summary();
    assert_findings(summary, "runs/0", _i ? "too-many-threads (0%)" : "");
}
END_TEST

static void hide_mpi(struct part_writer *writer, const void *data G_GNUC_UNUSED)
{
    struct part_gap gap = {.gap = GAP_STATIC_MPI};
    part_write(writer, PART_GAP, &gap, sizeof gap);
}

#define NOT_JUDGED                                                                                 \
    "Too little of the job was measured to judge it. The report's notes on what was not measured " \
    "say what to try."

static const struct example verdicts[] = {
    {"The job is healthy: no large loss was found. To see where it computes, try "
     "--profile-mpi=sample.",
     {.ranks = 2, .mpi_s = 19.9}},
    {"The job is healthy: no large loss was found.", {.modes = MODE_SAMPLE, .elapsed_s = 4}},
    {"The job is too short to judge. Profile one that takes 4 s or more.",
     {.elapsed_s = 3.9, .cpu_s = 0.1}},
    {NOT_JUDGED, {.cpu_s = NO_CPU_TIME}},
    {NOT_JUDGED, {.cpu_s = 79, .gpus = 1, .gpu_busy = {NAN}}},
    {"The largest loss is time spent in MPI: 20% of the cores' time. To see where, try "
     "--profile-mpi=backtrace.",
     {.ranks = 2, .mpi_s = 20.1}},
    {"The largest loss is time spent idle: 90% of the cores' time. To see when, try "
     "--profile-mpi=timeline.",
     {.cpu_s = 10}},
    {"Main finding: much time in barriers. Fixing it could save up to 40% of the cores' time.",
     {.ranks = 2, .mpi_s = 40, CALLS("MPI_Barrier", COLLECTIVE)}},
    {"Main finding: the same work ran several times. Fixing it could save up to 67% of the cores' "
     "time.",
     {.ranks = 3, .world_size = 1, .elapsed_s = 1}},
    /* A finding is named unless it explains less than half as much as the largest cause. */
    {"Main finding: many tiny reads or writes. Fixing it could save up to 26% of the cores' time.",
     {.cpu_s = 50, FILES("ext4", 100000, 1, 26)}},
    {"The largest loss is time spent idle: 50% of the cores' time. To see when, try "
     "--profile-mpi=timeline.",
     {.cpu_s = 50, FILES("ext4", 100000, 1, 24)}},
    {"No large loss was measured, but there is a finding: memory at its limit.",
     {MEMORY(950, 1000)}},

    {"The job failed with exit code 3 after 1m 40s.",
     {.wait_status = W_EXITCODE(3, 0), .cpu_s = 10},
     NULL,
     {.state = "FAILED"}},
    {"The job was killed by signal 11 after 1m 40s.",
     {.wait_status = SIGSEGV},
     NULL,
     {.state = "FAILED"}},
    {"The job failed after 1m 40s.", {0}, NULL, {.state = "FAILED"}},
    {"The job ran out of memory after 1m 40s.",
     {.wait_status = SIGKILL, MEMORY(9, 10, .flags = OUT_OF_MEMORY)},
     NULL,
     {.state = "FAILED"}},
    {"The job was cancelled after 1m 40s, with ranks that had long been waiting in MPI.",
     {.ranks = 3, .mpi_s = 50, STUCK(hang, 50)},
     NULL,
     {.state = "CANCELLED"}},
    {"The job reached its time limit after 1m 40s, in a deadlock.",
     {.ranks = 2, .mpi_s = 60, STUCK(deadlock, 60)},
     NULL,
     {.state = "TIMEOUT"}},
    {"Run 0 failed with exit code 3.", {.wait_status = W_EXITCODE(3, 0)}},
};

START_TEST(the_verdict_is_the_failure_or_the_largest_loss_or_why_there_is_none)
{
    g_autoptr(json_t) summary = summary_of(&verdicts[_i]);
    assert_text(summary, "verdict", verdicts[_i].expected);
    assert_same_when_derived(summary);
}
END_TEST

START_TEST(a_job_whose_mpi_could_not_be_profiled_is_not_called_healthy)
{
    g_autoptr(json_t) summary = summary_of(&(struct example){.part.after_ranks = hide_mpi});
    assert_text(summary, "verdict", NOT_JUDGED);
}
END_TEST

START_TEST(a_step_that_failed_is_the_verdict_only_of_a_job_that_failed_too)
{
    SCRIPT(.cpus = 2, .elapsed_s = 100, .launches = 2);
    PART("0", .cpus = 2, .elapsed_s = 99, .cpu_s = 198, .modes = MODE_SAMPLE);
    PART("1", .cpus = 2, .start_s = 99, .elapsed_s = 1, .cpu_s = 2, .wait_status = SIGABRT);
    write_ending(_i ? (struct part_job){.state = "FAILED"}
                    : (struct part_job){.state = "COMPLETED"});
    g_autoptr(json_t) summary = merged_summary();
    assert_text(summary, "runs/0/verdict", "The run is healthy: no large loss was found.");
    assert_text(summary, "runs/1/verdict", "The run was killed by signal 6 after 1.00 s.");
    assert_text(summary, "verdict",
                _i ? "The job failed: run 1 was killed by signal 6."
                   : "The job is healthy: no large loss was found.");
}
END_TEST

START_TEST(an_idle_node_is_the_jobs_loss_and_not_its_runs)
{
    g_autoptr(json_t) summary = summary_of(&(struct example){.part.job_nodes = 2});
    assert_text(summary, "verdict",
                "Main finding: idle nodes. Fixing it could save up to 50% of the cores' time.");
    assert_contains(text_at(at(summary, "runs/0"), "verdict"), "The run is healthy");
}
END_TEST

START_TEST(the_verdict_quotes_none_of_the_users_texts)
{
    g_autoptr(json_t) summary = json_pack(
        "{s:{s:s}, s:{s:i}, s:[{s:s, s:[s], s:i, s:[{s:s, s:i, s:s, s:s}, {s:s, s:i}]}]}", "job",
        "name", "secret", "totals", "allocated_cpu_hours", 4, "runs", "app", "secret", "arguments",
        "secret", "allocated_cpu_hours", 2, "findings", "id", "barriers", "cpu_hours_at_stake", 1,
        "text", "in secret.c:1", "advice", "secret", "id", "secret", "cpu_hours_at_stake", 2);
    summary_complete(summary);
    assert_text(
        summary, "verdict",
        "Main finding: much time in barriers. Fixing it could save up to 25% of the cores' time.");
    assert_text(
        summary, "runs/0/verdict",
        "Main finding: much time in barriers. Fixing it could save up to 50% of the cores' time.");
}
END_TEST

START_TEST(a_summary_of_any_shape_gets_a_verdict)
{
    static const char *const shapes[] = {
        "{}", "{\"runs\": [1, null, {\"findings\": [2, {\"id\": \"new\"}], \"modes\": [3]}]}",
        "{\"verdict\": 1, \"budget\": {\"wasted_s\": 9}, \"all_runs\": {\"findings\": []}}"};
    g_autoptr(json_t) summary = summary_complete(json_loads(shapes[_i], 0, NULL));
    assert_text(summary, "verdict", NOT_JUDGED);
}
END_TEST

START_TEST(a_reader_tells_absent_from_zero_and_a_name_with_dots_from_a_path)
{
    g_autoptr(json_t) run = json_pack("{s:{s:i, s:n, s:i}}", "mpi", "zero", 0, "none", "v4.1", 7);
    ck_assert_double_eq(figure_at(run, "mpi.zero"), 0);
    ck_assert(isnan(figure_at(run, "mpi.none")) && isnan(bounded_at(run, "io.zero", 1)));
    ck_assert_double_eq(figure_at(run, "mpi.v4.1"), 7);
    ck_assert_double_eq(bounded_at(at(run, "mpi"), "v4.1", 5), 5);
}
END_TEST

#define WAITING(...)                                                                               \
    .after_ranks = write_threads, .data = &(const struct made_threads)                             \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

static const struct example waiting_threads[] = {
    {"blocked (20.1%)",
     {.cpu_s = 79.9, WAITING(WAIT_LOCK, 20.1, "/data/lock")},
     "solver waited for the lock on /data/lock."},
    {"", {.cpu_s = 80.1, WAITING(WAIT_LOCK, 19.9)}},
    {"io-bound (20.1%)",
     {.cpu_s = 79.9, WAITING(WAIT_FILE, 20.1, "/data")},
     "for files in /data (lustre)."},
    {"", {.cpu_s = 80.1, WAITING(WAIT_FILE, 19.9)}},
    {"cpu-contention (20.1%)",
     {.nodes = 2, .cpu_s = 79.9, WAITING(WAIT_CPU, 20.1)},
     "most of all on n0."},
    {"", {.cpu_s = 80.1, WAITING(WAIT_CPU, 19.9)}},
    /* Without the contention, that would be 12 s of 50 s, and then 9 s. */
    {"io-bound (12%)", {.ranks = 1, .cpu_wait_s = 50, .cpu_s = 38, WAITING(WAIT_FILE, 12)}},
    {"", {.ranks = 1, .cpu_wait_s = 50, .cpu_s = 41, WAITING(WAIT_FILE, 9)}},
    /* Idle cores do not hide that the one thread sleeps, and threads that sleep are not too few. */
    {"idle-cores (75%), io-bound (7.5%)", {.cpus = 4, .cpu_s = 70, WAITING(WAIT_FILE, 30)}},
    {"blocked (80%)", {.cpus = 4, .cpu_s = 80, WAITING(WAIT_LOCK, 320)}},
    /* A core cannot have slept for longer than it ran nothing. */
    {"blocked (30%)", {.cpu_s = 70, WAITING(WAIT_TIMER, 90)}},
    /* Contention is no reason to be silent about a rank with more work. */
    {"cpu-contention (40%), load-imbalance 3 (18%)",
     {.ranks = 4,
      .cpu_s = 240,
      .mpi_s = 40,
      .cpu_wait_s = 40,
      .more_work_s = {[3] = 40},
      WAITING(WAIT_CPU, 160)}},

    {"serial-section (20.1%)",
     {.cpus = 2, WAITING(.work_s = 159.8, .serial_s = 40.2)},
     "just before the region in relax (halo.c:120)."},
    {"", {.cpus = 2, WAITING(.work_s = 160.2, .serial_s = 39.8)}},
    {"serial-section (40%)",
     {.cpus = 2, .cpu_s = 120, WAITING(WAIT_OPENMP, 80, .work_s = 120, .serial_s = 80)}},
    {"thread-imbalance (20.1%)",
     {.cpus = 2, WAITING(.work_s = 159.8, .imbalance_s = 40.2)},
     "Try schedule(dynamic)"},
    {"", {.cpus = 2, WAITING(.work_s = 160.2, .imbalance_s = 39.8)}},
    {"thread-imbalance (30%)",
     {.cpus = 2, WAITING(.work_s = 140, .scheduling_s = 60)},
     "Look for barriers"},
    {"thread-imbalance (30%)",
     {.cpus = 2, WAITING(.work_s = 140, .scheduling_s = 60, .calls = 10000000)},
     "too short"},
    /* Of far more threads than cores, the brief work has had a core all the time. */
    {"thread-imbalance (70%)",
     {.cpus = 2, WAITING(.work_s = 60, .scheduling_s = 3000, .calls = 10000000)}},
    {"", {.cpus = 2, WAITING(.work_s = 130, .imbalance_s = 60, .unknown_s = 10)}},
};

/* Four ranks lack a CPU for 60% or 25% of the time, and even work would save 30% or 60% of it. */
START_TEST(contention_and_another_loss_keep_their_shares_and_claim_no_hour_twice)
{
    double wait_s = _i ? 25 : 60;
    double mpi_s = _i ? 80 : 40;
    g_autoptr(json_t) summary =
        summary_of(&(struct example){.part = {.ranks = 4,
                                              .cpu_s = 4 * (100 - wait_s),
                                              .mpi_s = mpi_s,
                                              .cpu_wait_s = wait_s,
                                              .more_work_s = {[3] = mpi_s},
                                              WAITING(WAIT_CPU, 4 * wait_s)}});
    assert_findings(summary, "runs/0",
                    _i ? "load-imbalance 3 (60%), cpu-contention (10%)"
                       : "cpu-contention (60%), load-imbalance 3 (12%)");
    ck_assert_double_eq_tol(figure_at(at(summary, "runs/0/findings/0"), "share"), 0.6, 1e-6);
    ck_assert_double_eq_tol(figure_at(at(summary, "runs/0/findings/1"), "share"), _i ? 0.25 : 0.3,
                            1e-6);
}
END_TEST

/* Two threads that spin have a CPU for half of the time, and one waits for the other for 80 s. */
START_TEST(under_contention_threads_are_uneven_only_beyond_what_lost_turns_explain)
{
    g_autoptr(json_t) summary = summary_of(
        &(struct example){.part = {.cpus = 2,
                                   .cpu_s = 100,
                                   WAITING(WAIT_CPU, 100, .work_s = 120, .imbalance_s = 80,
                                           .calls = _i ? 10000 : 100)}});
    assert_findings(summary, "runs/0",
                    _i ? "cpu-contention (50%)" : "cpu-contention (50%), thread-imbalance (20%)");
}
END_TEST

START_TEST(threads_that_sleep_or_wait_for_each_other_are_found)
{
    g_autoptr(json_t) summary = summary_of(&waiting_threads[_i]);
    assert_findings(summary, "runs/0", waiting_threads[_i].expected);
    assert_says(summary, waiting_threads[_i].says);
    struct budget budget = budget_read(summary);
    double sum_s = 0;
    for (enum cause cause = 0; cause < CAUSES; cause++)
        sum_s += or_zero(budget.seconds[cause]);
    ck_assert_double_eq_tol(sum_s, budget.allocated_s, 1e-6);
}
END_TEST

#define ADD_ROWS(test, table) tcase_add_loop_test(tests, test, 0, ROWS(table))

void add_finding_tests(TCase *tests)
{
    ADD_ROWS(a_wrong_or_slow_start_and_stuck_ranks_are_found, start_and_end);
    ADD_ROWS(uneven_work_is_found_and_roles_of_the_wrong_sizes, imbalance);
    ADD_ROWS(a_late_rank_is_found_if_it_is_clearly_to_blame, late);
    ADD_ROWS(a_loss_in_mpi_is_put_down_to_its_cause, communication);
    ADD_ROWS(costly_habits_with_files_are_found, io);
    ADD_ROWS(crowded_and_unused_cores_are_found, cores);
    ADD_ROWS(threads_that_sleep_or_wait_for_each_other_are_found, waiting_threads);
    tcase_add_loop_test(
        tests, contention_and_another_loss_keep_their_shares_and_claim_no_hour_twice, 0, 2);
    tcase_add_loop_test(
        tests, under_contention_threads_are_uneven_only_beyond_what_lost_turns_explain, 0, 2);
    ADD_ROWS(a_limit_that_does_not_fit_is_found_if_the_user_chose_it, limits);
    tcase_add_test(tests, cores_that_a_script_has_given_to_a_step_are_not_its_idle_ones);
    tcase_add_loop_test(
        tests, a_run_that_a_script_has_started_is_judged_by_its_step_if_it_is_the_most_of_that, 0,
        2);
    ADD_ROWS(the_verdict_is_the_failure_or_the_largest_loss_or_why_there_is_none, verdicts);
    tcase_add_test(tests, a_job_whose_mpi_could_not_be_profiled_is_not_called_healthy);
    tcase_add_loop_test(tests, a_step_that_failed_is_the_verdict_only_of_a_job_that_failed_too, 0,
                        2);
    tcase_add_test(tests, an_idle_node_is_the_jobs_loss_and_not_its_runs);
    tcase_add_test(tests, the_verdict_quotes_none_of_the_users_texts);
    tcase_add_loop_test(tests, a_summary_of_any_shape_gets_a_verdict, 0, 3);
    tcase_add_test(tests, a_reader_tells_absent_from_zero_and_a_name_with_dots_from_a_path);
}
