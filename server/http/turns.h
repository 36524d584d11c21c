/* Parsed JSON takes many times the memory of its text, so only a few threads have any at once. */
#ifndef JOBPROF_SERVER_HTTP_TURNS_H
#define JOBPROF_SERVER_HTTP_TURNS_H

#include "server/http/request.h"

/* Text of more than this takes a large turn. */
#define SMALL_TURN_BYTES (256 * KIB)

typedef struct turn {
    GAsyncQueue *queue; /* NULL if it has none */
} turn_t;

/* Waits a bounded time. Returns -1 and has replied, if that passes. Take a turn before a loan of
 * the database, and never two turns. */
int turn_take(struct turn *turn, struct request *request, size_t bytes);
void turn_end(struct turn *turn);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(turn_t, turn_end)

#endif
