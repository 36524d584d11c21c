#include "aggregator/topics/samples/profile.h"

#include "common/common.h"
#include "common/names.h"
#include "formats/script.h"

/* Of C's, C++'s and Fortran's own libraries. */
#define IO_FUNCTIONS                                                                               \
    "read write pread* pwrite* __libc_read __libc_write __GI___libc_read __GI___libc_write "       \
    "*fprintf* *fscanf* printf __printf* puts fputs fgets getline _IO_* fread* fwrite* fflush "    \
    "std::?stream::* std::basic_filebuf* _gfortran_st_* _gfortran_transfer_* for_write_* "         \
    "for_read_*"

static void free_call(void *call)
{
    g_clear_pointer(&((struct hot_call *)call)->callees, g_ptr_array_unref);
    g_free(call);
}

static struct hot_function *find_function(struct profile *profile, const struct frame *frame)
{
    struct map_key key = KEY((uintptr_t)frame->function, (uintptr_t)frame->module,
                             frame->flags & (FRAME_MARKS | FRAME_OF_PACKAGE));
    struct hot_function *function = map_find(profile->functions, key);
    if (!function) {
        function = map_get(profile->functions, key, NULL);
        function->frame = (struct frame){frame->function, frame->module, "", 0, frame->flags};
        function->own_kind = kind_of_code(frame->function, frame->module, frame->flags);
        function->does_io = function->own_kind == KIND_SYSTEM &&
                            name_is_listed_exactly(IO_FUNCTIONS, frame->function);
    }
    function->frame.flags &= frame->flags | ~(uint32_t)FRAME_INLINED;
    return function;
}

static struct hot_call *find_call(struct profile *profile, struct hot_call *caller,
                                  const struct hot_function *function, enum kind kind)
{
    struct hot_call *call =
        map_get(profile->calls, KEY((uintptr_t)caller, (uintptr_t)function, kind), NULL);
    if (call->function)
        return call;
    call->function = function;
    call->kind = kind;
    if (!caller->callees)
        caller->callees = g_ptr_array_new();
    g_ptr_array_add(caller->callees, call);
    return call;
}

static void add_to_line(struct profile *profile, struct hot_function *function,
                        const struct frame *frame, double samples)
{
    struct hot_line *line =
        map_get(profile->lines, KEY((uintptr_t)function, (uintptr_t)frame->file, frame->line),
                &(struct hot_line){function, frame->file, frame->line, 0});
    line->samples += samples;
    if (!function->hottest_line || line->samples > function->hottest_line->samples)
        function->hottest_line = line;
}

/* Returns the call that the stack ends in. A function that is in it twice has its samples once. */
static struct hot_call *add_calls(struct profile *profile, const GPtrArray *frames,
                                  const struct sampled_stack *stack)
{
    double samples = (double)stack->samples;
    struct hot_call *call = &profile->root;
    enum kind kind = KIND_PROGRAM;
    call->total_samples += samples;
    for (size_t depth = stack->depth; depth-- > 0;) {
        const struct frame *frame = frames->pdata[stack->frames[depth]];
        struct hot_function *function = find_function(profile, frame);
        kind = kind_when_called(kind, function->own_kind);
        if (depth > 1 && is_jobprofs(frame->module))
            continue;
        call = find_call(profile, call, function, kind);
        call->total_samples += samples;
        function->total_samples += function->counted_in == stack ? 0 : samples;
        function->counted_in = stack;
        profile->cut_samples += frame->flags & FRAME_CUT ? samples : 0;
    }
    return call;
}

/* Time in the kernel is that of the function whose system call or page fault it was. */
static const struct frame *own_frame(const GPtrArray *frames, const struct sampled_stack *stack)
{
    const struct frame *innermost = frames->pdata[stack->frames[0]];
    const struct frame *next = stack->depth > 1 ? frames->pdata[stack->frames[1]] : innermost;
    return (innermost->flags & FRAME_KERNEL) && !(next->flags & FRAME_MARKS) ? next : innermost;
}

/* Offsets in a stripped file say nothing to a user, so it stands for all its functions. */
static struct hot_function *whole_module(struct profile *profile, const struct frame *frame)
{
    return find_function(profile,
                         &(struct frame){frame->module, frame->module, "", 0, FRAME_UNNAMED});
}

