#include "injector/core/call_sites.h"

#include <errno.h>
#include <pthread.h>
#include <sys/param.h>

#include "common/hash.h"
#include "injector/core/frames.h"
#include "injector/core/python_frames.h"
#include "injector/core/record.h"

/* From this many call sites on, further stacks are not told apart, so that a recursive program
 * leaves numbers for its other calls. */
#define MAX_CALL_SITES_BY_STACK (MAX_CALL_SITES / 2)

/* Ours, and those of a library's bindings, such as MPI's for Fortran. */
#define FRAMES_TO_CALLER (5 + SIDE_STACK_FRAMES)
#define FRAMES_TO_UNWIND (STACK_DEPTH + FRAMES_TO_CALLER)

#define MAX_SCRIPT_POSITIONS (8 * MAX_CALL_SITES)

/* No address has this bit. */
#define KEY_OF_STACK (UINT64_C(1) << 63)

enum frame_kind {
    FRAME_OF_PROGRAM = 1,
    FRAME_OF_LIBRARY, /* the one that is wrapped, or jobprof */
    FRAME_OF_LIBC,
    FRAME_OF_PYTHON_BINDING
};

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static _Atomic(unwinder *) unwind;
static atomic_uint made_count;
static uint16_t functions[CALL_SITE_NUMBERS];
static uint64_t identities[CALL_SITE_NUMBERS];

struct stack {
    int count;
    const struct script_position *positions; /* if there are these, the addresses are not used */
    void *addresses[FRAMES_TO_UNWIND];
};

bool call_sites_load_unwinder(void)
{
    if (!unwind)
        unwind = frames_load_unwinder();
    return unwind != NULL;
}

static void forget_number(void *entry)
{
    ((struct call_site_entry *)entry)->number = 0;
    ((struct call_site_entry *)entry)->caller_offset = 0;
}

/* libunwind keeps the layout of each frame by its address, and cannot be told to forget it. */
void call_sites_forget_addresses(struct call_sites *table)
{
    handle_map_visit(&table->known, forget_number);
    if (unwind && frames_have_moved())
        unwind = frames_glibc_unwinder();
}

static void set_number(struct call_sites *table, uintptr_t key, unsigned number)
{
    struct call_site_entry *entry = handle_map_add(&table->known, key, sizeof *entry);
    if (entry)
        entry->number = number;
}

static enum frame_kind find_kind(const struct call_sites *table, const void *address)
{
    if ((uintptr_t)address >= table->library_start && (uintptr_t)address < table->library_end)
        return FRAME_OF_LIBRARY;
    struct object object;
    const char *path = object_at(&object, (uintptr_t)address);
    /* The program itself has no name here, and may have its bindings linked in. */
    if (!path || !*path)
        return FRAME_OF_PROGRAM;
    if (object_holds(&object, (uintptr_t)functions) || table->is_library(&object, path))
        return FRAME_OF_LIBRARY;
    if (strstr(path, "/mpi4py/") && python_frames_start())
        return FRAME_OF_PYTHON_BINDING;
    bool is_libc = !strcmp(object.soname, "libc.so.6") || !strcmp(object.soname, "libpthread.so.0");
    return is_libc ? FRAME_OF_LIBC : FRAME_OF_PROGRAM;
}

static enum frame_kind kind_of(struct call_sites *table, const void *address)
{
    unsigned kind = call_sites_known(table, call_site_key(0, address));
    if (!kind) {
        kind = find_kind(table, address);
        set_number(table, call_site_key(0, address), kind);
    }
    return kind;
}

ALWAYS_INLINE void take_stack(struct stack *stack, int most, const void *return_address)
{
    stack->positions = NULL;
    stack->count = unwind ? unwind(stack->addresses, most) : 0;
    if (stack->count > 0)
        return;
    stack->count = 1;
    stack->addresses[0] = (void *)return_address;
}

