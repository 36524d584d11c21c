#include "uploader/upload.h"

#include <errno.h>
#include <unistd.h>

#include "uploader/backoff.h"
#include "uploader/entry.h"

#define SENDING_LOCK ".sending"
#define WAITING_LOCK ".waiting"

/* One uploader sends, and one waits behind it. A third can leave: the one that waits has yet to
 * list the outbox, and so will see the entry that the third was started for. */
static int take_turn(const char *outbox, bool may_leave, struct upload *upload, struct error *err)
{
    int waiting = may_leave ? outbox_lock(outbox, WAITING_LOCK, false, err) : -1;
    if (may_leave && waiting < 0 && errno == EWOULDBLOCK) {
        upload->kind = UPLOAD_LEFT_TO_ANOTHER;
        return -1;
    }
    int sending = outbox_lock(outbox, SENDING_LOCK, true, err);
    if (waiting >= 0)
        close(waiting);
    return sending;
}

static void shuffle(GPtrArray *names)
{
    for (gint32 left = (gint32)names->len; left > 1; left--) {
        gint32 chosen = g_random_int_range(0, left);
        void *name = names->pdata[chosen];
        names->pdata[chosen] = names->pdata[left - 1];
        names->pdata[left - 1] = name;
    }
}

static int send_folders(const struct sender *sender, bool with_deferred, struct error *err)
{
    const struct progress *progress = sender->progress;
    g_autoptr(GPtrArray) fresh = outbox_entries(sender->outbox, ".", err);
    g_autoptr(GPtrArray) deferred =
        with_deferred ? outbox_entries(sender->outbox, OUTBOX_DEFERRED, err) : g_ptr_array_new();
    if (!fresh || !deferred)
        return -1;
    /* If one entry caused the failures, of whatever kind, others now get their turn first. */
    if (progress->follows_failures) {
        shuffle(fresh);
        shuffle(deferred);
    }
    if (batches_send(sender, ".", fresh, err) < 0)
        return -1;
    if (progress->has_met_stranger && !progress->was_answered)
        return fail(err, "%s; check server_url", progress->deferral);
    return batches_send(sender, OUTBOX_DEFERRED, deferred, err);
}

/* failure is NULL after a success. */
static void remember(const struct sender *sender, const char *failure, bool tried_deferred,
                     bool by_hand, struct upload *upload)
{
    struct error err;
    struct outbox_state state;
    const struct progress *progress = sender->progress;
    int64_t hash = sender->server->settings_hash;
    int turn = outbox_begin(sender->outbox, &state, &err);
    if (turn < 0)
        return;
    if (!failure || progress->was_answered)
        state.failure = (struct setback){0};
    if (failure)
        backoff_extend(&state.failure, failure, progress->retry_after_s, hash);
    if (tried_deferred && progress->deferred)
        backoff_extend(&state.deferral, progress->deferral, 0, hash);
    else if (tried_deferred && !failure)
        state.deferral = (struct setback){0};
    /* The admin may have added or removed files. */
    if (by_hand)
        state.counted_unix_s = 0;
    upload->next_unix_s = state.failure.next_unix_s;
    outbox_end(sender->outbox, turn, &state);
}

static int send_if_due(const struct sender *sender, const struct upload_options *options,
                       struct upload *upload, struct error *err)
{
    struct outbox_state state;
    int64_t hash = sender->server->settings_hash;
    outbox_read_state(sender->outbox, &state);
    if (options->when_due && !backoff_is_over(&state.failure, hash)) {
        upload->kind = UPLOAD_NOT_DUE;
        upload->next_unix_s = state.failure.next_unix_s;
        return 0;
    }
    if (options->retries_refused && entries_bring_back(sender->outbox, err) < 0)
        return -1;
    upload->progress.follows_failures =
        state.failure.count > 1 && state.failure.settings_hash == hash;
    bool with_deferred = !options->when_due || backoff_is_over(&state.deferral, hash);
    int result = send_folders(sender, with_deferred, err);
    remember(sender, result < 0 ? err->text : NULL, with_deferred, !options->when_due, upload);
    return result;
}

int upload_outbox(const char *outbox, const struct config *config,
                  const struct upload_options *options, struct upload *upload, struct error *err)
{
    struct server server;
    struct sender sender = {outbox, &server, -1, &upload->progress};
    *upload = (struct upload){0};
    if (server_open(&server, config, err) == 0)
        sender.lock = take_turn(outbox, options->when_due, upload, err);
    int result = upload->kind == UPLOAD_LEFT_TO_ANOTHER ? 0 : -1;
    if (sender.lock >= 0) {
        result = send_if_due(&sender, options, upload, err);
        close(sender.lock);
    }
    server_close(&server);
    return result;
}
