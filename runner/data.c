#include "runner/data.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/sync.h"
#include "formats/part_reader.h"
#include "formats/trace_chunk.h"

#define HANDFUL 4
#define ID_LENGTH 16
#define ENDING_SUFFIX ".ending.part"

/* To copy more would take longer than a finisher has, and as much room again. */
#define TRACE_PACK_MAX_BYTES ((off_t)512 << 20)

/* By the node's name, since each component of a heterogeneous step numbers its nodes from 0. */
char *data_trace_stem(const struct part_step *step)
{
    g_autofree char *node = g_strdelimit(g_strdup(step->node), "/@", '_');
    return g_strdup_printf("%u.%s+%u.of-%u@%s", step->attempt, step->step, step->component,
                           step->node_count, node);
}

char *data_part_name(const struct part_step *step)
{
    g_autofree char *stem = data_trace_stem(step);
    return g_strconcat(stem, ".part", NULL);
}

char *data_ending_name(uint32_t attempt)
{
    return g_strdup_printf("%u" ENDING_SUFFIX, attempt);
}

char *data_path(const struct folder *folder, const char *name)
{
    return g_build_filename(folder->path, "data", name, NULL);
}

static GPtrArray *list_names(const struct folder *folder, const char *glob, struct error *err)
{
    g_autofree char *data = data_path(folder, NULL);
    return folder_list(data, glob, err);
}

static GPtrArray *list_paths(const struct folder *folder, const char *glob, struct error *err)
{
    GPtrArray *paths = list_names(folder, glob, err);
    for (guint i = 0; paths && i < paths->len; i++) {
        g_autofree char *name = paths->pdata[i];
        paths->pdata[i] = data_path(folder, name);
    }
    return paths;
}

GPtrArray *data_list(const struct folder *folder, struct error *err)
{
    return list_paths(folder, PART_GLOB, err);
}

char *data_list_id(const GPtrArray *paths)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < paths->len; i++)
        g_checksum_update(checksum, (const guchar *)strrchr(paths->pdata[i], '/'), -1);
    return g_strndup(g_checksum_get_string(checksum), ID_LENGTH);
}

/* The names are sorted, so a step's parts stand together. */
static bool are_whole(const struct folder *folder, const char *glob)
{
    struct error err;
    g_autoptr(GPtrArray) names = list_names(folder, glob, &err);
    for (guint first = 0; names && first < names->len;) {
        const char *name = names->pdata[first];
        size_t step_length = strcspn(name, "@") + 1;
        guint end = first;
        while (end < names->len && strncmp(name, names->pdata[end], step_length) == 0)
            end++;
        if (end - first < g_ascii_strtoull(strstr(name, ".of-") + strlen(".of-"), NULL, 10))
            return false;
        first = end;
    }
    return names != NULL;
}

bool data_has_whole_step(const struct folder *folder, const struct part_step *step)
{
    g_autofree char *glob = g_strdup_printf("%u.%s+*.of-*@*.part", step->attempt, step->step);
    return are_whole(folder, glob);
}

bool data_has_whole_steps(const struct folder *folder, uint32_t attempt)
{
    g_autofree char *glob = g_strdup_printf("%u.*.of-*@*.part", attempt);
    return are_whole(folder, glob);
}

bool data_has_ending(const struct folder *folder, uint32_t attempt)
{
    struct error err;
    g_autofree char *name = data_ending_name(attempt);
    g_autoptr(GPtrArray) names = list_names(folder, name, &err);
    return names && names->len > 0;
}

static int join_files(FILE *stream, const void *data, struct error *err)
{
    const GPtrArray *paths = data;
    for (guint i = 0; i < paths->len; i++) {
        if (file_copy(stream, paths->pdata[i], err) < 0)
            return -1;
    }
    return 0;
}

/* Readers take each part or chunk once, so it does no harm to be killed before the originals are
 * gone. */
static int pack(const struct folder *folder, const GPtrArray *paths, const char *suffix,
                struct error *err)
{
    if (paths->len <= HANDFUL)
        return 0;
    g_autofree char *id = data_list_id(paths);
    g_autofree char *data = data_path(folder, NULL);
    g_autofree char *path = g_strdup_printf("%s/pack-%s%s", data, id, suffix);
    if (file_publish(path, join_files, paths, err) < 0)
        return -1;
    if (!sync_folder(data))
        return fail(err, "cannot sync %s: %m", data);
    for (guint i = 0; i < paths->len; i++)
        unlink(paths->pdata[i]);
    return 0;
}

static int pack_parts(const struct folder *folder, struct error *err)
{
    g_autoptr(GPtrArray) all = data_list(folder, err);
    if (!all)
        return -1;
    /* A damaged part would take the rest of the pack with it. */
    g_autoptr(GPtrArray) sound = g_ptr_array_new();
    for (guint i = 0; all->len > HANDFUL && i < all->len; i++) {
        if (!g_str_has_suffix(all->pdata[i], ENDING_SUFFIX) &&
            part_read(all->pdata[i], NULL, &(struct part_visitor){0}, NULL, err) == 0)
            g_ptr_array_add(sound, all->pdata[i]);
    }
    return pack(folder, sound, ".part", err);
}

static int pack_traces(const struct folder *folder, struct error *err)
{
    g_autoptr(GPtrArray) all = list_paths(folder, "*" TRACE_SUFFIX, err);
    if (!all)
        return -1;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    off_t room = TRACE_PACK_MAX_BYTES;
    for (guint i = 0; all->len > HANDFUL && i < all->len; i++) {
        struct stat status;
        if (stat(all->pdata[i], &status) != 0 || status.st_size > room)
            continue;
        room -= status.st_size;
        g_ptr_array_add(chosen, all->pdata[i]);
    }
    return pack(folder, chosen, TRACE_SUFFIX, err);
}

int data_pack(const struct folder *folder, struct error *err)
{
    int result = pack_parts(folder, err);
    return pack_traces(folder, err) < 0 ? -1 : result;
}
