#include "aggregator/spread.h"

#include "aggregator/efficiency.h"
#include "aggregator/run_summary.h"
#include "formats/clock.h"

#define RANK_BINS 256

struct rank_bin {
    const struct rank_work *first;
    unsigned ranks;
    double sum_ns;
    uint64_t least_ns;
    uint64_t most_ns;
};

static void add_work(struct rank_bin *bin, const struct rank_work *work)
{
    bin->least_ns = bin->ranks++ ? MIN(bin->least_ns, work->useful_ns) : work->useful_ns;
    bin->most_ns = MAX(bin->most_ns, work->useful_ns);
    bin->sum_ns += (double)work->useful_ns;
    if (!bin->first || work->rank < bin->first->rank)
        bin->first = work;
}

static void append_time(json_t *summary, const char *key, const struct rank_bin *bin, double ns)
{
    json_array_append_new(json_object_get(summary, key),
                          bin->ranks ? json_real(ns / NS_PER_SECOND) : json_null());
}

json_t *rank_bins_summary(const struct run *run)
{
    if (run_is_folded(run) || (run->gaps & (1U << GAP_SPOOL_FULL)))
        return json_null();
    struct rank_bin bins[RANK_BINS] = {0};
    int width = bin_width(run->world_size, RANK_BINS);
    for (guint i = 0; i < run->works->len; i++) {
        const struct rank_work *work = &g_array_index(run->works, struct rank_work, i);
        add_work(&bins[work->rank / width], work);
    }
    json_t *summary = json_pack("{s:i, s:[], s:[], s:[], s:[], s:[]}", "ranks_per_bin", width,
                                "useful_s", "useful_min_s", "useful_max_s", "mpi_s", "nodes");
    for (const struct rank_bin *bin = bins; bin <= &bins[(run->world_size - 1) / width]; bin++) {
        double mean_ns = bin->sum_ns / MAX(bin->ranks, 1);
        append_time(summary, "useful_s", bin, mean_ns);
        append_time(summary, "useful_min_s", bin, (double)bin->least_ns);
        append_time(summary, "useful_max_s", bin, (double)bin->most_ns);
        append_time(summary, "mpi_s", bin, MAX((double)run->span_ns - mean_ns, 0));
        json_array_append_new(json_object_get(summary, "nodes"),
                              bin->first ? summary_text(bin->first->node) : json_null());
    }
    return summary;
}

json_t *matrix_summary(const struct run *run)
{
    const struct matrix *matrix = &run->matrix;
    if (!matrix->cells)
        return json_null();
    json_t *bytes = json_array();
    json_t *messages = json_array();
    const struct matrix_cell *cell = matrix->cells;
    for (int source = 0; source < matrix->bins; source++) {
        json_t *bytes_row = json_array();
        json_t *messages_row = json_array();
        for (int destination = 0; destination < matrix->bins; destination++, cell++) {
            json_array_append_new(bytes_row, summary_count(cell->bytes));
            json_array_append_new(messages_row, summary_count(cell->messages));
        }
        json_array_append_new(bytes, bytes_row);
        json_array_append_new(messages, messages_row);
    }
    return json_pack("{s:i, s:o, s:o}", "ranks_per_bin", matrix->ranks_per_bin, "bytes", bytes,
                     "messages", messages);
}
