/* A run's members hotspots and sampling. */
#include "aggregator/topics/samples/profile.h"
#include "aggregator/topics/samples/slices.h"
#include "aggregator/topics/samples/static_mpi.h"

/* A call with less of the samples would be under a pixel wide. */
#define LEAST_FLAME_SHARE 0.0005
#define MOST_FLAME_FRAMES 1000

/* Every job has light samples, so they list nothing that has less than this. */
#define LEAST_LIGHT_SHARE 0.01

static bool is_listed(const struct profile *profile, double samples)
{
    return samples >
           (profile->light_samples > 0 ? LEAST_LIGHT_SHARE * profile->root.total_samples : 0);
}

static json_t *count_summary(const struct profile *profile, double samples)
{
    if (profile->light_samples > 0)
        samples = samples / profile->root.total_samples * profile->light_samples;
    return json_integer((json_int_t)MIN(samples, (double)((uint64_t)1 << 62)));
}

static void set_amount(json_t *summary, const struct profile *profile, double samples)
{
    double share = samples / profile->root.total_samples;
    json_object_set_new(summary, "share", json_real(share));
    json_object_set_new(summary, "time_s", measured(share * profile->time_ns / NS_PER_SECOND));
    json_object_set_new(summary, "samples", count_summary(profile, samples));
}

static json_t *place_summary(const struct hot_function *function, const struct hot_line *line)
{
    return json_pack("{s:o, s:o, s:o, s:o}", "function", summary_text(function->frame.function),
                     "module", summary_text_or_null(function->frame.module), "file",
                     line ? summary_text(line->file) : json_null(), "line",
                     line ? json_integer(line->line) : json_null());
}

static json_t *function_summary(const struct profile *profile, const struct hot_function *function)
{
    enum kind most = KIND_PROGRAM;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        most = function->samples_as[kind] > function->samples_as[most] ? kind : most;
    json_t *summary = place_summary(function, function->hottest_line);
    json_object_set_new(summary, "kind", json_string(kind_name(most)));
    json_object_set_new(summary, "inlined", json_boolean(function->frame.flags & FRAME_INLINED));
    json_object_set_new(summary, "unoptimized",
                        json_boolean(function->frame.flags & FRAME_UNOPTIMIZED));
    set_amount(summary, profile, function->samples);
    json_object_set_new(summary, "total_share",
                        json_real(function->total_samples / profile->root.total_samples));
    return summary;
}

static json_t *functions_summary(const struct profile *profile)
{
    json_t *list = json_array();
    for (guint i = 0; profile && i < profile->functions->values->len; i++) {
        const struct hot_function *function = profile->functions->values->pdata[i];
        if (is_listed(profile, function->samples))
            json_array_append_new(list, function_summary(profile, function));
    }
    return list;
}

/* The user cannot change a line of libc. */
static json_t *lines_summary(const struct profile *profile)
{
    json_t *list = json_array();
    for (guint i = 0; i < profile->lines->values->len; i++) {
        const struct hot_line *line = profile->lines->values->pdata[i];
        if (line->function->own_kind != KIND_PROGRAM || !is_listed(profile, line->samples))
            continue;
        json_t *summary = place_summary(line->function, line);
        set_amount(summary, profile, line->samples);
        json_array_append_new(list, summary);
    }
    return list;
}

static void insert_by_share(json_t *list, json_t *row)
{
    size_t index = 0;
    while (figure_at(json_array_get(list, index), "share") >= figure_at(row, "share"))
        index++;
    json_array_insert_new(list, index, row);
}

/* Each sample is in one row. Those of under a thousandth are left out. */
static json_t *callers_summary(const struct profile *profile)
{
    json_t *list = json_array();
    double least = profile->root.total_samples / 1000;
    for (guint i = 0; i < profile->functions->values->len; i++) {
        const struct hot_function *function = profile->functions->values->pdata[i];
        if (function->with_libraries < least || !is_listed(profile, function->with_libraries))
            continue;
        json_t *row = place_summary(function, function->hottest_line);
        json_object_set_new(row, "kind", json_string(kind_name(KIND_PROGRAM)));
        json_object_set_new(row, "script", json_boolean(function->frame.flags & FRAME_OF_SCRIPT));
        set_amount(row, profile, function->with_libraries);
        json_object_set_new(row, "own_share",
                            function->frame.flags & FRAME_UNNAMED
                                ? json_null()
                                : json_real(function->samples / profile->root.total_samples));
        insert_by_share(list, row);
    }
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!is_listed(profile, profile->ownerless_as[kind]))
            continue;
        json_t *row = json_pack("{s:n, s:n, s:n, s:n, s:s, s:b, s:n}", "function", "module", "file",
                                "line", "kind", kind_name(kind), "script", false, "own_share");
        set_amount(row, profile, profile->ownerless_as[kind]);
        insert_by_share(list, row);
    }
    return list;
}

