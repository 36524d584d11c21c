#include "collectors/samples/sampler.h"

#include <sys/syscall.h>
#include <sys/uio.h>

#include "collectors/samples/modules.h"
#include "collectors/samples/unwind.h"
#include "collectors/scripts/jit.h"
#include "collectors/scripts/scripts.h"
#include "collectors/symbols/names.h"
#include "collectors/watcher/proc.h"
#include "common/files.h"
#include "common/root/events.h"
#include "formats/clock.h"

/* We take a CPU from one rank, and the others wait for that one. So on a large node only some of
 * the samples are unwound, which are drawn by chance and stand for the rest. */
#define UNWOUND_PER_SECOND 500
#define UNWOUND_AT_FIRST 10000

struct sampler {
    struct profile *profile;
    struct processes *processes;
    struct unwinder *unwinder;
    struct scripts *scripts;
    GHashTable *programs; /* their indices plus 1, by name */
    double allowance;     /* of samples to unwind */
    GRand *random;
    struct sampled_stack *stack;
    uint64_t start_ns;
    int64_t least_lag_ns; /* from a sample's time to ours */
};

/* The kernel's records. */

struct sample_record {
    struct perf_event_header header;
    pid_t pid;
    pid_t thread;
    uint64_t time_ns;
    uint64_t abi;
    uint64_t rest[]; /* the registers, the stack's room, the stack, and how much of it was there */
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id;
    uint64_t count;
};

struct sampler *sampler_create(struct profile *profile)
{
    profile->modules = modules_create();
    profile->programs = g_array_new(FALSE, FALSE, sizeof(struct sampled_program));
    profile->stacks = stacks_create(SAMPLED_STACKS_BYTES);
    profile->start_unix_ns = clock_ns(CLOCK_REALTIME);
    profile->period_ns = NS_PER_SECOND;
    struct sampler *sampler = g_new(struct sampler, 1);
    *sampler = (struct sampler){profile,
                                processes_create(profile->modules),
                                unwinder_create(),
                                scripts_create(profile->modules, &profile->sampling.flags),
                                g_hash_table_new(g_str_hash, g_str_equal),
                                UNWOUND_AT_FIRST,
                                g_rand_new_with_seed(1),
                                g_malloc(stack_bytes(MAX_UNWOUND_FRAMES + 1)),
                                clock_ns(CLOCK_MONOTONIC),
                                INT64_MAX};
    return sampler;
}

/* Past the limit, one that has no name. */
static uint64_t program_index(struct sampler *sampler, const struct sampled_program *program)
{
    GArray *programs = sampler->profile->programs;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(sampler->programs, program->name));
    if (number || programs->len == MAX_SAMPLED_PROGRAMS)
        return number ? number - 1 : MAX_SAMPLED_PROGRAMS;
    g_array_append_vals(programs, program, 1);
    g_hash_table_insert(sampler->programs, g_strdup(program->name),
                        GUINT_TO_POINTER(programs->len));
    return programs->len - 1;
}

/* A 32-bit program's stack is not followed. */
static struct cpu_state state_of(const struct sample_record *sample)
{
    const uint64_t *reserved_bytes = sample->rest + __builtin_popcountll(SAMPLE_REGISTERS);
    const uint64_t *stack = reserved_bytes + 1;
    bool has_stack = sample->abi == PERF_SAMPLE_REGS_ABI_64 && *reserved_bytes;
    return state_of_sample(sample->rest, stack,
                           has_stack ? stack[*reserved_bytes / sizeof *stack] : 0);
}

static struct sampled_stack *end_stack(struct sampler *sampler, const struct process *process)
{
    sampler->stack->frames[sampler->stack->depth++] = program_index(sampler, &process->program);
    return sampler->stack;
}

