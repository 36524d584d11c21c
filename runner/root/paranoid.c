#include "runner/root/paranoid.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "collectors/watcher/proc.h"
#include "runner/root/trusted.h"

#define SYSCTL "proc/sys/kernel/perf_event_paranoid"

#define FOLDER "perf-access"
#define EARLIER "earlier" /* the value, and who lowered it last */
#define HOLDERS "holders"

int paranoid_level(const char *system_root)
{
    char text[16];
    return kernel_file_read(text, sizeof text, "%s/" SYSCTL, system_root)
               ? (int)strtol(text, NULL, 10)
               : INT_MIN;
}

static int set_level(const char *system_root, int level, struct error *err)
{
    char path[PATH_MAX];
    int file = open(below(path, system_root, SYSCTL), O_WRONLY | O_TRUNC | O_CLOEXEC);
    int result =
        file < 0 || dprintf(file, "%d\n", level) < 0 ? fail(err, "cannot write %s: %m", path) : 0;
    if (file >= 0)
        close(file);
    return result;
}

static int lock(const char *path, int flags, int operation)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | flags, 0600);
    if (file < 0 || flock(file, operation) == 0)
        return file;
    close(file);
    return -1;
}

/* The earlier value is on record before it is changed. */
static int lower_in_turn(const struct config *config, const char *folder, const char *whose,
                         struct error *err)
{
    char text[256];
    int level = paranoid_level(config->system_root);
    int earlier = kernel_file_read(text, sizeof text, "%s/" EARLIER, folder)
                      ? (int)strtol(text, NULL, 10)
                      : level;
    if (level == INT_MIN)
        return fail(err, "this kernel has no perf_event_paranoid");
    snprintf(text, sizeof text, "%d %s", earlier, whose);
    if (trusted_write(folder, EARLIER, (struct iovec[]){{text, strlen(text)}, {0}}, 0, err) < 0)
        return -1;
    return level <= config->perf.level ? 0
                                       : set_level(config->system_root, config->perf.level, err);
}

int paranoid_lower(const struct config *config, const char *whose, struct error *err)
{
    char folder[PATH_MAX];
    char path[PATH_MAX];
    if (trusted_make(below(folder, config->spool_dir, FOLDER), 0700, err) < 0)
        return -1;
    int turn = lock(folder, O_DIRECTORY, LOCK_EX);
    int hold = turn < 0 ? -1 : lock(below(path, folder, HOLDERS), O_CREAT, LOCK_SH);
    if (hold < 0) {
        fail(err, "cannot lock %s: %m", folder);
    } else if (lower_in_turn(config, folder, whose, err) < 0) {
        close(hold);
        hold = -1;
    }
    if (turn >= 0)
        close(turn);
    return hold;
}

static void restore_in_turn(const struct config *config, const char *folder,
                            notify_function *notify)
{
    struct error err;
    char text[256];
    char path[PATH_MAX];
    char *whose = NULL;
    if (!kernel_file_read(text, sizeof text, "%s/" EARLIER, folder))
        return;
    int earlier = (int)strtol(text, &whose, 10);
    if (set_level(config->system_root, earlier, &err) == 0) {
        unlink(below(path, folder, EARLIER));
        fail(&err, "perf_event_paranoid is back at %d, after%s", earlier, whose);
    }
    notify(err.text);
}

void paranoid_restore(const struct config *config, notify_function *notify)
{
    struct error err;
    char folder[PATH_MAX];
    char path[PATH_MAX];
    below(folder, config->spool_dir, FOLDER);
    if (access(below(path, folder, EARLIER), F_OK) != 0 || trusted_check(folder, &err) < 0)
        return;
    int turn = lock(folder, O_DIRECTORY, LOCK_EX);
    int alone = turn < 0 ? -1 : lock(below(path, folder, HOLDERS), O_CREAT, LOCK_EX | LOCK_NB);
    if (alone >= 0) {
        restore_in_turn(config, folder, notify);
        close(alone);
    }
    if (turn >= 0)
        close(turn);
}
