/* The sampler's stacks: by function and not by address, and by run and not by rank. */
#include "collectors/collect.h"
#include "collectors/samples/samples.h"
#include "common/modes.h"

/* A job's merge reads this much from each node at most. */
#define PART_STACKS_BYTES ((size_t)2 << 20)

static void write_absence(struct part_writer *writer)
{
    struct part_sampling sampling = {
        .why = "jobprof's watcher did not last to the step's end, or its file was damaged",
        .remedy = "Leave jobprof-watcher and its spool alone, or ask the admins to run `jobprof "
                  "check`."};
    part_write(writer, PART_SAMPLING, &sampling, sizeof sampling);
}

/* The events' time has the kernel's in it, also where their cycles have not. */
static void leave_out_kernel_time(struct part_sampling *sampling, const struct request *request)
{
    uint64_t cpu_ns = request->step.cpu_ns;
    if (cpu_ns != NOT_MEASURED && request->tasks.user_ns && request->tasks.user_ns < cpu_ns)
        sampling->ns_per_sample = (uint64_t)((double)sampling->ns_per_sample *
                                             (double)request->tasks.user_ns / (double)cpu_ns);
}

/* The owners become indices of `keys`. */
static struct stacks *translate_all(const struct collection *collection,
                                    const struct samples_file *file, struct naming *naming,
                                    struct slices *slices, GPtrArray *keys)
{
    struct stacks *stacks = stacks_create(PART_STACKS_BYTES);
    struct sampled_stack *named = g_malloc0(stack_bytes(MAX_SAMPLE_DEPTH));
    for (guint i = 0; i < file->stacks->len; i++) {
        const struct sampled_stack *sampled = file->stacks->pdata[i];
        void *pid = GUINT_TO_POINTER(pid_of_owner(sampled->owner));
        char *key = g_hash_table_lookup(collection->run_keys_by_pid, pid);
        if (!g_ptr_array_find_with_equal_func(keys, key ? key : "", g_str_equal, &named->owner)) {
            named->owner = keys->len;
            g_ptr_array_add(keys, key ? key : "");
        }
        named->samples = sampled->samples;
        naming_translate(naming, sampled, named);
        named->flags = sampled->flags & STACK_ASLEEP;
        int rank = sampled->owner & LAUNCHED_RANK
                       ? (int)(pid_of_owner(sampled->owner) & ~LAUNCHED_RANK)
                       : rank_of_pid(collection, pid);
        slices_add(slices, named, rank, period_of_owner(sampled->owner));
        if (!named->flags)
            stacks_add(stacks, named);
    }
    g_free(named);
    return stacks;
}

/* Writes the frame if it is new. `numbers` has the number of each that has been. */
static uint32_t number_of_frame(void *frame, GHashTable *numbers, struct part_writer *writer)
{
    if (!g_hash_table_contains(numbers, frame)) {
        g_hash_table_insert(numbers, frame, GUINT_TO_POINTER(g_hash_table_size(numbers)));
        part_write(writer, PART_FRAME, frame, sizeof(struct part_frame));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(numbers, frame));
}

static void write_stack(const struct sampled_stack *stack, const GPtrArray *frames,
                        GHashTable *numbers, struct part_writer *writer)
{
    struct part_stack section = {.samples = stack->samples, .depth = stack->depth};
    for (size_t i = 0; i < stack->depth; i++)
        section.frames[i] = number_of_frame(frames->pdata[stack->frames[i]], numbers, writer);
    size_t padded_depth = stack->depth + stack->depth % 2U;
    part_write(writer, PART_STACK, &section,
               offsetof(struct part_stack, frames) + padded_depth * sizeof *section.frames);
}

static void write_stacks(const struct stacks *stacks, const struct slices *slices,
                         const GPtrArray *keys, const GPtrArray *frames, struct part_writer *writer)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) sorted = stacks ? stacks_sorted(stacks) : g_ptr_array_new();
    for (guint key = 0, next = 0; key < keys->len; key++) {
        struct part_stack_owner owner = {0};
        g_strlcpy(owner.run_key, keys->pdata[key], sizeof owner.run_key);
        part_write(writer, PART_STACK_OWNER, &owner, sizeof owner);
        for (; next < sorted->len &&
               ((const struct sampled_stack *)sorted->pdata[next])->owner == key;
             next++)
            write_stack(sorted->pdata[next], frames, numbers, writer);
        g_autoptr(GArray) list = slices_list(slices, key);
        for (guint i = 0; i < list->len; i++) {
            struct part_slice *slice = &g_array_index(list, struct part_slice, i);
            slice->frame = number_of_frame(frames->pdata[slice->frame], numbers, writer);
            part_write(writer, PART_SLICE, slice, sizeof *slice);
        }
    }
}

void collect_samples(const struct collection *collection, struct part_writer *writer)
{
    const struct part_step *step = &collection->request->step;
    bool is_asked_for = step->modes & MODE_SAMPLE;
    struct samples_file *file = is_asked_for || step->elapsed_ns >= NAMED_STEP_NS
                                    ? samples_read(collection->spool, SAMPLES_FILE)
                                    : NULL;
    if (file && !is_asked_for && !file->stacks->len && !file->head.sampling.why[0])
        g_clear_pointer(&file, samples_free);
    if (!file && is_asked_for)
        write_absence(writer);
    if (!file)
        return;
    /* Other nodes have light samples only to explain a slow rank. They would tilt the run's shares.
     */
    bool is_fair = is_asked_for || is_naming_node(step);
    struct naming *naming = naming_create(file, is_fair);
    file->head.sampling.light_samples *= is_fair;
    struct part_sampling *sampling = &file->head.sampling;
    if (sampling->event == SAMPLE_CYCLES && !(sampling->flags & SAMPLING_HAS_KERNEL))
        leave_out_kernel_time(sampling, collection->request);
    part_write(writer, PART_SAMPLING, sampling, sizeof *sampling);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    struct slices *slices = slices_create(naming_frames(naming));
    struct stacks *stacks = translate_all(collection, file, naming, slices, keys);
    write_stacks(is_fair ? stacks : NULL, slices, keys, naming_frames(naming), writer);
    slices_free(slices);
    stacks_free(stacks);
    naming_free(naming);
    samples_free(file);
}