static bool is_whole(const struct sample_record *sample)
{
    size_t head_bytes =
        sizeof *sample + (size_t)(__builtin_popcountll(SAMPLE_REGISTERS) + 2) * sizeof(uint64_t);
    const uint64_t *reserved_bytes = sample->rest + __builtin_popcountll(SAMPLE_REGISTERS);
    return sample->abi != PERF_SAMPLE_REGS_ABI_NONE &&
           sample->header.size >= head_bytes - sizeof(uint64_t) &&
           (!*reserved_bytes ||
            (*reserved_bytes == sample->header.size - head_bytes &&
             reserved_bytes[1 + *reserved_bytes / sizeof(uint64_t)] <= *reserved_bytes));
}

/* In a time namespace our clock differs from that of the records, so the promptest so far counts as
 * having come at once. */
static size_t gather(struct sampler *sampler, struct rings *rings)
{
    size_t count = rings_gather(rings);
    if (count)
        sampler->least_lag_ns = MIN(sampler->least_lag_ns,
                                    (int64_t)(clock_ns(CLOCK_MONOTONIC) - rings_latest_ns(rings)));
    return count;
}

static uint64_t age_ns(const struct sampler *sampler, const struct sample_record *sample)
{
    int64_t lag_ns = (int64_t)(clock_ns(CLOCK_MONOTONIC) - sample->time_ns);
    return lag_ns > sampler->least_lag_ns ? (uint64_t)(lag_ns - sampler->least_lag_ns) : 0;
}

pid_t thread_of_sample(const struct perf_event_header *record)
{
    return ((const struct sample_record *)record)->thread;
}

static struct sampled_stack *
unwind_sample(struct sampler *sampler, const struct perf_event_header *record, bool reads_script)
{
    const struct sample_record *sample = (const void *)record;
    struct process *process = processes_find(sampler->processes, sample->pid);
    bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    *sampler->stack =
        (struct sampled_stack){1, (uint32_t)sample->pid, in_kernel ? STACK_IN_KERNEL : 0, 0};
    if (is_whole(sample)) {
        struct cpu_state state = state_of(sample);
        sampler->stack->flags |= state.stack_bytes ? 0 : STACK_UNREADABLE;
        unwind(sampler->unwinder, process, state, sampler->stack);
        struct native_stack native = {process,
                                      sample->thread,
                                      &state,
                                      sampler->unwinder->stack_pointers,
                                      age_ns(sampler, sample),
                                      0};
        if (reads_script)
            scripts_join(sampler->scripts, &native, sampler->stack);
    }
    return end_stack(sampler, process);
}

struct sampled_stack *sampler_unwind(struct sampler *sampler,
                                     const struct perf_event_header *record)
{
    return unwind_sample(sampler, record, true);
}

struct sampled_stack *sampler_unwind_natively(struct sampler *sampler,
                                              const struct perf_event_header *record)
{
    return unwind_sample(sampler, record, false);
}

bool sampler_reads_scripts(const struct sampler *sampler)
{
    return scripts_were_read(sampler->scripts);
}

/* The last two numbers of the thread's `syscall` are its stack pointer and its program counter. */
struct sampled_stack *sampler_unwind_asleep(struct sampler *sampler, pid_t pid, pid_t thread)
{
    static char copy[MOST_STACK_BYTES];
    char text[256];
    kernel_file_read(text, sizeof text, "/proc/%d/task/%d/syscall", pid, thread);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    guint count = g_strv_length(words);
    if (count < 3)
        return NULL;
    struct cpu_state state = {.stack = copy, .stack_start = strtoull(words[count - 2], NULL, 16)};
    state.registers[STACK_POINTER] = state.stack_start;
    state.registers[PROGRAM_COUNTER] = strtoull(words[count - 1], NULL, 16);
    ssize_t bytes = process_vm_readv(pid, &(struct iovec){copy, sizeof copy}, 1,
                                     &(struct iovec){(void *)state.stack_start, sizeof copy}, 1, 0);
    char after[sizeof text];
    kernel_file_read(after, sizeof after, "/proc/%d/task/%d/syscall", pid, thread);
    if (bytes <= 0 || !g_str_equal(text, after))
        return NULL;
    state.stack_bytes = (uint64_t)bytes;
    struct process *process = processes_find(sampler->processes, pid);
    *sampler->stack = (struct sampled_stack){1, (uint32_t)pid, STACK_ASLEEP, 0};
    unwind_asleep(sampler->unwinder, process, state, sampler->stack);
    uint64_t futex = strtol(words[0], NULL, 10) == SYS_futex ? strtoull(words[1], NULL, 16) : 0;
    scripts_join(sampler->scripts,
                 &(struct native_stack){process, thread, &state, sampler->unwinder->stack_pointers,
                                        0, futex},
                 sampler->stack);
    return end_stack(sampler, process);
}

