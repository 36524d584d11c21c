#include "aggregator/topics/openmp.h"

#include "aggregator/topics/waits.h"
#include "formats/place.h"

#define MAX_REGIONS_PER_RUN 2000

/* Of the threads' time. With less in regions whose waits are not known, that is taken for work. */
#define MOST_UNKNOWN 0.03

#define UNKNOWN_WAITS (REGION_HAS_TASKS | REGION_HIDES_WAITS)

/* What one step has under one run's key. */
struct share {
    const char *run_key;
    struct openmp_totals totals;
    struct map *regions; /* struct part_openmp_region, by module and offset */
};

static void free_share(void *data)
{
    map_free(((struct share *)data)->regions);
}

static const struct state_type shares_state = {.size = sizeof(struct share), .destroy = free_share};
static const struct state_type current_state = {.size = sizeof(guint)}; /* its index plus 1 */

static void add_totals(struct openmp_totals *sum, const struct openmp_totals *more)
{
    sum->most_threads = MAX(sum->most_threads, more->most_threads);
    sum->work_s += more->work_s;
    sum->serial_wait_s += more->serial_wait_s;
    sum->imbalance_s += more->imbalance_s;
    sum->scheduling_s += more->scheduling_s;
    sum->unknown_s += more->unknown_s;
    sum->unborn_s += more->unborn_s;
    sum->primary_s += more->primary_s;
}

static double seconds(uint64_t ns)
{
    return (double)ns / NS_PER_SECOND;
}

static GArray *shares_of(const struct step *step)
{
    return state_list(step->states, &shares_state);
}

static void read_head(struct reading *at, void *section)
{
    struct part_openmp *head = section;
    const struct openmp_times *times = &head->times;
    TERMINATE(head->run_key);
    const char *key = g_string_chunk_insert_const(at->job->texts, head->run_key);
    GArray *shares = shares_of(at->step);
    guint index = 0;
    while (index < shares->len && g_array_index(shares, struct share, index).run_key != key)
        index++;
    if (index == shares->len)
        g_array_append_vals(
            shares,
            &(struct share){key, {0}, map_create(sizeof(struct part_openmp_region), g_free)}, 1);
    add_totals(&g_array_index(shares, struct share, index).totals,
               &(struct openmp_totals){true, head->most_threads, seconds(times->work_ns),
                                       seconds(times->serial_wait_ns), seconds(times->imbalance_ns),
                                       seconds(times->scheduling_ns), seconds(times->unknown_ns),
                                       seconds(MIN(times->unborn_ns, times->serial_wait_ns)),
                                       seconds(times->primary_ns)});
    *(guint *)state_get(at->of_part, &current_state) = index + 1;
}

/* Only some nodes have looked up the names. */
static void add_region(struct map *regions, const struct part_openmp_region *region)
{
    struct map_key key = KEY(g_str_hash(region->place.module), region->place.offset);
    if (regions->values->len >= MAX_REGIONS_PER_RUN && !map_find(regions, key))
        return;
    struct part_openmp_region *sum = map_get(regions, key, NULL);
    if (!sum->place.caller[0])
        sum->place = region->place;
    sum->flags |= region->flags;
    region_times_add(&sum->times, &region->times);
}

static void read_region(struct reading *at, void *section)
{
    struct part_openmp_region *region = section;
    guint current = *(guint *)state_get(at->of_part, &current_state);
    TERMINATE(region->place.module);
    TERMINATE(region->place.caller);
    TERMINATE(region->place.file);
    if (current)
        add_region(g_array_index(shares_of(at->step), struct share, current - 1).regions, region);
}

static bool has_any_gap(const struct step *step, const enum gap *gaps, size_t count)
{
    while (count && !gaps_have(step->gaps, gaps[count - 1]))
        count--;
    return count > 0;
}

static bool lacks_our_library(const struct step *step)
{
    static const enum gap gaps[] = {GAP_CONTAINER, GAP_STATIC_PROGRAM, GAP_EXCLUDED,
                                    GAP_SPOOL_GONE};
    return has_any_gap(step, gaps, G_N_ELEMENTS(gaps));
}

static bool has_own_gap(const struct step *step)
{
    static const enum gap gaps[] = {GAP_OPENMP_RUNTIME, GAP_OPENMP_TOOL, GAP_OPENMP_FULL,
                                    GAP_OPENMP_STOPPED, GAP_STATIC_OPENMP};
    return has_any_gap(step, gaps, G_N_ELEMENTS(gaps));
}

