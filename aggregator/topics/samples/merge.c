/* Joins the stacks of a step's nodes. */
#include "aggregator/topics/samples/samples.h"

#define STEP_STACKS_BYTES ((size_t)16 << 20)
#define MAX_REFUSALS 5
#define MAX_SLICES 1000000

/* More than a node gives in a hundred years. */
#define MAX_SAMPLES_OF_STACK ((uint64_t)1 << 48)

static void *create(void)
{
    struct step_samples *samples = g_new0(struct step_samples, 1);
    samples->frames = g_ptr_array_new();
    samples->stacks = stacks_create(STEP_STACKS_BYTES);
    samples->run_keys = g_ptr_array_new();
    samples->refusals = g_array_new(FALSE, FALSE, sizeof(struct part_sampling));
    samples->slices = g_array_new(FALSE, FALSE, sizeof(struct slice));
    samples->stack_bytes = UINT64_MAX;
    samples->indices = map_create(sizeof(guint), g_free);
    samples->of_part = g_array_new(FALSE, FALSE, sizeof(guint));
    return samples;
}

static void destroy(void *state)
{
    struct step_samples *samples = state;
    map_free(samples->indices);
    g_ptr_array_unref(samples->frames);
    stacks_free(samples->stacks);
    g_ptr_array_unref(samples->run_keys);
    g_array_unref(samples->refusals);
    g_array_unref(samples->slices);
    g_array_unref(samples->of_part);
    g_free(samples);
}

static const struct state_type samples_state = {.create = create, .destroy = destroy};

const struct step_samples *step_samples(const struct step *step)
{
    return state_find(step->states, &samples_state);
}

static void add_refusal(GArray *refusals, const struct part_sampling *sampling)
{
    for (guint i = 0; i < refusals->len; i++) {
        if (g_str_equal(g_array_index(refusals, struct part_sampling, i).why, sampling->why))
            return;
    }
    if (refusals->len < MAX_REFUSALS)
        g_array_append_vals(refusals, sampling, 1);
}

static void read_sampling(struct reading *at, void *section)
{
    struct part_sampling *sampling = section;
    struct step_samples *samples = state_get(at->step->states, &samples_state);
    TERMINATE(sampling->why);
    TERMINATE(sampling->remedy);
    g_array_set_size(samples->of_part, 0);
    samples->ns_per_sample = sampling->ns_per_sample;
    samples->start_unix_ns = sampling->start_unix_ns;
    samples->period_ns = sampling->period_ns;
    if (sampling->why[0]) {
        add_refusal(samples->refusals, sampling);
        return;
    }
    samples->sampled_nodes++;
    samples->light_samples += (double)MIN(sampling->light_samples, MAX_SAMPLES_OF_STACK);
    samples->events |= 1U << (sampling->event == SAMPLE_CYCLES ? SAMPLE_CYCLES : SAMPLE_CPU_CLOCK);
    samples->flags |= sampling->flags;
    samples->stack_bytes = MIN(samples->stack_bytes, sampling->stack_bytes);
    samples->lost += MIN(sampling->lost, MAX_SAMPLES_OF_STACK);
}

static void read_frame(struct reading *at, void *section)
{
    struct part_frame *stored = section;
    struct step_samples *samples = state_find(at->step->states, &samples_state);
    if (!samples || samples->of_part->len >= MAX_SAMPLE_FRAMES)
        return;
    GStringChunk *texts = at->job->texts;
    TERMINATE(stored->function);
    TERMINATE(stored->module);
    TERMINATE(stored->file);
    struct frame frame = {g_string_chunk_insert_const(texts, stored->function),
                          g_string_chunk_insert_const(texts, stored->module),
                          g_string_chunk_insert_const(texts, stored->file), stored->line,
                          stored->flags};
    guint *index =
        map_get(samples->indices, (struct map_key){&frame, sizeof frame}, &samples->frames->len);
    if (*index == samples->frames->len)
        g_ptr_array_add(samples->frames, (void *)map_key_of(samples->indices, index).bytes);
    g_array_append_val(samples->of_part, *index);
}

static void read_owner(struct reading *at, void *section)
{
    struct part_stack_owner *owner = section;
    struct step_samples *samples = state_find(at->step->states, &samples_state);
    if (!samples)
        return;
    TERMINATE(owner->run_key);
    samples->first_slice = samples->slices->len;
    char *key = g_string_chunk_insert_const(at->job->texts, owner->run_key);
    if (g_ptr_array_find(samples->run_keys, key, &samples->owner))
        return;
    samples->owner = samples->run_keys->len;
    g_ptr_array_add(samples->run_keys, key);
}

