#include "collectors/samples/sampler.h"

#include "collectors/samples/unwind.h"
#include "formats/clock.h"

/* We take a CPU from one rank, and the others wait for that one. So on a large node only some of
 * the samples are unwound, which are drawn by chance and stand for the rest. */
#define UNWOUND_PER_SECOND 500
#define UNWOUND_AT_FIRST 10000

struct sampler {
    struct profile *profile;
    struct processes *processes;
    struct unwinder *unwinder;
    GHashTable *programs; /* their indices plus 1, by name */
    double allowance;     /* of samples to unwind */
    GRand *random;
    struct sampled_stack *stack;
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
    struct sampler *sampler = g_new(struct sampler, 1);
    *sampler = (struct sampler){profile,
                                processes_create(profile->modules),
                                unwinder_create(),
                                g_hash_table_new(g_str_hash, g_str_equal),
                                UNWOUND_AT_FIRST,
                                g_rand_new_with_seed(1),
                                g_malloc(stack_bytes(MAX_UNWOUND_FRAMES + 1))};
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
static struct machine machine_of(const struct sample_record *sample)
{
    const uint64_t *room_bytes = sample->rest + __builtin_popcountll(SAMPLE_REGISTERS);
    const uint64_t *stack = room_bytes + 1;
    bool has_stack = sample->abi == PERF_SAMPLE_REGS_ABI_64 && *room_bytes;
    return machine_of_sample(sample->rest, stack,
                             has_stack ? stack[*room_bytes / sizeof *stack] : 0);
}

static void take_sample(struct sampler *sampler, const struct sample_record *sample, uint64_t count)
{
    struct process *process = processes_find(sampler->processes, sample->pid);
    bool in_kernel = (sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    struct sampled_stack *stack = sampler->stack;
    *stack = (struct sampled_stack){count, process->owner, in_kernel ? STACK_IN_KERNEL : 0, 0};
    if (sample->abi != PERF_SAMPLE_REGS_ABI_NONE)
        unwind(sampler->unwinder, process, machine_of(sample), stack);
    stack->frames[stack->depth++] = program_index(sampler, &process->program);
    stacks_add(sampler->profile->stacks, stack);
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

void sampler_drain(struct sampler *sampler, struct rings *rings, uint64_t elapsed_ns)
{
    size_t count = rings_gather(rings);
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