/* The stack's count if it has no frame outside the library. */
static int caller_in(struct call_sites *table, const struct stack *stack)
{
    int frame = 0;
    while (frame < stack->count && kind_of(table, stack->addresses[frame]) == FRAME_OF_LIBRARY)
        frame++;
    return frame;
}

static void set_script_frames(struct record_call_site *section, const struct stack *stack)
{
    struct script_line line;
    for (int i = 0; i < stack->count; i++) {
        if (!python_frames_describe(&stack->positions[i], &line))
            continue;
        uint64_t frame = script_frame_on_record(&line, section->frame_count > 0);
        if (!frame)
            return;
        section->frames[section->frame_count++] = frame;
    }
}

/* What is above the C library started the program or its thread. */
static void set_frames(struct call_sites *table, struct record_call_site *section,
                       const struct stack *stack)
{
    for (int i = 0; i < stack->count && section->frame_count < STACK_DEPTH; i++) {
        enum frame_kind kind = kind_of(table, stack->addresses[i]);
        if (kind == FRAME_OF_LIBC)
            break;
        if (kind != FRAME_OF_LIBRARY)
            section->frames[section->frame_count++] = frame_on_record(stack->addresses[i]);
    }
}

/* By modules and offsets, which outlast the addresses. Each source numbers its own functions. */
static uint64_t identity_of(const struct call_sites *table, unsigned function,
                            const struct record_call_site *section)
{
    uint64_t identity = hash_add(hash_add((uintptr_t)table, function), section->flags);
    uint32_t count = section->flags & CALL_SITE_OF_ONE_STACK ? STACK_DEPTH : 1;
    for (uint32_t i = 0; i < count && i < section->frame_count; i++)
        identity = hash_add(identity, section->frames[i]);
    return identity;
}

static unsigned number_of(uint64_t identity)
{
    unsigned number = made_count;
    while (number > 0 && identities[number] != identity)
        number--;
    return number;
}

static unsigned add(uint64_t identity, unsigned function, const struct record_call_site *wanted)
{
    size_t bytes =
        offsetof(struct record_call_site, frames) + wanted->frame_count * sizeof *wanted->frames;
    struct record_call_site *section =
        made_count + 1 < CALL_SITE_NUMBERS ? record_reserve(bytes) : NULL;
    if (!section)
        return 0;
    memcpy(&section->section + 1, &wanted->section + 1, bytes - sizeof wanted->section);
    section->number = made_count + 1;
    record_publish(&section->section, RECORD_CALL_SITE);
    functions[section->number] = (uint16_t)function;
    identities[section->number] = identity;
    return ++made_count;
}

/* Past the limit, a function's further call sites are one, which has no frames. */
static unsigned find_or_add(struct call_sites *table, unsigned function, const struct stack *stack,
                            uint32_t flags)
{
    struct record_call_site wanted = {.flags = flags};
    if (stack->positions)
        set_script_frames(&wanted, stack);
    else
        set_frames(table, &wanted, stack);
    unsigned number = number_of(identity_of(table, function, &wanted));
    if (!number && made_count >= MAX_CALL_SITES) {
        wanted = (struct record_call_site){0};
        number = number_of(identity_of(table, function, &wanted));
    }
    return number ? number : add(identity_of(table, function, &wanted), function, &wanted);
}

static unsigned learn(struct call_sites *table, uintptr_t key, unsigned function,
                      const struct stack *stack)
{
    int cancel_state = 0;
    if (pthread_mutex_lock(&lock) != 0)
        return 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    unsigned number = call_sites_known(table, key);
    if (!number) {
        number =
            find_or_add(table, function, stack, key & KEY_OF_STACK ? CALL_SITE_OF_ONE_STACK : 0);
        set_number(table, key, number);
    }
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
    return number;
}