/* The frame of the innermost of the user's own functions, or NULL. */
static const struct frame *find_owner(struct profile *profile, const GPtrArray *frames,
                                      const struct sampled_stack *stack, enum kind kind)
{
    for (size_t depth = 0; depth < stack->depth && !is_runtime(kind); depth++) {
        const struct frame *frame = frames->pdata[stack->frames[depth]];
        /* What has started an interpreter does not own its time, but compiled script code does. */
        bool is_script = (frame->flags & FRAME_OF_SCRIPT) || g_str_equal(frame->module, JIT_MODULE);
        if (find_function(profile, frame)->own_kind == KIND_PROGRAM &&
            !(frame->flags & FRAME_MARKS) && !is_jobprofs(frame->module))
            return kind != KIND_INTERPRETER || is_script ? frame : NULL;
    }
    return NULL;
}

static bool is_in_parallel_region(struct profile *profile, const GPtrArray *frames,
                                  const struct sampled_stack *stack)
{
    for (size_t depth = 0; depth < stack->depth; depth++) {
        const struct frame *frame = frames->pdata[stack->frames[depth]];
        if ((frame->flags & FRAME_CUT) || find_function(profile, frame)->own_kind == KIND_OPENMP)
            return true;
    }
    return false;
}

/* Whether the owner has called a function that reads or writes. */
static bool is_in_io(struct profile *profile, const GPtrArray *frames,
                     const struct sampled_stack *stack, const struct hot_function *owner)
{
    for (size_t depth = 0; depth < stack->depth; depth++) {
        const struct hot_function *function =
            find_function(profile, frames->pdata[stack->frames[depth]]);
        if (function == owner || function->does_io)
            return function->does_io;
    }
    return false;
}

static void add_stack(struct profile *profile, const GPtrArray *frames,
                      const struct sampled_stack *stack)
{
    double samples = (double)stack->samples;
    enum kind kind = add_calls(profile, frames, stack)->kind;
    const struct frame *frame = own_frame(frames, stack);
    struct hot_function *function = find_function(profile, frame);
    function->samples += samples;
    function->samples_as[kind] += samples;
    profile->samples_as[kind] += samples;
    const struct frame *owning = find_owner(profile, frames, stack, kind);
    struct hot_function *owner = !owning                         ? NULL
                                 : owning->flags & FRAME_UNNAMED ? whole_module(profile, owning)
                                                                 : find_function(profile, owning);
    /* A script's line is mostly a call of a package, which the user cannot change. */
    if (owner && owning != frame && (owning->flags & FRAME_OF_SCRIPT) && owning->line)
        add_to_line(profile, owner, owning, samples);
    if (owner && !is_in_parallel_region(profile, frames, stack))
        owner->serial_samples += samples;
    if (owner && is_in_io(profile, frames, stack, owner))
        owner->io_samples += samples;
    *(owner ? &owner->with_libraries : &profile->ownerless_as[kind]) += samples;
    function->frame.flags |= frame->flags & (FRAME_UNREADABLE | FRAME_UNOPTIMIZED);
    if (frame->line && frame->file[0])
        add_to_line(profile, function, frame, samples);
}

/* What is no rank's is the run's only if the step has no other. */
static void add_step(struct profile *profile, const struct run *run, const struct step *step)
{
    const struct step_samples *samples = step_samples(step);
    double before = profile->root.total_samples;
    g_autoptr(GPtrArray) stacks = stacks_sorted(samples->stacks);
    for (guint i = 0; i < stacks->len; i++) {
        const struct sampled_stack *stack = stacks->pdata[i];
        const char *key = samples->run_keys->pdata[stack->owner];
        if (step->runs <= 1 || g_strcmp0(key, run->key) == 0)
            add_stack(profile, samples->frames, stack);
        else if (!*key)
            profile->unowned_samples += (double)stack->samples;
    }
    double added = profile->root.total_samples - before;
    profile->time_ns += added > 0 ? added * samples->timed_ns / samples->timed_samples : 0;
    profile->light_samples += added > 0 ? added * samples->light_samples / samples->samples : 0;
}

