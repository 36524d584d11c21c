#include "aggregator/topics/samples/slices.h"

#include "common/common.h"
#include "common/text.h"
#include "formats/clock.h"

#define PERIODS_IN_SUMMARY 16
#define FUNCTIONS_OF_PERIOD 4
#define LEAST_PERIOD_S 2
#define LEAST_LISTED_SHARE 0.02

/* A rank or a node differs if it spends this much more of its time in a function than the rest do,
 * and chance cannot explain that. */
#define LEAST_EXCESS 0.1
#define STANDARD_ERRORS 4

/* Light samples come in bursts, and fewer may all be of one moment. */
#define LEAST_SAMPLES 50

#define DIFFERENCES_IN_SUMMARY 10

void sliced_clear(struct sliced *sliced)
{
    map_free(sliced->functions);
}

static struct map_key function_key(const struct frame *frame, uint64_t key[2])
{
    key[0] = (uintptr_t)frame->function;
    key[1] = (uintptr_t)frame->module;
    return (struct map_key){key, 2 * sizeof *key};
}

struct sliced_function sliced_like(const struct sliced *sliced, const struct frame *frame)
{
    const struct sliced_function *found =
        map_find(sliced->functions, function_key(frame, (uint64_t[2]){0}));
    return found ? *found : (struct sliced_function){0};
}

static void add_slice(struct sliced *sliced, const struct slice *slice, double weight)
{
    struct sliced_function *function =
        map_get(sliced->functions, function_key(slice->frame, (uint64_t[2]){0}), NULL);
    double total = weight * (double)slice->sums.total;
    if (total >= function->line_samples) {
        function->frame = slice->frame;
        function->depth = slice->sums.depth;
        function->line_samples = total;
    }
    function->total += total;
    function->own += weight * (double)slice->sums.own;
    function->asleep += weight * (double)slice->sums.asleep;
    sliced->all += slice->is_first ? weight * (double)slice->sums.all : 0;
    sliced->asleep += weight * (double)slice->sums.asleep;
    function->awaiting_gil += weight * (double)slice->sums.awaiting_gil;
    sliced->awaiting_gil += weight * (double)slice->sums.awaiting_gil;
    sliced->slices += slice->is_first;
}

/* The run's struct slice, as pointers. */
static GPtrArray *slices_of(const struct run *run, bool are_periods)
{
    GPtrArray *slices = g_ptr_array_new();
    for (guint i = 0; i < run->steps->len; i++) {
        const struct step *step = run->steps->pdata[i];
        const struct step_samples *samples = step_samples(step);
        for (guint j = 0; samples && j < samples->slices->len; j++) {
            struct slice *slice = &g_array_index(samples->slices, struct slice, j);
            if ((slice->sums.period != WHOLE_TIME) == are_periods &&
                (step->runs <= 1 || g_strcmp0(slice->run_key, run->key) == 0))
                g_ptr_array_add(slices, slice);
        }
    }
    return slices;
}

static int compare_owns(const void *first, const void *second)
{
    return COMPARE((*(struct sliced_function *const *)second)->own,
                   (*(struct sliced_function *const *)first)->own);
}

static struct sliced sliced_create(void)
{
    return (struct sliced){map_create(sizeof(struct sliced_function), g_free), 0, 0, 0, 0};
}

struct sliced sliced_by_ranks(const struct run *run, const char *rank_set, bool in_set)
{
    struct sliced sliced = sliced_create();
    g_autoptr(GPtrArray) slices = slices_of(run, false);
    for (guint i = 0; i < slices->len; i++) {
        const struct slice *slice = slices->pdata[i];
        if (!rank_set ||
            (slice->sums.rank >= 0 && ranges_have(rank_set, slice->sums.rank) == in_set))
            add_slice(&sliced, slice, 1);
    }
    g_ptr_array_sort(sliced.functions->values, compare_owns);
    return sliced;
}

GArray *shares_awaiting_peers(const struct run *run)
{
    GArray *shares = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GPtrArray) slices = slices_of(run, false);
    for (guint i = 0; i < slices->len; i++) {
        const struct part_slice *sums = &((const struct slice *)slices->pdata[i])->sums;
        if (sums->rank < 0 || sums->rank >= 1 << PID_BITS || !sums->all_in_scripts)
            continue;
        while (shares->len <= (guint)sums->rank)
            g_array_append_vals(shares, &(double){NAN}, 1);
        g_array_index(shares, double, sums->rank) =
            (double)sums->all_awaiting_peers / (double)sums->all_in_scripts;
    }
    return shares;
}