static bool is_much_unknown(const struct openmp_totals *totals)
{
    return totals->unknown_s >
           MOST_UNKNOWN * (totals->work_s + openmp_wait_s(totals) + totals->unknown_s);
}

/* Without a run, of all their processes. A part that has no waits may be of a release that did not
 * look for OpenMP either. */
static struct openmp_totals totals_of(const GPtrArray *steps, const struct run *run, bool has_waits)
{
    struct openmp_totals totals = {0};
    bool has_gap = false;
    for (guint i = 0; i < steps->len; i++) {
        const GArray *shares = shares_of(steps->pdata[i]);
        has_gap |= lacks_our_library(steps->pdata[i]) || has_own_gap(steps->pdata[i]);
        for (guint j = 0; j < shares->len; j++) {
            const struct share *share = &g_array_index(shares, struct share, j);
            if (!run || run_owns_key(run, share->run_key))
                add_totals(&totals, &share->totals);
        }
    }
    totals.is_measured =
        (has_waits || totals.most_threads) && !has_gap && !is_much_unknown(&totals);
    return totals;
}

struct openmp_totals run_openmp_totals(const struct run *run)
{
    return totals_of(run->steps, run, run_wait_totals(run).is_measured);
}

struct openmp_totals job_openmp_totals(const struct job *job)
{
    return totals_of(job->steps, NULL, job_wait_totals(job).is_measured);
}

/* With the time before MPI's start and after its end, which POP's definitions leave out too. */
static double primaries_mpi_s(const struct openmp_totals *totals, const struct run *run)
{
    return run->key ? fmax(totals->primary_s - run->useful_ns_sum / NS_PER_SECOND, 0) : 0;
}

double serial_wait_outside_mpi_s(const struct openmp_totals *totals, const struct run *run)
{
    double all_s = totals->work_s + openmp_wait_s(totals) + totals->unknown_s;
    double workers = totals->primary_s > 0 ? fmax(all_s / totals->primary_s - 1, 0) : 0;
    struct wait_totals waits = run_wait_totals(run);
    double costless_s = waits.thread_s[WAIT_OPENMP] - waits.core_s[WAIT_OPENMP];
    return fmax(totals->serial_wait_s - workers * primaries_mpi_s(totals, run) - costless_s, 0);
}

static int compare_times(const void *first, const void *second)
{
    return COMPARE((*(struct part_openmp_region *const *)second)->times.held,
                   (*(struct part_openmp_region *const *)first)->times.held);
}

GPtrArray *run_openmp_regions(const struct run *run)
{
    g_autoptr(map_t) regions = map_create(sizeof(struct part_openmp_region), g_free);
    for (guint i = 0; i < run->steps->len; i++) {
        const GArray *shares = shares_of(run->steps->pdata[i]);
        for (guint j = 0; j < shares->len; j++) {
            const struct share *share = &g_array_index(shares, struct share, j);
            const GPtrArray *own = share->regions->values;
            for (guint k = 0; run_owns_key(run, share->run_key) && k < own->len; k++)
                add_region(regions, own->pdata[k]);
        }
    }
    g_ptr_array_sort(regions->values, compare_times);
    return g_ptr_array_ref(regions->values);
}

bool has_brief_work(const struct openmp_totals *totals, const struct run *run)
{
    const double well_within_time_slice_s = 0.0005;
    g_autoptr(GPtrArray) regions = run_openmp_regions(run);
    double calls = 0;
    for (guint i = 0; i < regions->len; i++)
        calls += (double)((const struct part_openmp_region *)regions->pdata[i])->times.calls;
    return totals->work_s < well_within_time_slice_s * calls * totals->most_threads;
}