static void join_periods(struct profile *profile)
{
    struct stacks *joined = stacks_create(SAMPLED_STACKS_BYTES);
    g_autoptr(GPtrArray) all = stacks_sorted(profile->stacks);
    for (guint i = 0; i < all->len; i++) {
        struct sampled_stack *stack = all->pdata[i];
        stack->owner = sample_owner(pid_of_owner(stack->owner), period_of_owner(stack->owner) / 2);
        stacks_add(joined, stack);
    }
    stacks_free(profile->stacks);
    profile->stacks = joined;
    profile->period_ns *= 2;
}

void sampler_count(struct sampler *sampler, struct sampled_stack *stack, uint64_t samples)
{
    struct profile *profile = sampler->profile;
    uint64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - sampler->start_ns;
    while (elapsed_ns / profile->period_ns >= SAMPLE_PERIODS)
        join_periods(profile);
    stack->samples = samples;
    stack->flags &= (uint16_t) ~(STACK_IN_HANDLER | STACK_UNREADABLE);
    stack->owner = sample_owner(processes_find(sampler->processes, (pid_t)stack->owner)->owner,
                                (uint32_t)(elapsed_ns / profile->period_ns));
    stacks_add(profile->stacks, stack);
}

static void take_sample(struct sampler *sampler, const struct sample_record *sample, uint64_t count)
{
    sampler_count(sampler, sampler_unwind(sampler, &sample->header), count);
}

static int32_t choose_stride(struct sampler *sampler, const struct rings *rings, size_t count,
                             uint64_t elapsed_ns)
{
    double samples = 0;
    for (size_t i = 0; i < count; i++)
        samples += rings_header(rings, i).type == PERF_RECORD_SAMPLE;
    double earned = UNWOUND_PER_SECOND * (double)elapsed_ns / NS_PER_SECOND;
    double allowed = CLAMP(sampler->allowance + earned, 1, UNWOUND_AT_FIRST);
    int32_t stride = (int32_t)(samples / allowed) + 1;
    sampler->allowance = allowed - samples / stride;
    return stride;
}

bool sampler_is_overworked(const struct sampler *sampler)
{
    return sampler->allowance < UNWOUND_PER_SECOND;
}

void sampler_drain(struct sampler *sampler, struct rings *rings, uint64_t elapsed_ns)
{
    size_t count = gather(sampler, rings);
    int32_t stride = choose_stride(sampler, rings, count, elapsed_ns);
    for (size_t i = 0; i < count; i++) {
        uint32_t type = rings_header(rings, i).type;
        if (type == PERF_RECORD_SAMPLE && g_rand_int_range(sampler->random, 0, stride) != 0)
            continue;
        const void *record = rings_record(rings, i);
        if (type == PERF_RECORD_SAMPLE)
            take_sample(sampler, record, (uint64_t)stride);
        else
            processes_follow(sampler->processes, record);
        if (type == PERF_RECORD_LOST)
            sampler->profile->sampling.lost += ((const struct lost_record *)record)->count;
    }
    rings_release(rings);
}

void sampler_drain_threads(struct sampler *sampler, struct rings *rings,
                           uint64_t (*weight_of)(pid_t thread, const void *data), const void *data)
{
    size_t count = gather(sampler, rings);
    for (size_t i = 0; i < count; i++) {
        const struct sample_record *record = (const void *)rings_record(rings, i);
        if (record->header.type == PERF_RECORD_SAMPLE) {
            take_sample(sampler, record, weight_of(record->thread, data));
            sampler->profile->sampling.light_samples++;
        } else if (record->header.type != PERF_RECORD_LOST) {
            processes_follow(sampler->processes, &record->header);
        }
    }
    rings_release(rings);
}

