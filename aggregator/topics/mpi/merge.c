/* Sums up the ranks' calls for each run. */
#include "aggregator/topics/mpi/mpi.h"
#include "aggregator/topics/placement/flows.h"
#include "common/common.h"

/* A function is part of a rank's mix from this share of its calls on. */
#define MIX_SHARE 0.05

struct function_calls {
    uint32_t name_hash;
    double calls;
};

static void free_last_call(void *data)
{
    struct last_call *call = data;
    g_array_unref(call->ranks);
    g_free(call);
}

static void *create(void)
{
    struct run_mpi *mpi = g_new0(struct run_mpi, 1);
    mpi->functions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    mpi->works = g_array_new(FALSE, FALSE, sizeof(struct rank_work));
    mpi->calls = g_array_new(FALSE, FALSE, sizeof(struct function_calls));
    mpi->last_calls = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_last_call);
    mpi->blocked = g_array_new(FALSE, FALSE, sizeof(struct blocked_rank));
    mpi->finished = g_array_new(FALSE, FALSE, sizeof(struct finished_rank));
    mpi->messages = g_array_new(FALSE, FALSE, sizeof(struct open_message));
    mpi->heaviest_pairs = g_array_new(FALSE, FALSE, sizeof(struct part_pair));
    return mpi;
}

static void destroy(void *state)
{
    struct run_mpi *mpi = state;
    g_hash_table_unref(mpi->functions);
    g_array_unref(mpi->works);
    g_array_unref(mpi->calls);
    g_hash_table_unref(mpi->last_calls);
    g_array_unref(mpi->blocked);
    g_array_unref(mpi->finished);
    g_array_unref(mpi->messages);
    g_array_unref(mpi->heaviest_pairs);
    g_free(mpi->matrix.cells);
    g_free(mpi);
}

static const struct state_type mpi_state = {.create = create, .destroy = destroy};

const struct run_mpi *run_mpi(const struct run *run)
{
    return state_get(run->states, &mpi_state);
}

static void add_if_blocked(struct run_mpi *mpi, const struct part_rank *rank)
{
    void *function = NULL;
    g_hash_table_lookup_extended(mpi->last_calls, rank->last_call, &function, NULL);
    struct blocked_rank blocked = {rank->rank,
                                   rank->awaited,
                                   rank->world_collectives,
                                   function,
                                   rank->last_call_unix_ns,
                                   rank->running_unix_ns,
                                   mpi->messages->len,
                                   0};
    if ((rank->flags & RANK_HAS_NOTHING_UNDER_WAY) && blocked.awaited.flags &&
        blocked.entered_unix_ns)
        g_array_append_val(mpi->blocked, blocked);
}

static void read_messages(struct reading *at, void *section)
{
    const struct part_messages *messages = section;
    struct run_mpi *mpi = state_get(at->run->states, &mpi_state);
    struct blocked_rank *last =
        mpi->blocked->len ? &g_array_index(mpi->blocked, struct blocked_rank, mpi->blocked->len - 1)
                          : NULL;
    if (!last || last->rank != at->rank->rank || last->first_message != mpi->messages->len)
        return;
    last->message_count =
        (guint)(excess(messages->section.size, offsetof(struct part_messages, each)) /
                sizeof *messages->each);
    g_array_append_vals(mpi->messages, messages->each, last->message_count);
}

static void add_last_call(struct run_mpi *mpi, const struct part_rank *rank)
{
    struct last_call *call = g_hash_table_lookup(mpi->last_calls, rank->last_call);
    if (!call) {
        call = g_new0(struct last_call, 1);
        call->ranks = g_array_new(FALSE, FALSE, sizeof(int));
        g_hash_table_insert(mpi->last_calls, g_strdup(rank->last_call), call);
    }
    last_call_add(call, rank->rank, rank->last_call_ns, &rank->awaited);
    add_if_blocked(mpi, rank);
}

static void end_rank(struct run_mpi *mpi)
{
    const struct function_calls *functions = (const void *)mpi->calls->data;
    double all = 0;
    uint32_t mix = 0;
    for (guint i = 0; i < mpi->calls->len; i++)
        all += functions[i].calls;
    for (guint i = 0; i < mpi->calls->len; i++)
        mix += functions[i].calls >= MIX_SHARE * all ? functions[i].name_hash : 0;
    if (mpi->works->len)
        g_array_index(mpi->works, struct rank_work, mpi->works->len - 1).mix = mix;
    g_array_set_size(mpi->calls, 0);
}

void mpi_finish(struct job *job)
{
    for (guint i = 0; i < job->runs->len; i++)
        end_rank(state_get(((struct run *)job->runs->pdata[i])->states, &mpi_state));
}