static struct sliced sliced_between(const GPtrArray *slices, uint64_t origin_unix_ns, double from_s,
                                    double to_s)
{
    struct sliced sliced = sliced_create();
    for (guint i = 0; i < slices->len; i++) {
        const struct slice *slice = slices->pdata[i];
        double start_s = (double)(int64_t)(slice->start_unix_ns - origin_unix_ns) / NS_PER_SECOND;
        double length_s = (double)slice->length_ns / NS_PER_SECOND;
        double overlap_s = fmin(to_s, start_s + length_s) - fmax(from_s, start_s);
        if (overlap_s > 0)
            add_slice(&sliced, slice, overlap_s / length_s);
    }
    g_ptr_array_sort(sliced.functions->values, compare_owns);
    return sliced;
}

struct sliced sliced_by_time(const struct run *run, double from_s, double to_s)
{
    g_autoptr(GPtrArray) slices = slices_of(run, true);
    return sliced_between(slices, run_origin_unix_ns(run), from_s, to_s);
}

json_t *periods_summary(const struct run *run, double elapsed_s)
{
    g_autoptr(GPtrArray) slices = slices_of(run, true);
    json_t *list = json_array();
    int count = slices->len && elapsed_s >= 2 * LEAST_PERIOD_S
                    ? (int)fmin(elapsed_s / LEAST_PERIOD_S, PERIODS_IN_SUMMARY)
                    : 0;
    for (int i = 0; i < count; i++) {
        double from_s = elapsed_s * i / count;
        double to_s = elapsed_s * (i + 1) / count;
        g_auto(sliced_t) sliced = sliced_between(slices, run_origin_unix_ns(run), from_s, to_s);
        json_t *functions = json_array();
        for (guint j = 0; j < MIN(sliced.functions->values->len, FUNCTIONS_OF_PERIOD); j++) {
            const struct sliced_function *function = sliced.functions->values->pdata[j];
            if (function->own >= LEAST_LISTED_SHARE * sliced.all)
                json_array_append_new(
                    functions,
                    json_pack("{s:o, s:o}", "function", summary_text(function->frame->function),
                              "share", measured(round(1000 * function->own / sliced.all) / 1000)));
        }
        json_array_append_new(list, json_pack("{s:f, s:f, s:o}", "from_s", from_s, "to_s", to_s,
                                              "functions", functions));
    }
    return list;
}

/* The ranks that differ in one function. */
struct difference {
    const struct frame *frame;
    GArray *ranks;
    const char *node; /* that all of them are on, or NULL */
    double own;
    double all;
};

static void free_difference(void *difference)
{
    g_array_unref(((struct difference *)difference)->ranks);
    g_free(difference);
}

static bool differs(const struct slice *slice, const struct sliced *whole,
                    double samples_per_weight)
{
    double all = (double)slice->sums.all;
    double share = (double)slice->sums.own / all;
    double of_rest =
        (sliced_like(whole, slice->frame).own - (double)slice->sums.own) / (whole->all - all);
    double mean = (share + of_rest) / 2;
    double error =
        sqrt(mean * (1 - mean) * (1 / all + 1 / (whole->all - all)) / samples_per_weight);
    return all * samples_per_weight >= LEAST_SAMPLES &&
           share - of_rest >= fmax(LEAST_EXCESS, STANDARD_ERRORS * error);
}

static json_t *difference_summary(const struct difference *difference, const struct sliced *whole)
{
    g_autofree char *rank_set = text_ranges(difference->ranks);
    double rest = sliced_like(whole, difference->frame).own - difference->own;
    return json_pack("{s:s, s:o, s:o, s:o, s:o}", "rank_set", rank_set, "node",
                     summary_text_or_null(difference->node ? difference->node : ""), "function",
                     summary_text(difference->frame->function), "share",
                     measured(difference->own / difference->all), "others_share",
                     measured(fmax(rest, 0) / (whole->all - difference->all)));
}

json_t *ranks_that_differ(const struct run *run, double samples)
{
    g_autoptr(GPtrArray) slices = slices_of(run, false);
    g_auto(sliced_t) whole = sliced_by_ranks(run, "", false);
    g_autoptr(map_t) differences = map_create(sizeof(struct difference), free_difference);
    for (guint i = 0; whole.slices > 1 && i < slices->len; i++) {
        const struct slice *slice = slices->pdata[i];
        if (slice->sums.rank < 0 || !differs(slice, &whole, samples / whole.all))
            continue;
        struct difference *difference =
            map_get(differences, function_key(slice->frame, (uint64_t[2]){0}),
                    &(struct difference){slice->frame, NULL, slice->node, 0, 0});
        difference->ranks =
            difference->ranks ? difference->ranks : g_array_new(FALSE, FALSE, sizeof(int));
        g_array_append_val(difference->ranks, slice->sums.rank);
        difference->node = difference->node == slice->node ? slice->node : NULL;
        difference->own += (double)slice->sums.own;
        difference->all += (double)slice->sums.all;
    }
    json_t *list = json_array();
    for (guint i = 0; i < MIN(differences->values->len, DIFFERENCES_IN_SUMMARY); i++)
        json_array_append_new(list, difference_summary(differences->values->pdata[i], &whole));
    return list;
}
