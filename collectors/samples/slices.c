#include "collectors/samples/samples.h"
#include "common/common.h"
#include "common/hash.h"
#include "formats/frames.h"

/* Of its slice. A function with less explains nothing. */
#define LEAST_SHARE 0.02

struct slice {
    uint32_t owner;
    struct part_slice head;
    struct map *functions; /* struct function */
};

struct function {
    struct part_slice sums;
    uint64_t line_samples; /* those of the line that `sums` names */
    uint64_t counted_in;   /* the stack that was last added to its total */
};

struct slices {
    const GPtrArray *frames;
    GArray *kinds; /* enum kind: each frame's own, as far as that has been needed */
    struct map *all;
    struct map *lines; /* uint64_t: the samples, by function and frame */
    uint64_t stacks;
};

static void free_slice(void *slice)
{
    map_free(((struct slice *)slice)->functions);
    g_free(slice);
}

struct slices *slices_create(const GPtrArray *frames)
{
    struct slices *slices = g_new(struct slices, 1);
    *slices = (struct slices){frames, g_array_new(FALSE, FALSE, sizeof(enum kind)),
                              map_create(sizeof(struct slice), free_slice),
                              map_create(sizeof(uint64_t), g_free), 0};
    return slices;
}

static enum kind own_kind(struct slices *slices, uint64_t index)
{
    while (slices->kinds->len <= index) {
        const struct part_frame *frame = slices->frames->pdata[slices->kinds->len];
        enum kind kind = kind_of_code(frame->function, frame->module, frame->flags);
        g_array_append_val(slices->kinds, kind);
    }
    return g_array_index(slices->kinds, enum kind, index);
}

/* What a stack says of the user's code. */
struct users_frames {
    uint32_t each[MAX_SAMPLE_DEPTH]; /* the outermost first; none for time in a runtime */
    size_t count;
    uint32_t flags; /* those of all its frames */
    bool awaits_peers;
};

static void find_users_frames(struct slices *slices, const struct sampled_stack *stack,
                              struct users_frames *found)
{
    found->count = found->flags = 0;
    enum kind kind = KIND_PROGRAM;
    for (size_t depth = stack->depth; depth-- > 0;) {
        const struct part_frame *frame = slices->frames->pdata[stack->frames[depth]];
        kind = kind_when_called(kind, own_kind(slices, stack->frames[depth]));
        if (is_users_frame(frame, kind) && !(frame->flags & FRAME_UNNAMED))
            found->each[found->count++] = (uint32_t)stack->frames[depth];
        found->flags |= frame->flags;
    }
    found->count = is_runtime(kind) ? 0 : found->count;
    found->awaits_peers = kind == KIND_DISTRIBUTED;
}

static void add_to_slice(struct slices *slices, struct slice key, const struct sampled_stack *stack,
                         const struct users_frames *found)
{
    const uint32_t *frames = found->each;
    size_t count = found->count;
    struct slice *slice = map_get(
        slices->all, KEY(key.owner, (uint32_t)key.head.rank, (uint32_t)key.head.period), &key);
    slice->functions =
        slice->functions ? slice->functions : map_create(sizeof(struct function), g_free);
    slice->head.all += stack->samples;
    if (found->flags & FRAME_OF_SCRIPT) {
        slice->head.all_in_scripts += stack->samples;
        slice->head.all_awaiting_peers += found->awaits_peers ? stack->samples : 0;
    }
    for (size_t i = 0; i < count; i++) {
        const struct part_frame *frame = slices->frames->pdata[frames[i]];
        struct function *function = map_get(
            slice->functions, KEY(hash_text(frame->function), hash_text(frame->module)), NULL);
        uint64_t *line_samples = map_get(slices->lines, KEY((uintptr_t)function, frames[i]), NULL);
        if ((*line_samples += stack->samples) > function->line_samples) {
            function->line_samples = *line_samples;
            function->sums.frame = frames[i];
            function->sums.depth = (uint32_t)i;
        }
        function->sums.total += function->counted_in == slices->stacks ? 0 : stack->samples;
        function->counted_in = slices->stacks;
        if (i + 1 < count)
            continue;
        function->sums.own += stack->samples;
        function->sums.asleep += stack->flags & STACK_ASLEEP ? stack->samples : 0;
        function->sums.awaiting_gil += found->flags & FRAME_AWAITS_GIL ? stack->samples : 0;
    }
}

void slices_add(struct slices *slices, const struct sampled_stack *stack, int rank, uint32_t period)
{
    struct users_frames found;
    find_users_frames(slices, stack, &found);
    slices->stacks++;
    add_to_slice(slices, (struct slice){stack->owner, {.rank = rank, .period = WHOLE_TIME}, NULL},
                 stack, &found);
    add_to_slice(slices,
                 (struct slice){stack->owner, {.rank = -1, .period = (int32_t)period}, NULL}, stack,
                 &found);
}

/* Those that only call others would else crowd out the ones that work. */
static int compare_worths(const void *first, const void *second)
{
    const struct part_slice *one = &(*(struct function *const *)first)->sums;
    const struct part_slice *other = &(*(struct function *const *)second)->sums;
    return COMPARE(other->total + 8 * other->own, one->total + 8 * one->own);
}

GArray *slices_list(const struct slices *slices, uint32_t owner)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct part_slice));
    for (guint i = 0; i < slices->all->values->len; i++) {
        const struct slice *slice = slices->all->values->pdata[i];
        if (slice->owner != owner)
            continue;
        g_autoptr(GPtrArray) functions = pointers_sorted(slice->functions->values, compare_worths);
        for (guint j = 0; j < MIN(functions->len, FUNCTIONS_OF_SLICE); j++) {
            struct part_slice entry = ((const struct function *)functions->pdata[j])->sums;
            entry.rank = slice->head.rank;
            entry.period = slice->head.period;
            entry.all = slice->head.all;
            entry.all_in_scripts = slice->head.all_in_scripts;
            entry.all_awaiting_peers = slice->head.all_awaiting_peers;
            if (j == 0 || (double)entry.total >= LEAST_SHARE * (double)entry.all)
                g_array_append_val(list, entry);
        }
    }
    return list;
}

void slices_free(struct slices *slices)
{
    g_array_unref(slices->kinds);
    map_free(slices->all);
    map_free(slices->lines);
    g_free(slices);
}
