#include "server/ingest/arena.h"

#include <jansson.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>

#include "server/limits.h"

/* What does not fit comes from malloc, so a large summary takes no more memory than without. */
#define ARENA_BYTES (512 * KIB)
#define ALIGNMENT alignof(max_align_t)

struct arena {
    size_t used;
    alignas(ALIGNMENT) char bytes[ARENA_BYTES];
};

static _Thread_local struct arena *current;

static void *allocate(size_t size)
{
    if (!current || size >= ARENA_BYTES - current->used)
        return malloc(size);
    void *block = current->bytes + current->used;
    current->used += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return block;
}

static void release(void *block)
{
    if (!current || (uintptr_t)block - (uintptr_t)current->bytes >= ARENA_BYTES)
        free(block);
}

void arenas_enable(void)
{
    json_set_alloc_funcs(allocate, release);
}

arena_t *arena_begin(void)
{
    g_assert(!current);
    current = g_new(struct arena, 1);
    current->used = 0;
    return current;
}

void arena_end(arena_t *arena)
{
    current = NULL;
    g_free(arena);
}
