#include "formats/watch_reader.h"

#include "common/files.h"

struct watch_file *watch_read(const char *step_spool)
{
    struct error err;
    struct watch watch;
    g_autofree char *path = g_build_filename(step_spool, WATCH_FILE, NULL);
    g_autoptr(FILE) stream = file_open_regular(path, &err);
    if (!stream || fread(&watch, sizeof watch, 1, stream) != 1 || watch.format != WATCH_FORMAT ||
        watch.count > MAX_WATCHED)
        return g_new0(struct watch_file, 1);
    struct watch_file *file = g_malloc(sizeof *file + watch.count * sizeof *file->processes);
    file->watch = watch;
    file->watch.count =
        (uint32_t)fread(file->processes, sizeof *file->processes, watch.count, stream);
    TERMINATE(file->watch.app);
    return file;
}

struct watched_process watch_find(const struct watch_file *file, int32_t pid, uint64_t unix_ns)
{
    for (uint32_t i = 0; i < file->watch.count; i++) {
        const struct watched_process *process = &file->processes[i];
        if (process->pid == pid && (!process->gone_unix_ns || process->gone_unix_ns > unix_ns))
            return *process;
    }
    return (struct watched_process){0};
}
