#include "runner/root/paranoid.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/watcher/proc.h"
#include "runner/root/trusted.h"

#define SYSCTL "proc/sys/kernel/perf_event_paranoid"

#define FOLDER "perf-access"
#define EARLIER "earlier" /* that value, ours, and who lowered it last */
#define HOLDERS "holders"

int keep_only_perfmon(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    uint32_t mask = CAP_TO_MASK(PERFMON);
    sets[CAP_TO_INDEX(PERFMON)] = (struct __user_cap_data_struct){mask, mask, mask};
    return (int)syscall(SYS_capset, &header, sets);
}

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

struct record {
    int earlier;
    int ours;
    char whose[160];
};

static bool read_record(const char *folder, struct record *record)
{
    char text[256];
    kernel_file_read(text, sizeof text, "%s/" EARLIER, folder);
    return sscanf(text, "%d %d %159[^\n]", &record->earlier, &record->ours, record->whose) == 3;
}

/* The earlier value is on record before it is changed. */
static int lower_in_turn(const struct config *config, const char *folder, const char *whose,
                         struct error *err)
{
    char text[256];
    struct record record;
    int level = paranoid_level(config->system_root);
    if (level == INT_MIN)
        return fail(err, "this kernel has no perf_event_paranoid");
    int earlier = read_record(folder, &record) && record.ours == level ? record.earlier : level;
    int ours = level < config->perf.level ? level : config->perf.level;
    snprintf(text, sizeof text, "%d %d %s", earlier, ours, whose);
    if (trusted_write(folder, EARLIER, (struct iovec[]){{text, strlen(text)}, {0}}, 0, err) < 0)
        return -1;
    return ours == level ? 0 : set_level(config->system_root, ours, err);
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

static void put_back(const struct config *config, const char *folder, const struct record *record,
                     notify_function *notify)
{
    struct error err;
    char path[PATH_MAX];
    int level = paranoid_level(config->system_root);
    /* An admin may have set it meanwhile. */
    if (level != record->ours)
        fail(&err, "perf_event_paranoid is left at %d, after %s", level, record->whose);
    else if (set_level(config->system_root, record->earlier, &err) == 0)
        fail(&err, "perf_event_paranoid is back at %d, after %s", record->earlier, record->whose);
    if (level != record->ours || paranoid_level(config->system_root) == record->earlier)
        unlink(below(path, folder, EARLIER));
    notify(err.text);
}

void paranoid_restore(const struct config *config, const char *newcomer, notify_function *notify)
{
    struct error err;
    struct record record;
    char folder[PATH_MAX];
    char path[PATH_MAX];
    below(folder, config->spool_dir, FOLDER);
    if (access(below(path, folder, EARLIER), F_OK) != 0 || trusted_check(folder, &err) < 0)
        return;
    int turn = lock(folder, O_DIRECTORY, LOCK_EX);
    if (turn < 0)
        return;
    int alone = lock(below(path, folder, HOLDERS), O_CREAT, LOCK_EX | LOCK_NB);
    if (read_record(folder, &record) &&
        (alone >= 0 || (newcomer && strcmp(newcomer, record.whose) != 0)))
        put_back(config, folder, &record, notify);
    if (alone >= 0)
        close(alone);
    close(turn);
}