static void read_stack(struct reading *at, void *section)
{
    struct part_stack *stored = section;
    struct step_samples *samples = state_find(at->step->states, &samples_state);
    if (!samples || !stored->samples || stored->samples > MAX_SAMPLES_OF_STACK || !stored->depth ||
        stored->depth > MAX_SAMPLE_DEPTH || samples->run_keys->len == 0)
        return;
    for (size_t i = 0; i < stored->depth; i++) {
        if (stored->frames[i] >= samples->of_part->len)
            return;
    }
    struct sampled_stack *stack = g_malloc(stack_bytes(stored->depth));
    *stack = (struct sampled_stack){stored->samples, samples->owner, 0, (uint16_t)stored->depth};
    for (size_t i = 0; i < stored->depth; i++)
        stack->frames[i] = g_array_index(samples->of_part, guint, stored->frames[i]);
    stacks_add(samples->stacks, stack);
    g_free(stack);
    samples->samples += (double)stored->samples;
    samples->timed_samples += samples->ns_per_sample ? (double)stored->samples : 0;
    samples->timed_ns += (double)stored->samples * (double)samples->ns_per_sample;
}

static void read_slice(struct reading *at, void *section)
{
    const struct part_slice *sums = section;
    struct step_samples *samples = state_find(at->step->states, &samples_state);
    if (!samples || !samples->run_keys->len || sums->frame >= samples->of_part->len ||
        samples->slices->len == MAX_SLICES || sums->all > MAX_SAMPLES_OF_STACK || !sums->all ||
        sums->total > sums->all || sums->own > sums->total || sums->asleep > sums->own ||
        sums->awaiting_gil > sums->asleep || sums->all_in_scripts > sums->all ||
        sums->all_awaiting_peers > sums->all_in_scripts)
        return;
    const struct part_slice *before =
        samples->slices->len > samples->first_slice
            ? &g_array_index(samples->slices, struct slice, samples->slices->len - 1).sums
            : NULL;
    struct slice slice = {
        *sums,
        samples->frames->pdata[g_array_index(samples->of_part, guint, sums->frame)],
        samples->run_keys->pdata[samples->owner],
        at->node->name,
        !before || before->rank != sums->rank || before->period != sums->period,
        samples->start_unix_ns + (uint64_t)MAX(sums->period, 0) * samples->period_ns,
        samples->period_ns};
    g_array_append_val(samples->slices, slice);
}

/* Findings name the lines of frames. The frames are not looked up by their content any more. */
void forget_sampled_files(struct job *job)
{
    for (guint i = 0; i < job->steps->len; i++) {
        const struct step_samples *samples = step_samples(job->steps->pdata[i]);
        for (guint j = 0; samples && j < samples->frames->len; j++) {
            struct frame *frame = samples->frames->pdata[j];
            frame->file = frame->file[0] ? HIDDEN_FILE : "";
        }
    }
}

static void scrub_stack_owner(void *section)
{
    scrub_run_key(((struct part_stack_owner *)section)->run_key);
}

/* A frame with no file or line would have the summary ask for a build with -g. */
static void scrub_frame(void *section)
{
    struct part_frame *frame = section;
    bool has_file = frame->file[0];
    CLEAR_BEHIND(frame->function);
    CLEAR_BEHIND(frame->module);
    CLEAR(frame->file);
    g_strlcpy(frame->file, has_file ? HIDDEN_FILE : "", sizeof frame->file);
    frame->line = MIN(frame->line, 1);
}

static void note_no_samples(void *section)
{
    struct part_sampling *sampling = section;
    if (sampling->why[0])
        return;
    g_strlcpy(sampling->why, "a node's samples were too large to upload", sizeof sampling->why);
    g_strlcpy(sampling->remedy, "The job's own report has them.", sizeof sampling->remedy);
}

const struct topic_section samples_sections[] = {
    {PART_SAMPLING, sizeof(struct part_sampling), read_sampling, .upload = UPLOADED,
     .note_no_bulk = note_no_samples},
    {PART_FRAME, sizeof(struct part_frame), read_frame, .upload = UPLOADED_AS_BULK,
     .scrub = scrub_frame},
    {PART_STACK_OWNER, sizeof(struct part_stack_owner), read_owner, .upload = UPLOADED_AS_BULK,
     .scrub = scrub_stack_owner},
    {PART_STACK, sizeof(struct part_stack), read_stack, .upload = UPLOADED_AS_BULK},
    {PART_SLICE, sizeof(struct part_slice), read_slice, .upload = UPLOADED_AS_BULK},
    {0},
};
