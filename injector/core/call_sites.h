/* Numbers the call sites of a process, for all of its sources, and puts the stack of each on
 * record. A call site is a function together with the code that has called it, or with a whole
 * stack. */
#ifndef JOBPROF_INJECTOR_CORE_CALL_SITES_H
#define JOBPROF_INJECTOR_CORE_CALL_SITES_H

#include "formats/record.h"
#include "injector/core/core.h"
#include "injector/core/handle_map.h"
#include "injector/core/side_stack.h"
#include "injector/elf/object.h"

/* With a slot each, they take under 1 MiB of the spool. Further ones are counted together, as one
 * call site for each function. */
#define MAX_CALL_SITES 1200
#define CALL_SITE_NUMBERS 2048

/* What one source has learnt about addresses. It is the source's own variable, so that a wrapper
 * gets at it without the loader's table. */
struct call_sites {
    /* By call_site_key, by a stack's hash, and with function 0 the kind of an address's frame. */
    struct handle_map known;

    /* True for the source's back end and for the library that it wraps, whose frames are left out.
     */
    bool (*is_library)(const struct object *object, const char *path);

    /* Where that library is, which may be within the program. */
    uintptr_t library_start;
    uintptr_t library_end;
};

struct call_site_entry {
    struct handle_node node;
    atomic_uint number; /* 0 while it is being made, and once it is forgotten */

    /* For a call from a binding, such as Fortran's, which has no number: how far above the
     * wrapper's frame the program's own begins, just above its return address. 0 until that has
     * been looked for, and 1 if it was in vain. */
    atomic_uint caller_offset;
};

ALWAYS_INLINE uintptr_t call_site_key(unsigned function, const void *address)
{
    return (uintptr_t)address ^ (uintptr_t)function << FRAME_OFFSET_BITS;
}

ALWAYS_INLINE unsigned call_sites_known(struct call_sites *table, uintptr_t key)
{
    const struct call_site_entry *entry = handle_map_find(&table->known, key);
    return entry ? entry->number : 0;
}

/* The same for a wrapper's caller, or for its binding's, without unwinding. The frame is the
 * wrapper's __builtin_dwarf_cfa(), or NULL. If the binding's frame has changed in size, what is
 * read is no known call site of that function. */
ALWAYS_INLINE unsigned call_sites_known_caller(struct call_sites *table, unsigned function,
                                               const void *return_address, const void *frame)
{
    const struct call_site_entry *entry =
        handle_map_find(&table->known, call_site_key(function, return_address));
    if (!LIKELY(entry))
        return 0;
    unsigned number = atomic_load_explicit(&entry->number, memory_order_relaxed);
    if (LIKELY(number))
        return number;
    unsigned offset = atomic_load_explicit(&entry->caller_offset, memory_order_relaxed);
    if (!frame || offset < sizeof(void *))
        return 0;
    return call_sites_known(
        table,
        call_site_key(function, *(void *const *)((const char *)frame + offset - sizeof(void *))));
}

/* Until this is called, a call site is only its return address. Returns false, with a gap noted, if
 * the node has no unwinder. Needs a side stack. */
bool call_sites_load_unwinder(void) EXPORTED(call_sites_load_unwinder);

/* The slow way of the next, which needs a side stack. */
unsigned call_site_find(struct call_sites *table, unsigned function, const void *return_address,
                        bool by_stack) EXPORTED(call_site_find);

/* From 1, or 0 if the record cannot grow. The function's number is not 0. Keeps errno. */
ALWAYS_INLINE unsigned call_site_number(struct call_sites *table, unsigned function,
                                        const void *return_address, const void *frame,
                                        bool by_stack)
{
    unsigned known = by_stack ? 0 : call_sites_known_caller(table, function, return_address, frame);
    return known ? known : ASIDE(call_site_find, table, function, return_address, by_stack);
}

/* The frame of one return address, as a record has it, or 0. Needs a side stack. */
uint64_t call_site_frame(const void *return_address) EXPORTED(call_site_frame);

unsigned call_site_function(unsigned number) EXPORTED(call_site_function);

/* Call when a library may have taken a closed one's addresses. Each is then looked up anew at its
 * next call, and finds its call site again if that is still the same. Takes no lock. */
void call_sites_forget_addresses(struct call_sites *table) EXPORTED(call_sites_forget_addresses);

#endif