static void read_rank(struct reading *at, void *section)
{
    const struct part_rank *rank = section;
    struct run_mpi *mpi = state_get(at->run->states, &mpi_state);
    end_rank(mpi);
    struct rank_work work = {at->node->name,       rank->working_ns - rank->working_mpi_ns,
                             rank->working_mpi_ns, MIN(rank->cpu_wait_ns, rank->working_ns),
                             rank->rank,           0};
    g_array_append_val(mpi->works, work);
    if (!(rank->flags & RANK_FINISHED)) {
        add_last_call(mpi, rank);
        return;
    }
    struct finished_rank finished = {rank->rank, rank->world_collectives};
    g_array_append_val(mpi->finished, finished);
    mpi->last_finish_unix_ns =
        MAX(mpi->last_finish_unix_ns, rank->start_unix_ns + rank->elapsed_ns);
}

static void read_function(struct reading *at, void *section)
{
    struct part_function *function = section;
    struct run_mpi *mpi = state_get(at->run->states, &mpi_state);
    TERMINATE(function->name);
    if (function->group >= GROUP_COUNT)
        function->group = GROUP_MANAGEMENT;
    struct function_calls calls = {g_str_hash(function->name), (double)function->calls};
    if (function->group != GROUP_SETUP)
        g_array_append_val(mpi->calls, calls);
    struct part_function *sum = g_hash_table_lookup(mpi->functions, function->name);
    if (sum) {
        part_function_add(sum, function);
        return;
    }
    sum = g_new(struct part_function, 1);
    *sum = *function;
    g_hash_table_insert(mpi->functions, sum->name, sum);
}

static bool is_heavier(const struct part_pair *one, const struct part_pair *other)
{
    if (one->bytes != other->bytes)
        return one->bytes > other->bytes;
    if (one->source != other->source)
        return one->source < other->source;
    return one->destination < other->destination;
}

static void add_to_matrix(struct matrix *matrix, int world_size, const struct part_pair *pair)
{
    if (!matrix->cells) {
        matrix->ranks_per_bin = bin_width(world_size, MATRIX_BINS);
        matrix->bins = bin_width(world_size, matrix->ranks_per_bin);
        matrix->cells = g_new0(struct matrix_cell, (gsize)(matrix->bins * matrix->bins));
    }
    /* Only in a damaged part do a run's ranks differ about its size. */
    int row = MIN(pair->source / matrix->ranks_per_bin, matrix->bins - 1);
    int column = MIN(pair->destination / matrix->ranks_per_bin, matrix->bins - 1);
    matrix->cells[row * matrix->bins + column].messages += pair->messages;
    matrix->cells[row * matrix->bins + column].bytes += pair->bytes;
}

static void read_pair(struct reading *at, void *section)
{
    const struct part_pair *pair = section;
    if (!part_pair_is_of(pair, at->rank))
        return;
    struct run_mpi *mpi = state_get(at->run->states, &mpi_state);
    placement_add_pair(at, pair);
    add_to_matrix(&mpi->matrix, at->run->world_size, pair);
    GArray *heaviest = mpi->heaviest_pairs;
    mpi->pair_messages += pair->messages;
    mpi->pair_bytes += pair->bytes;
    /* Folded worlds all have the one pair of rank 0 with itself. */
    if (at->run->world_size == 1 && heaviest->len) {
        g_array_index(heaviest, struct part_pair, 0).messages = mpi->pair_messages;
        g_array_index(heaviest, struct part_pair, 0).bytes = mpi->pair_bytes;
        return;
    }
    mpi->pair_count++;
    guint index = heaviest->len;
    while (index > 0 && is_heavier(pair, &g_array_index(heaviest, struct part_pair, index - 1)))
        index--;
    if (index == HEAVIEST_PAIRS)
        return;
    g_array_insert_vals(heaviest, index, pair, 1);
    g_array_set_size(heaviest, MIN(heaviest->len, HEAVIEST_PAIRS));
}

static void scrub_rank(void *section)
{
    struct part_rank *rank = section;
    scrub_run_key(rank->run_key);
    CLEAR_BEHIND(rank->program);
    CLEAR_BEHIND(rank->library);
    CLEAR_BEHIND(rank->app);
}

const struct topic_section mpi_sections[] = {
    {PART_RANK, sizeof(struct part_rank), read_rank, .upload = UPLOADED, .scrub = scrub_rank},
    {PART_FUNCTION, sizeof(struct part_function), read_function, .upload = UPLOADED},
    {PART_MESSAGES, sizeof(struct part_messages), read_messages, .upload = UPLOADED},
    {PART_PAIR, sizeof(struct part_pair), read_pair, .upload = UPLOADED},
    {0},
};