/* 0 if the stack is a new one, and there are too many. */
ALWAYS_INLINE unsigned number_by_stack(struct call_sites *table, unsigned function,
                                       const void *return_address)
{
    struct stack stack;
    take_stack(&stack, FRAMES_TO_UNWIND, return_address);
    uint64_t key = function;
    for (int i = 0; i < stack.count; i++)
        key = handle_hash((key << 5 | key >> 59) ^ (uintptr_t)stack.addresses[i]);
    unsigned number = call_sites_known(table, key | KEY_OF_STACK);
    if (number || made_count >= MAX_CALL_SITES_BY_STACK)
        return number;
    return learn(table, key | KEY_OF_STACK, function, &stack);
}

ALWAYS_INLINE const void *find_caller(struct call_sites *table, const void *return_address)
{
    struct stack stack;
    if (kind_of(table, return_address) != FRAME_OF_LIBRARY)
        return return_address;
    take_stack(&stack, FRAMES_TO_CALLER, return_address);
    int frame = caller_in(table, &stack);
    if (frame == stack.count) {
        take_stack(&stack, FRAMES_TO_UNWIND, return_address);
        frame = caller_in(table, &stack);
    }
    return frame < stack.count ? stack.addresses[frame] : return_address;
}

static void learn_offset(struct call_sites *table, unsigned function, const void *return_address,
                         const void *caller)
{
    struct call_site_entry *entry =
        handle_map_add(&table->known, call_site_key(function, return_address), sizeof *entry);
    if (entry && !entry->caller_offset)
        entry->caller_offset = MAX(frames_distance(return_address, caller), 1);
}

ALWAYS_INLINE unsigned number_by_caller(struct call_sites *table, unsigned function,
                                        const void *return_address)
{
    const void *caller = find_caller(table, return_address);
    uintptr_t key = call_site_key(function, caller);
    if (caller != return_address)
        learn_offset(table, function, return_address, caller);
    unsigned number = call_sites_known(table, key);
    if (number)
        return number;
    struct stack stack;
    take_stack(&stack, FRAMES_TO_UNWIND, return_address);
    return learn(table, key, function, &stack);
}

/* A binding makes all of a script's calls from the same few addresses, so this is done at each
 * call. 0 if the thread is in no script, as when mpi4py ends MPI. */
static unsigned number_by_script(struct call_sites *table, unsigned function, bool by_stack)
{
    struct script_position positions[STACK_DEPTH];
    size_t count = python_frames_take(positions, by_stack ? STACK_DEPTH : 1);
    uint64_t key = function;
    for (size_t i = 0; i < count; i++)
        key = (key << 5 | key >> 59) ^ positions[i].identity;
    key = by_stack ? key | KEY_OF_STACK : key & ~KEY_OF_STACK;
    unsigned number = count ? call_sites_known(table, key) : 0;
    if (number || !count || (by_stack && made_count >= MAX_CALL_SITES_BY_STACK))
        return number;
    /* Code that is compiled anew for each call would else fill the table without end. */
    static atomic_uint learnt;
    if (learnt >= MAX_SCRIPT_POSITIONS)
        return 0;
    learnt++;
    struct stack stack = {(int)python_frames_take(positions, STACK_DEPTH), positions, {0}};
    return learn(table, key, function, &stack);
}

unsigned call_site_find(struct call_sites *table, unsigned function, const void *return_address,
                        bool by_stack)
{
    int saved_errno = errno;
    bool is_of_script = kind_of(table, return_address) == FRAME_OF_PYTHON_BINDING;
    unsigned number = !by_stack      ? 0
                      : is_of_script ? number_by_script(table, function, true)
                                     : number_by_stack(table, function, return_address);
    if (!number && is_of_script)
        number = number_by_script(table, function, false);
    if (!number)
        number = number_by_caller(table, function, return_address);
    errno = saved_errno;
    return number;
}

uint64_t call_site_frame(const void *return_address)
{
    if (pthread_mutex_lock(&lock) != 0)
        return 0;
    uint64_t frame = frame_on_record(return_address);
    pthread_mutex_unlock(&lock);
    return frame;
}

unsigned call_site_function(unsigned number)
{
    return functions[number];
}
