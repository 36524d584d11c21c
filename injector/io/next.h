/* The definitions that the wrappers stand in front of. */
#ifndef JOBPROF_INJECTOR_IO_NEXT_H
#define JOBPROF_INJECTOR_IO_NEXT_H

#include "injector/elf/object.h"

typedef void any_function(void);

struct next {
    const char *name;
    any_function *function;
};

/* Finds them all. It may be called again, from any thread. One that this libc lacks gives ENOSYS.
 */
void next_find_all(void);

/* The C library, once they have been found; its `end` is 0 if there is none. */
const struct object *next_libc(void);

/* Another library's constructor may call a wrapper before ours has run. */
void io_start(void);

static inline any_function *next_function(const struct next *next)
{
    if (__builtin_expect(!__atomic_load_n(&next->function, __ATOMIC_RELAXED), 0))
        io_start();
    return __atomic_load_n(&next->function, __ATOMIC_RELAXED);
}

/* Begins the definition of an exported function. Its name in C is another, since libc's headers
 * make macros, inline functions and aliases of these. */
#define EXPORT(type, name, parameters)                                                             \
    __attribute__((visibility("default"))) type wrap_##name parameters __asm__(#name);             \
    type wrap_##name parameters

/* The same for one that calls NEXT(name). */
#define WRAP(type, name, parameters)                                                               \
    static struct next next_##name                                                                 \
        __attribute__((used, section("jobprof_next"), aligned(16))) = {#name, NULL};               \
    EXPORT(type, name, parameters)

#define NEXT(name) ((__typeof__(&wrap_##name))next_function(&next_##name))

#endif
