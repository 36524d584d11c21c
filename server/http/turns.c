#include "server/http/turns.h"

#define SMALL_TURNS 4
#define LARGE_TURNS 1

static GAsyncQueue *queue_of(int turns)
{
    GAsyncQueue *queue = g_async_queue_new();
    while (turns--)
        g_async_queue_push(queue, queue);
    return queue;
}

int turn_take(struct turn *turn, struct request *request, size_t bytes)
{
    static gsize made;
    static GAsyncQueue *small;
    static GAsyncQueue *large;
    if (g_once_init_enter(&made)) {
        small = queue_of(SMALL_TURNS);
        large = queue_of(LARGE_TURNS);
        g_once_init_leave(&made, 1);
    }
    turn->queue = g_async_queue_timeout_pop(bytes > SMALL_TURN_BYTES ? large : small,
                                            (guint64)WAIT_SECONDS * G_USEC_PER_SEC);
    if (turn->queue)
        return 0;
    return reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "the server has been busy for %d s",
                       WAIT_SECONDS);
}

void turn_end(struct turn *turn)
{
    if (turn->queue)
        g_async_queue_push(turn->queue, turn->queue);
    turn->queue = NULL;
}
