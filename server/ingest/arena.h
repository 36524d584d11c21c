/* Room for the JSON that one thread reads and soon drops. Jansson allocates for every key and
 * value, which from malloc costs more than a tenth of an upload's time. */
#ifndef JOBPROF_SERVER_INGEST_ARENA_H
#define JOBPROF_SERVER_INGEST_ARENA_H

#include <glib.h>

typedef struct arena arena_t;

/* Call once, before there is a second thread. */
void arenas_enable(void);

/* A thread has one at most. Whatever JSON it makes meanwhile must be gone before the arena ends. */
arena_t *arena_begin(void);
void arena_end(arena_t *arena);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(arena_t, arena_end)

#endif
