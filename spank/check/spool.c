/* Whether the plugin will accept spool_dir, and whether it is a good place. */
#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "common/files.h"
#include "runner/root/spool.h"
#include "spank/check/check.h"
#include "spank/check/read/paths.h"
#include "spank/check/read/slurm_conf.h"

#define MOVE_IT "Put spool_dir on a writable tmpfs, as /run usually is, outside /tmp and /dev/shm."
#define MIN_FREE_BYTES (1 << 20)

/* The plugin makes the folders that are missing. The result has no links in it. */
static char *nearest_folder(const char *spool_dir)
{
    g_autofree char *path = g_strdup(spool_dir);
    char *real = NULL;
    while (!(real = realpath(*path ? path : "/", NULL)) && *path)
        *strrchr(path, '/') = '\0';
    return real;
}

/* The nodes' folders that are there already must be safe too. */
static int check_safety(const char *spool_dir, struct error *err)
{
    g_autoptr(GPtrArray) nodes = folder_list(spool_dir, "*", err);
    errno = 0;
    int outcome = spool_check_path(spool_dir, err);
    for (guint i = 0; outcome == 0 && nodes && i < nodes->len; i++) {
        g_autofree char *folder = g_build_filename(spool_dir, nodes->pdata[i], NULL);
        if (g_file_test(folder, G_FILE_TEST_IS_DIR))
            outcome = spool_check_path(folder, err);
    }
    return outcome;
}

static bool is_in_scratch(const char *folder)
{
    g_autofree char *ended = g_strconcat(folder, "/", NULL);
    return g_str_has_prefix(ended, "/tmp/") || g_str_has_prefix(ended, "/dev/shm/");
}

static bool jobs_have_own_scratch(GHashTable *settings)
{
    return slurm_setting_has(settings, "jobcontainertype", "tmpfs") ||
           slurm_setting_has(settings, "namespacetype", "tmpfs") ||
           slurm_setting_has(settings, "namespacetype", "linux");
}

/* A file system without a limit gives 0 for its size. */
static bool is_full(const struct statfs *system)
{
    return (system->f_blocks && system->f_bavail * (fsblkcnt_t)system->f_bsize < MIN_FREE_BYTES) ||
           (system->f_files && !system->f_ffree);
}

static void report_place(const struct findings *found, const char *folder,
                         const struct statfs *system)
{
    const char *path = found->config.spool_dir;
    if (path_is_read_only(folder))
        result(BROKEN, MOVE_IT, "%s is on a read-only file system.", path);
    else if (is_full(system))
        result(BROKEN, "Make room there, or move spool_dir.", "%s is on a full file system.", path);
    else if (is_in_scratch(folder) && jobs_have_own_scratch(found->slurm_settings))
        result(BROKEN, MOVE_IT,
               "Ranks cannot see %s: Slurm gives each job its own /tmp and "
               "/dev/shm.",
               path);
    else if (is_in_scratch(folder))
        result(WARNING, MOVE_IT, "%s is in /tmp or /dev/shm, which sites clean or hide from jobs.",
               path);
    else if (system->f_type != TMPFS_MAGIC && system->f_type != RAMFS_MAGIC)
        result(WARNING, MOVE_IT,
               "%s is not in memory, so ranks may wait for a disk where their job gets no tmpfs.",
               path);
    else
        result(OK, NULL, "%s is in memory, and only root can change it.", path);
}

void check_spool(struct findings *found)
{
    struct error err;
    struct statfs system;
    const char *path = found->config.spool_dir;
    g_autofree char *folder = nearest_folder(path);
    bool is_refused = check_safety(path, &err) < 0;
    bool is_hidden = is_refused && errno == EACCES;
    if (is_refused && !is_hidden)
        result(BROKEN, "Let only root change spool_dir and the folders above it, or move it.",
               "%s. No job is profiled.", err.text);
    else if (is_hidden || !folder || statfs(folder, &system) != 0)
        result(UNKNOWN, "Run the check as root.", "It needs root to see %s.", path);
    else
        report_place(found, folder, &system);
}