static json_t *region_summary(const struct part_openmp_region *region)
{
    const struct region_times *times = &region->times;
    double known = region->flags & UNKNOWN_WAITS ? NAN : 1;
    json_t *summary = place_summary(&region->place);
    json_object_set(summary, "function", json_object_get(summary, "caller"));
    json_object_del(summary, "caller");
    json_object_set_new(summary, "calls", summary_count(times->calls));
    json_object_set_new(summary, "time_s", summary_seconds((double)times->held));
    json_object_set_new(summary, "wait_s", measured(known * seconds(times->wait)));
    json_object_set_new(summary, "imbalance_s", measured(known * seconds(times->imbalance)));
    json_object_set_new(summary, "wait_estimated", json_boolean(region->flags & REGION_IS_SAMPLED));
    json_object_set_new(summary, "elapsed_s", summary_seconds((double)times->elapsed));
    json_object_set_new(summary, "serial_before_s", summary_seconds((double)times->serial_before));
    return summary;
}

/* POP's efficiencies, over the threads' time outside MPI. Returns their product. */
static double set_efficiencies(json_t *openmp, const struct openmp_totals *totals,
                               const struct run *run)
{
    double mpi_s = primaries_mpi_s(totals, run);
    double work_s = totals->is_measured ? fmax(totals->work_s + totals->unknown_s - mpi_s, 0) : NAN;
    double balanced_s = work_s + totals->scheduling_s;
    double parallel_s = balanced_s + totals->imbalance_s;
    double all_s = parallel_s + serial_wait_outside_mpi_s(totals, run);
    json_object_set_new(openmp, "serialization", measured(parallel_s / all_s));
    json_object_set_new(openmp, "load_balance", measured(balanced_s / parallel_s));
    json_object_set_new(openmp, "scheduling", measured(work_s / balanced_s));
    return work_s / all_s;
}

static void add_gaps(json_t *missing, const struct openmp_totals *totals, const struct run *run)
{
    if (is_much_unknown(totals))
        missing_add(missing, "OpenMP's waits",
                    "the program has tasks or nested parallel regions, or uses ordered depend",
                    "The waits of its other regions are in `openmp.regions`.");
    for (guint i = 0; i < run->steps->len && run_wait_totals(run).is_measured; i++) {
        if (lacks_our_library(run->steps->pdata[i]))
            missing_add(missing, "any waits in OpenMP", "jobprof's library was not in the program",
                        "See what is said of its MPI calls.");
    }
}

static void summarize_run(json_t *summary, const struct run *run)
{
    struct openmp_totals totals = run_openmp_totals(run);
    json_t *openmp = json_null();
    double efficiency = NAN;
    add_gaps(member_at(summary, "missing"), &totals, run);
    if (totals.most_threads) {
        g_autoptr(GPtrArray) regions = run_openmp_regions(run);
        openmp = json_pack("{s:I}", "threads", (json_int_t)totals.most_threads);
        efficiency = set_efficiencies(openmp, &totals, run);
        json_t *list = json_array();
        for (guint i = 0; i < regions->len; i++)
            json_array_append_new(list, region_summary(regions->pdata[i]));
        json_object_set_new(openmp, "regions", list);
    }
    json_object_set_new(member_at(summary, "efficiency"), "openmp", measured(efficiency));
    json_object_set_new(summary, "openmp", openmp);
}

static void scrub_head(void *section)
{
    scrub_run_key(((struct part_openmp *)section)->run_key);
}

static void scrub_region(void *section)
{
    struct part_place *place = &((struct part_openmp_region *)section)->place;
    CLEAR_BEHIND(place->module);
    CLEAR_BEHIND(place->caller);
    CLEAR(place->file);
}

static void forget_files(struct job *job)
{
    for (guint i = 0; i < job->steps->len; i++) {
        const GArray *shares = shares_of(job->steps->pdata[i]);
        for (guint j = 0; j < shares->len; j++) {
            const GPtrArray *regions = g_array_index(shares, struct share, j).regions->values;
            for (guint k = 0; k < regions->len; k++)
                scrub_region(regions->pdata[k]);
        }
    }
}

static const struct topic_section sections[] = {
    {PART_OPENMP, sizeof(struct part_openmp), read_head, .upload = UPLOADED, .scrub = scrub_head},
    {PART_OPENMP_REGION, sizeof(struct part_openmp_region), read_region, .upload = UPLOADED,
     .scrub = scrub_region},
    {0},
};

static const struct limit limits[] = {{"openmp.regions", 100}, {0}};

const struct topic openmp_topic = {
    .sections = sections,
    .summarize_run = summarize_run,
    .limits = limits,
    .uploaded_of_run = "openmp(* regions(* function module offset))",
    .forget_private_texts = forget_files,
};
