#include "aggregator/merge/samples.h"

#define STEP_STACKS_BYTES ((size_t)16 << 20)
#define MAX_REFUSALS 5

/* More than a node gives in a hundred years. */
#define MAX_SAMPLES_OF_STACK ((uint64_t)1 << 48)

static guint hash_frame(const void *data)
{
    const struct frame *frame = data;
    return g_direct_hash(frame->function) + frame->line * 31;
}

static gboolean is_same_frame(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(struct frame)) == 0;
}

static struct step_samples *create(void)
{
    struct step_samples *samples = g_new0(struct step_samples, 1);
    samples->frames = g_ptr_array_new_with_free_func(g_free);
    samples->stacks = stacks_create(STEP_STACKS_BYTES);
    samples->run_keys = g_ptr_array_new();
    samples->refusals = g_array_new(FALSE, FALSE, sizeof(struct part_sampling));
    samples->stack_bytes = UINT64_MAX;
    samples->indices = g_hash_table_new(hash_frame, is_same_frame);
    samples->of_part = g_array_new(FALSE, FALSE, sizeof(guint));
    return samples;
}

void step_samples_free(struct step_samples *samples)
{
    g_hash_table_unref(samples->indices);
    g_ptr_array_unref(samples->frames);
    stacks_free(samples->stacks);
    g_ptr_array_unref(samples->run_keys);
    g_array_unref(samples->refusals);
    g_array_unref(samples->of_part);
    g_free(samples);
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

static void take_sampling(struct step_samples *samples, const struct section *section)
{
    struct part_sampling sampling;
    section_copy(&sampling, sizeof sampling, section);
    TERMINATE(sampling.why);
    TERMINATE(sampling.remedy);
    g_array_set_size(samples->of_part, 0);
    samples->ns_per_sample = sampling.ns_per_sample;
    if (sampling.why[0]) {
        add_refusal(samples->refusals, &sampling);
        return;
    }
    samples->sampled_nodes++;
    samples->events |= 1U << (sampling.event == SAMPLE_CYCLES ? SAMPLE_CYCLES : SAMPLE_CPU_CLOCK);
    samples->flags |= sampling.flags;
    samples->stack_bytes = MIN(samples->stack_bytes, sampling.stack_bytes);
    samples->lost += MIN(sampling.lost, MAX_SAMPLES_OF_STACK);
}

static void take_frame(struct step_samples *samples, GStringChunk *texts,
                       const struct section *section)
{
    struct part_frame stored;
    section_copy(&stored, sizeof stored, section);
    TERMINATE(stored.function);
    TERMINATE(stored.module);
    TERMINATE(stored.file);
    struct frame frame = {g_string_chunk_insert_const(texts, stored.function),
                          g_string_chunk_insert_const(texts, stored.module),
                          g_string_chunk_insert_const(texts, stored.file), stored.line,
                          stored.flags};
    void *known = NULL;
    if (!g_hash_table_lookup_extended(samples->indices, &frame, NULL, &known)) {
        struct frame *copy = g_new(struct frame, 1);
        *copy = frame;
        known = GUINT_TO_POINTER(samples->frames->len);
        g_ptr_array_add(samples->frames, copy);
        g_hash_table_insert(samples->indices, copy, known);
    }
    guint index = GPOINTER_TO_UINT(known);
    g_array_append_val(samples->of_part, index);
}

static void take_owner(struct step_samples *samples, GStringChunk *texts,
                       const struct section *section)
{
    struct part_stack_owner owner;
    section_copy(&owner, sizeof owner, section);
    TERMINATE(owner.run_key);
    char *key = g_string_chunk_insert_const(texts, owner.run_key);
    if (g_ptr_array_find(samples->run_keys, key, &samples->owner))
        return;
    samples->owner = samples->run_keys->len;
    g_ptr_array_add(samples->run_keys, key);
}

static void take_stack(struct step_samples *samples, const struct section *section)
{
    struct part_stack stored;
    section_copy(&stored, sizeof stored, section);
    if (!stored.samples || stored.samples > MAX_SAMPLES_OF_STACK || !stored.depth ||
        stored.depth > MAX_SAMPLE_DEPTH || samples->run_keys->len == 0)
        return;
    for (size_t i = 0; i < stored.depth; i++) {
        if (stored.frames[i] >= samples->of_part->len)
            return;
    }
    struct sampled_stack *stack = g_malloc(stack_bytes(stored.depth));
    *stack = (struct sampled_stack){stored.samples, samples->owner, 0, (uint16_t)stored.depth};
    for (size_t i = 0; i < stored.depth; i++)
        stack->frames[i] = g_array_index(samples->of_part, guint, stored.frames[i]);
    stacks_add(samples->stacks, stack);
    g_free(stack);
    samples->samples += (double)stored.samples;
    samples->timed_samples += samples->ns_per_sample ? (double)stored.samples : 0;
    samples->timed_ns += (double)stored.samples * (double)samples->ns_per_sample;
}

void samples_add(struct step_samples **samples, GStringChunk *texts, const struct section *section)
{
    if (section->type == PART_SAMPLING && !*samples)
        *samples = create();
    if (!*samples)
        return;
    if (section->type == PART_SAMPLING)
        take_sampling(*samples, section);
    else if (section->type == PART_FRAME && (*samples)->of_part->len < MAX_SAMPLE_FRAMES)
        take_frame(*samples, texts, section);
    else if (section->type == PART_STACK_OWNER)
        take_owner(*samples, texts, section);
    else if (section->type == PART_STACK)
        take_stack(*samples, section);
}
