#include "formats/outbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "formats/envelope.h"
#include "formats/summary.h"

#define STATE_FILE ".state"
#define BLOCK_BYTES 4096
#define DROPS_KEPT_SECONDS (7L * 24 * 3600)

static void read_setback(const json_t *members, struct setback *setback)
{
    setback->count = integer_at(members, "count");
    setback->last_unix_s = integer_at(members, "last_unix_s");
    setback->next_unix_s = integer_at(members, "next_unix_s");
    setback->settings_hash = integer_at(members, "settings_hash");
    g_strlcpy(setback->cause, text_at(members, "cause"), sizeof setback->cause);
}

static json_t *setback_members(const struct setback *setback)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:o}", "count", (json_int_t)setback->count,
                     "last_unix_s", (json_int_t)setback->last_unix_s, "next_unix_s",
                     (json_int_t)setback->next_unix_s, "settings_hash",
                     (json_int_t)setback->settings_hash, "cause", summary_text(setback->cause));
}

void outbox_read_state(const char *outbox, struct outbox_state *state)
{
    g_autofree char *path = g_build_filename(outbox, STATE_FILE, NULL);
    g_autoptr(json_t) members = json_load_file(path, JSON_DISABLE_EOF_CHECK, NULL);
    *state = (struct outbox_state){0};
    if (integer_at(members, "format") != OUTBOX_STATE_FORMAT)
        return;
    state->bytes = integer_at(members, "bytes");
    state->counted_unix_s = integer_at(members, "counted_unix_s");
    if (integer_at(members, "dropped_unix_s") > time(NULL) - DROPS_KEPT_SECONDS) {
        state->dropped = integer_at(members, "dropped");
        state->dropped_unix_s = integer_at(members, "dropped_unix_s");
    }
    read_setback(json_object_get(members, "failure"), &state->failure);
    read_setback(json_object_get(members, "deferral"), &state->deferral);
}

/* In place, which also works on a full disk. */
static void write_state(const char *path, const struct outbox_state *state)
{
    g_autoptr(json_t) members = json_pack(
        "{s:i, s:I, s:I, s:I, s:I, s:o, s:o}", "format", OUTBOX_STATE_FORMAT, "bytes",
        (json_int_t)state->bytes, "counted_unix_s", (json_int_t)state->counted_unix_s, "dropped",
        (json_int_t)state->dropped, "dropped_unix_s", (json_int_t)state->dropped_unix_s, "failure",
        setback_members(&state->failure), "deferral", setback_members(&state->deferral));
    g_autofree char *text = json_dumps(members, JSON_COMPACT);
    ssize_t length = text ? (ssize_t)strlen(text) : 0;
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    if (!text || write(file, text, (size_t)length) != length || ftruncate(file, length) != 0)
        unlink(path);
    close(file);
}

int outbox_lock(const char *outbox, const char *name, bool waits, struct error *err)
{
    g_autofree char *path = g_build_filename(outbox, name, NULL);
    int folder = mkdir(path, 0700) == 0 || errno == EEXIST
                     ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                     : -1;
    if (folder >= 0 && flock(folder, LOCK_EX | (waits ? 0 : LOCK_NB)) == 0)
        return folder;
    fail(err, "cannot lock %s: %m", path);
    if (folder >= 0)
        close(folder);
    return -1;
}

int outbox_begin(const char *outbox, struct outbox_state *state, struct error *err)
{
    int turn = outbox_lock(outbox, ".", true, err);
    outbox_read_state(outbox, state);
    return turn;
}

void outbox_end(const char *outbox, int turn, const struct outbox_state *state)
{
    g_autofree char *path = g_build_filename(outbox, STATE_FILE, NULL);
    if (state->bytes > 0 || state->dropped || state->failure.count || state->deferral.count)
        write_state(path, state);
    else
        unlink(path);
    close(turn);
}

int64_t outbox_room_for(int64_t size)
{
    return (size + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

struct outbox_tally outbox_tally(const char *outbox, const char *folder)
{
    struct outbox_tally tally = {.oldest_unix_s = time(NULL)};
    g_autofree char *path = g_build_filename(outbox, folder, NULL);
    DIR *listing = opendir(path);
    for (const struct dirent *file; listing && (file = readdir(listing));) {
        struct stat status;
        if (file->d_name[0] == '.' || fstatat(dirfd(listing), file->d_name, &status, 0) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        tally.bytes += outbox_room_for(status.st_size);
        tally.entries += g_str_has_suffix(file->d_name, ENTRY_SUFFIX);
        tally.oldest_unix_s = MIN(tally.oldest_unix_s, status.st_mtime);
    }
    if (listing)
        closedir(listing);
    return tally;
}

static GPtrArray *list_if_there(const char *path, const char *glob, struct error *err)
{
    GPtrArray *names = folder_list(path, glob, err);
    return names || errno != ENOENT ? names : g_ptr_array_new();
}

GPtrArray *outbox_entries(const char *outbox, const char *folder, struct error *err)
{
    g_autofree char *path = g_build_filename(outbox, folder, NULL);
    return list_if_there(path, "*" ENTRY_SUFFIX, err);
}

GPtrArray *outbox_list(const char *outbox_dir, struct error *err)
{
    g_autoptr(GPtrArray) names = list_if_there(outbox_dir, "*", err);
    GPtrArray *paths = names ? g_ptr_array_new_with_free_func(g_free) : NULL;
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(outbox_dir, names->pdata[i], NULL);
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
    return paths;
}