static int compare_names(const struct hot_function *one, const struct hot_function *other)
{
    int order = strcmp(one->frame.function, other->frame.function);
    return order ? order : strcmp(one->frame.module, other->frame.module);
}

static int compare_functions(const void *first, const void *second)
{
    const struct hot_function *one = *(struct hot_function *const *)first;
    const struct hot_function *other = *(struct hot_function *const *)second;
    return one->samples != other->samples ? COMPARE(other->samples, one->samples)
                                          : compare_names(one, other);
}

static int compare_lines(const void *first, const void *second)
{
    const struct hot_line *one = *(struct hot_line *const *)first;
    const struct hot_line *other = *(struct hot_line *const *)second;
    if (one->samples != other->samples)
        return COMPARE(other->samples, one->samples);
    int order = compare_names(one->function, other->function);
    return order ? order : COMPARE(one->line, other->line);
}

static int compare_callees(const void *one, const void *other)
{
    return compare_names((*(struct hot_call *const *)one)->function,
                         (*(struct hot_call *const *)other)->function);
}

static void sort_callees(struct hot_call *call)
{
    if (call->callees)
        g_ptr_array_sort(call->callees, compare_callees);
}

static struct profile *create(void)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->functions = map_create(sizeof(struct hot_function), g_free);
    profile->lines = map_create(sizeof(struct hot_line), g_free);
    profile->calls = map_create(sizeof(struct hot_call), free_call);
    return profile;
}

static struct profile *build(const struct run *run)
{
    struct profile *profile = NULL;
    for (guint i = 0; i < run->steps->len; i++) {
        const struct step *step = run->steps->pdata[i];
        if (!step_samples(step) || !step_samples(step)->sampled_nodes)
            continue;
        profile = profile ? profile : create();
        add_step(profile, run, step);
    }
    if (!profile)
        return NULL;
    /* Light samples are of some nodes only, and miss the run's start. */
    if (profile->light_samples > 0)
        profile->time_ns = NS_PER_SECOND * measured_seconds(nodes_total(run->own_nodes).cpu_ns);
    g_ptr_array_sort(profile->functions->values, compare_functions);
    g_ptr_array_sort(profile->lines->values, compare_lines);
    for (guint i = 0; i < profile->calls->values->len; i++)
        sort_callees(profile->calls->values->pdata[i]);
    sort_callees(&profile->root);
    return profile;
}

const struct hot_function *busiest_caller_of(const struct profile *profile, enum kind kind)
{
    for (guint i = 0; i < profile->calls->values->len; i++) {
        const struct hot_call *call = profile->calls->values->pdata[i];
        if (call->kind != KIND_PROGRAM || !call->callees ||
            (call->function->frame.flags & (FRAME_MARKS | FRAME_UNNAMED)))
            continue;
        double samples = 0;
        for (guint j = 0; j < call->callees->len; j++) {
            const struct hot_call *callee = call->callees->pdata[j];
            samples += callee->kind == kind ? callee->total_samples : 0;
        }
        if (2 * samples > profile->samples_as[kind])
            return call->function;
    }
    return NULL;
}

static void profile_free(struct profile *profile)
{
    g_clear_pointer(&profile->root.callees, g_ptr_array_unref);
    map_free(profile->calls);
    map_free(profile->functions);
    map_free(profile->lines);
    g_free(profile);
}

struct kept_profile {
    const struct run *run;
    struct profile *profile;
};

static void free_kept(void *kept)
{
    g_clear_pointer(&((struct kept_profile *)kept)->profile, profile_free);
    g_free(kept);
}

static const struct state_type kept_state = {.size = sizeof(struct kept_profile),
                                             .destroy = free_kept};

void forget_profile(const struct job *job)
{
    struct kept_profile *kept = state_get(job->states, &kept_state);
    g_clear_pointer(&kept->profile, profile_free);
    kept->run = NULL;
}

const struct profile *profile_of_run(const struct run *run)
{
    struct kept_profile *kept = state_get(run->job->states, &kept_state);
    if (kept->run != run) {
        forget_profile(run->job);
        *kept = (struct kept_profile){run, build(run)};
    }
    return kept->profile;
}
