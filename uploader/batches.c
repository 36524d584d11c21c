#include "uploader/batches.h"

#include <errno.h>

#include "uploader/entry.h"

/* Even if it does not compress, it passes nginx's default limit of 1 MiB. */
#define BATCH_MAX_BYTES ((size_t)1000 * 1000)

/* With more, it is not the entries that are at fault. */
#define MAX_BLAMED_IN_A_ROW 8

struct batch {
    unsigned count;
    size_t bytes;
    char *paths[BATCH_MAX_ENTRIES];
    struct iovec entries[BATCH_MAX_ENTRIES];
};

static int settle_one(const struct sender *sender, const char *path, const struct result *result,
                      struct outbox_state *state, struct error *err)
{
    struct progress *progress = sender->progress;
    if (result->verdict == VERDICT_STORED) {
        progress->sent++;
        return entry_delete(path, state, err);
    }
    if (result->verdict == VERDICT_REFUSED) {
        progress->refused++;
        g_strlcpy(progress->refusal, result->reason, sizeof progress->refusal);
        return entry_set_aside(path, sender->outbox, result->reason, state, err);
    }
    progress->deferred++;
    g_strlcpy(progress->deferral, result->reason, sizeof progress->deferral);
    return entry_move(path, sender->outbox, OUTBOX_DEFERRED, state, err);
}

static int settle(const struct sender *sender, char *const *paths, const struct result *results,
                  unsigned count, struct error *err)
{
    struct outbox_state state;
    int turn = outbox_begin(sender->outbox, &state, err);
    if (turn < 0)
        return -1;
    int result = 0;
    for (unsigned i = 0; result == 0 && i < count; i++)
        result = settle_one(sender, paths[i], &results[i], &state, err);
    outbox_end(sender->outbox, turn, &state);
    return result;
}

static int judge(const struct sender *sender, char *path, enum verdict verdict, const char *reason,
                 struct error *err)
{
    struct result result = {.verdict = verdict};
    g_strlcpy(result.reason, reason, sizeof result.reason);
    return settle(sender, &path, &result, 1, err);
}

static bool is_deferred(const struct sender *sender, const char *path)
{
    g_autofree char *deferred = g_build_filename(sender->outbox, OUTBOX_DEFERRED "/", NULL);
    return g_str_has_prefix(path, deferred);
}

/* A 500 is the server's own trouble, unless it has taken other entries. */
static bool may_be_an_entrys_fault(const struct sender *sender, const char *path,
                                   const struct answer *answer)
{
    if (answer->kind == ANSWER_SERVER_ERROR)
        return sender->progress->was_answered || is_deferred(sender, path);
    return answer->kind == ANSWER_BAD_REQUEST || answer->kind == ANSWER_TOO_LARGE;
}

/* Only the server itself refuses for good. A proxy's limit or a wrong URL can be put right. Entries
 * that were deferred before stay where they are, so they must not end the run each time, unless the
 * server may be failing. */
static int blame(const struct sender *sender, char *path, const struct answer *answer,
                 struct error *err)
{
    struct progress *progress = sender->progress;
    bool has_erred = answer->kind == ANSWER_SERVER_ERROR;
    if (has_erred || !is_deferred(sender, path)) {
        if (++progress->blamed_in_a_row > MAX_BLAMED_IN_A_ROW)
            return fail(err, "%s, to one entry after another", answer->cause);
        progress->has_met_stranger |= answer->kind == ANSWER_BAD_REQUEST && !answer->names_error;
    }
    return judge(sender, path,
                 answer->names_error && !has_erred ? VERDICT_REFUSED : VERDICT_DEFERRED,
                 answer->cause, err);
}

/* Sends fewer at once until an entry at fault is alone, and then more again. */
static int send_batch(const struct sender *sender, const struct batch *batch, struct error *err)
{
    struct progress *progress = sender->progress;
    unsigned count = progress->follows_failures && !progress->was_answered ? 1 : batch->count;
    for (unsigned first = 0; first < batch->count;) {
        count = MIN(count, batch->count - first);
        g_autofree struct answer *answer =
            server_post(sender->server, batch->entries + first, count, sender->lock);
        progress->retry_after_s = answer->retry_after_s;
        if (answer->kind == ANSWER_RESULTS) {
            progress->was_answered = true;
            progress->blamed_in_a_row = 0;
            if (settle(sender, batch->paths + first, answer->results, count, err) < 0)
                return -1;
            first += count;
            count *= 2;
        } else if (!may_be_an_entrys_fault(sender, batch->paths[first], answer)) {
            return fail(err, "%s", answer->cause);
        } else if (count > 1) {
            count /= 2;
        } else if (blame(sender, batch->paths[first++], answer, err) < 0) {
            return -1;
        }
    }
    return 0;
}

static void empty(struct batch *batch)
{
    for (unsigned i = 0; i < batch->count; i++) {
        g_free(batch->paths[i]);
        g_free(batch->entries[i].iov_base);
    }
    batch->count = 0;
    batch->bytes = 0;
}

/* Sends the batch first if the entry does not fit. */
static int add(const struct sender *sender, struct batch *batch, char *path, struct error *err)
{
    struct iovec entry;
    struct error cause;
    if (entry_read(path, &entry, &cause) < 0)
        return errno == ENOENT
                   ? 0
                   : judge(sender, path, errno == EBADMSG ? VERDICT_REFUSED : VERDICT_DEFERRED,
                           cause.text, err);
    int result = 0;
    if (batch->count == BATCH_MAX_ENTRIES || batch->bytes + entry.iov_len > BATCH_MAX_BYTES) {
        result = send_batch(sender, batch, err);
        empty(batch);
    }
    batch->paths[batch->count] = g_strdup(path);
    batch->entries[batch->count++] = entry;
    batch->bytes += entry.iov_len;
    return result;
}

int batches_send(const struct sender *sender, const char *folder, const GPtrArray *names,
                 struct error *err)
{
    struct batch batch = {0};
    int result = 0;
    for (guint i = 0; result == 0 && i < names->len; i++) {
        g_autofree char *path = g_build_filename(sender->outbox, folder, names->pdata[i], NULL);
        result = add(sender, &batch, path, err);
    }
    if (result == 0)
        result = send_batch(sender, &batch, err);
    empty(&batch);
    return result;
}