void sampler_add_kernel_time(struct sampler *sampler, pid_t pid, uint64_t weight)
{
    struct sample_record sample = {
        .header.misc = PERF_RECORD_MISC_KERNEL, .pid = pid, .abi = PERF_SAMPLE_REGS_ABI_NONE};
    if (!weight)
        return;
    take_sample(sampler, &sample, weight);
    /* Without any, the weights would be taken for counts. */
    sampler->profile->sampling.light_samples = MAX(sampler->profile->sampling.light_samples, 1);
}

struct processes *sampler_processes(const struct sampler *sampler)
{
    return sampler->processes;
}

static void add_function(const struct profile *profile, uint64_t frame, GHashTable *seen,
                         GArray *functions)
{
    uint64_t number = frame >> FRAME_OFFSET_BITS;
    const struct module *module = number ? profile->modules->pdata[number - 1] : NULL;
    const struct span *span = module ? spans_find(module->functions, frame_offset(frame)) : NULL;
    if (!span || functions->len == MAX_SAMPLED_FUNCTIONS || !g_hash_table_add(seen, (void *)span))
        return;
    struct sampled_function function = {frame - frame_offset(frame) + span->start, span->size, ""};
    g_autofree char *stem =
        module->jit ? g_strdup(span->name) : symbol_stem(span->name ? span->name : "");
    g_autofree char *name = demangled(stem);
    g_strlcpy(function.name, name ? name : stem, sizeof function.name);
    g_array_append_val(functions, function);
}

static GArray *list_functions(const struct profile *profile, const GPtrArray *stacks)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct sampled_function));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->modules->len; i++) {
        const struct module *module = profile->modules->pdata[i];
        if (module->jit)
            jit_read_names(module->jit, module->functions);
    }
    for (guint i = 0; i < stacks->len; i++) {
        const struct sampled_stack *stack = stacks->pdata[i];
        for (size_t depth = 0; depth + 1 < stack->depth; depth++)
            add_function(profile, stack->frames[depth], seen, functions);
    }
    return functions;
}

static int write_profile(FILE *stream, const void *data, struct error *err)
{
    (void)err;
    const struct profile *profile = data;
    g_autoptr(GPtrArray) stacks = stacks_sorted(profile->stacks);
    g_autoptr(GArray) functions = list_functions(profile, stacks);
    struct samples_head head = {SAMPLES_FORMAT, profile->modules->len, profile->programs->len,
                                functions->len, profile->sampling};
    head.sampling.start_unix_ns = profile->start_unix_ns;
    head.sampling.period_ns = profile->period_ns;
    fwrite(&head, sizeof head, 1, stream);
    for (guint i = 0; i < profile->modules->len; i++) {
        const struct module *module = profile->modules->pdata[i];
        struct sampled_module stored = {module->file, module->status.st_size,
                                        module->status.st_mtim.tv_sec,
                                        module->status.st_mtim.tv_nsec};
        fwrite(&stored, sizeof stored, 1, stream);
    }
    for (guint i = 0; i < profile->programs->len; i++)
        fwrite(&g_array_index(profile->programs, struct sampled_program, i),
               sizeof(struct sampled_program), 1, stream);
    for (guint i = 0; i < functions->len; i++)
        fwrite(&g_array_index(functions, struct sampled_function, i),
               sizeof(struct sampled_function), 1, stream);
    for (guint i = 0; i < stacks->len; i++)
        fwrite(stacks->pdata[i], stack_bytes(((struct sampled_stack *)stacks->pdata[i])->depth), 1,
               stream);
    return 0;
}

void profile_publish(const struct profile *profile, const char *step_spool)
{
    g_autofree char *path = g_build_filename(step_spool, profile->file, NULL);
    file_publish(path, write_profile, profile, &(struct error){""});
}
