#include "collectors/samples/faults.h"

#include <poll.h>

#include "formats/clock.h"
#include "formats/failure.h"
#include "formats/watch_reader.h"

#define LONGEST_WAIT_MS 2000

/* The kernel copies nothing into a ring that is full, so this bounds what a program pays that takes
 * faults all the time. */
#define PAUSE_MS 20

#define REREADING_PAUSE_NS (1000 * NS_PER_MS)

/* A handler that prints a stack and raises the signal again is done within this time. */
#define HANDLER_NS (10000 * NS_PER_MS)

/* So many fill a ring, and the next would be lost. */
#define FAULTS_IN_RING 3

struct fault {
    uint64_t ns;
    struct sampled_stack *stack;
    pid_t thread;
    bool is_habit;     /* the thread has survived another, as those of Java do */
    unsigned in_batch; /* the process's faults among the records that were read with this one */
    unsigned batch;
};

static void free_fault(void *fault)
{
    g_free(((struct fault *)fault)->stack);
    g_free(fault);
}

/* A handler may run on a stack of its own, from which the program's cannot be reached. */
static void keep_fault(GHashTable *faults, const struct sampled_stack *stack, pid_t thread,
                       unsigned batch)
{
    const struct fault *earlier = g_hash_table_lookup(faults, GUINT_TO_POINTER(stack->owner));
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (earlier ? (stack->flags & STACK_IN_HANDLER) && now_ns - earlier->ns < HANDLER_NS
                : g_hash_table_size(faults) == KEPT_ENDS)
        return;
    struct fault *fault = g_new(struct fault, 1);
    *fault = (struct fault){
        now_ns,
        memcpy(g_malloc(stack_bytes(stack->depth)), stack, stack_bytes(stack->depth)),
        thread,
        earlier && (earlier->is_habit || earlier->thread == thread),
        earlier && earlier->batch == batch ? earlier->in_batch + 1 : 1,
        batch};
    fault->stack->flags &= (uint16_t)~STACK_IN_KERNEL;
    g_hash_table_insert(faults, GUINT_TO_POINTER(stack->owner), fault);
}

/* Else the one that ended the process may have found no room, and no stack is better than that of
 * a harmless fault. */
static bool is_surely_last(const struct fault *fault)
{
    return !fault->is_habit || fault->in_batch < FAULTS_IN_RING;
}

/* For mappings that found no room in a ring. A process that crashes is gone too soon for this. */
static void read_all_processes(struct processes *processes, const char *step_spool)
{
    g_autofree struct watch_file *watch = watch_read(step_spool);
    processes_doubt(processes);
    for (uint32_t i = 0; i < watch->watch.count; i++) {
        if (!watch->processes[i].gone_unix_ns)
            processes_find(processes, watch->processes[i].pid);
    }
}

/* Returns whether there was a fault. */
static bool drain(struct sampler *sampler, struct rings *rings, GHashTable *faults)
{
    static unsigned batch;
    bool has_fault = false;
    batch++;
    for (size_t i = 0, count = rings_gather(rings); i < count; i++) {
        const struct perf_event_header *record = rings_record(rings, i);
        if (record->type != PERF_RECORD_SAMPLE) {
            processes_follow(sampler_processes(sampler), record);
            continue;
        }
        /* While a handler runs, /proc can still make up for a ring that has been spoilt. */
        if (!has_fault && g_hash_table_size(faults) == 0)
            processes_doubt(sampler_processes(sampler));
        keep_fault(faults, sampler_unwind_natively(sampler, record), thread_of_sample(record),
                   batch);
        has_fault = true;
    }
    rings_release(rings);
    return has_fault;
}

void follow_faults(struct profile *profile, struct rings *rings, const char *step_spool, int until)
{
    struct sampler *sampler = sampler_create(profile);
    g_autoptr(GHashTable) faults = g_hash_table_new_full(NULL, NULL, NULL, free_fault);
    uint64_t rereading_ns = UINT64_MAX;
    profile->sampling.flags = SAMPLING_IS_LIGHT;
    for (bool is_over = false;; is_over = rings_wait(rings, until, LONGEST_WAIT_MS)) {
        if (drain(sampler, rings, faults))
            poll(&(struct pollfd){until, POLLIN, 0}, 1, PAUSE_MS);
        if (is_over)
            break;
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (now_ns >= rereading_ns) {
            read_all_processes(sampler_processes(sampler), step_spool);
            rereading_ns = UINT64_MAX;
        }
        if (rings_were_full(rings))
            rereading_ns = MIN(rereading_ns, now_ns + REREADING_PAUSE_NS);
    }
    g_autoptr(GList) all = g_hash_table_get_values(faults);
    for (const GList *item = all; item; item = item->next) {
        const struct fault *fault = item->data;
        if (is_surely_last(fault))
            stacks_add(profile->stacks, fault->stack);
    }
}