static json_t *libraries_summary(const struct profile *profile)
{
    g_autoptr(map_t) sums = map_create(sizeof(double), g_free);
    for (guint i = 0; i < profile->functions->values->len; i++) {
        const struct hot_function *function = profile->functions->values->pdata[i];
        const char *module = function->frame.module;
        *(double *)map_get(sums, (struct map_key){module, strlen(module) + 1}, NULL) +=
            function->samples;
    }
    json_t *list = json_array();
    for (guint i = 0; i < sums->values->len; i++) {
        const double *samples = sums->values->pdata[i];
        if (!is_listed(profile, *samples))
            continue;
        json_t *row =
            json_pack("{s:o}", "module", summary_text_or_null(map_key_of(sums, samples).bytes));
        set_amount(row, profile, *samples);
        insert_by_share(list, row);
    }
    return list;
}

static json_t *kinds_summary(const struct profile *profile)
{
    json_t *list = json_array();
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (profile->samples_as[kind] == 0)
            continue;
        json_t *summary = json_pack("{s:s}", "kind", kind_name(kind));
        set_amount(summary, profile, profile->samples_as[kind]);
        insert_by_share(list, summary);
    }
    return list;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_SAMPLE_DEPTH deep at most */
static void add_callees(json_t *frames, const struct profile *profile,
                        const struct hot_call *caller, int depth, double least)
{
    for (guint i = 0; caller->callees && i < caller->callees->len; i++) {
        const struct hot_call *call = caller->callees->pdata[i];
        if (call->total_samples < least)
            continue;
        json_array_append_new(frames, json_pack("{s:i, s:o, s:s, s:o}", "depth", depth, "function",
                                                summary_text(call->function->frame.function),
                                                "kind", kind_name(call->kind), "samples",
                                                count_summary(profile, call->total_samples)));
        add_callees(frames, profile, call, depth + 1, least);
    }
}

static json_t *flame_summary(const struct profile *profile)
{
    json_t *frames = json_array();
    double least_share =
        (profile->light_samples > 0 ? 2 * LEAST_LIGHT_SHARE : LEAST_FLAME_SHARE) / 2;
    do {
        least_share *= 2;
        json_array_clear(frames);
        add_callees(frames, profile, &profile->root, 0, least_share * profile->root.total_samples);
    } while (json_array_size(frames) > MOST_FLAME_FRAMES);
    return json_pack("{s:f, s:o}", "least_share", least_share, "frames", frames);
}

static json_t *sampling_summary(const struct run *run, const struct profile *profile)
{
    static const char *const events[] = {"", "cpu-clock", "cycles", "cpu-clock and cycles"};
    struct step_samples all = {.stack_bytes = UINT64_MAX};
    for (guint i = 0; i < run->steps->len; i++) {
        const struct step_samples *samples = step_samples(run->steps->pdata[i]);
        if (!samples)
            continue;
        all.events |= samples->events;
        all.flags |= samples->flags;
        all.lost += samples->lost;
        all.stack_bytes = MIN(all.stack_bytes, samples->stack_bytes);
    }
    return json_pack("{s:b, s:o, s:o, s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "light",
                     all.flags & SAMPLING_IS_LIGHT, "callers", callers_summary(profile),
                     "libraries", libraries_summary(profile), "event", events[all.events],
                     "with_kernel", all.flags & SAMPLING_HAS_KERNEL, "samples",
                     count_summary(profile, profile->root.total_samples), "lost_samples",
                     summary_count(all.lost), "cut_stacks",
                     count_summary(profile, profile->cut_samples), "stack_bytes",
                     summary_count(all.stack_bytes), "time_s",
                     measured(profile->time_ns / NS_PER_SECOND), "kinds", kinds_summary(profile),
                     "lines", lines_summary(profile), "flame", flame_summary(profile));
}

static void summarize_run(json_t *summary, const struct run *run)
{
    const struct profile *profile = profile_of_run(run);
    json_object_set_new(summary, "hotspots", functions_summary(profile));
    json_object_set_new(summary, "sampling",
                        profile ? sampling_summary(run, profile) : json_null());
    json_t *sampling = json_object_get(summary, "sampling");
    if (profile) {
        json_object_set_new(sampling, "ranks",
                            ranks_that_differ(run, figure_at(sampling, "samples")));
        json_object_set_new(sampling, "periods",
                            periods_summary(run, figure_at(summary, "elapsed_s")));
    }
    explain_profile(json_object_get(summary, "missing"), run, profile);
}

json_t *all_calls_summary(const struct run *run)
{
    const struct profile *profile = profile_of_run(run);
    if (!profile)
        return json_null();
    json_t *frames = json_array();
    add_callees(frames, profile, &profile->root, 0, 0);
    return frames;
}

static void forget_files(struct job *job)
{
    forget_sampled_files(job);
    forget_profile(job);
}

static const struct limit limits[] = {{"hotspots", 50},
                                      {"sampling.lines", 20},
                                      {"sampling.callers", 20},
                                      {"sampling.libraries", 10},
                                      {0}};

static const struct detail details[] = {{"sampling.flame", 10}, {0}};

const struct topic samples_topic = {
    .sections = samples_sections,
    .finish = find_static_mpi,
    .summarize_run = summarize_run,
    .limits = limits,
    .details = details,
    .uploaded_of_run =
        "hotspots(function module kind inlined unoptimized share time_s samples total_share) "
        "sampling(* event callers(function module kind script share time_s samples own_share) "
        "libraries(* "
        "module) kinds(* kind) lines() flame(* frames(* function kind)) "
        "ranks(* rank_set node function) periods(* functions(* function)))",
    .forget_private_texts = forget_files,
};
