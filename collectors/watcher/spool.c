#include "collectors/watcher/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "collectors/watcher/ranks.h"
#include "formats/record.h"

#define GROWTH_BYTES ((uint64_t)1 << 20)
#define DRAFT ".copy"

/* A rank makes its segments 0400. */
#define COPY_MODE 0600

#define STAT_BLOCK_BYTES 512

/* The pid alone would not do: it may be of another pid namespace. */
static bool has_ended(const char *step_spool, const char *segment)
{
    pid_t pid = record_pid(step_spool, segment);
    return pid > 0 && kill(pid, 0) != 0 && errno == ESRCH && record_notes_end(step_spool, segment);
}

static void replace_with_copy(int folder, const char *name, off_t size)
{
    int original = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int copy = openat(folder, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, COPY_MODE);
    if (original < 0 || copy < 0 || sendfile(copy, original, NULL, (size_t)size) != size ||
        renameat(folder, DRAFT, folder, name) != 0)
        unlinkat(folder, DRAFT, 0);
    if (original >= 0)
        close(original);
    if (copy >= 0)
        close(copy);
}

void adopt_ended_records(const char *step_spool, uint64_t *used_bytes)
{
    struct statvfs space;
    if (statvfs(step_spool, &space) != 0)
        return;
    uint64_t now_bytes = (uint64_t)(space.f_blocks - space.f_bfree) * space.f_frsize;
    bool has_grown = now_bytes >= *used_bytes + GROWTH_BYTES;
    if (has_grown || now_bytes < *used_bytes)
        *used_bytes = now_bytes;
    DIR *listing = has_grown ? opendir(step_spool) : NULL;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct stat status;
        if (record_pid(step_spool, entry->d_name) &&
            fstatat(dirfd(listing), entry->d_name, &status, 0) == 0 &&
            !(status.st_mode & S_IWUSR) && status.st_size <= (off_t)RECORD_SEGMENT_MAX_BYTES &&
            has_ended(step_spool, entry->d_name))
            replace_with_copy(dirfd(listing), entry->d_name, status.st_size);
    }
    if (listing)
        closedir(listing);
}

static long long bytes_left;

static int count(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)path;
    (void)position;
    bytes_left -= kind == FTW_NS ? 0 : status->st_blocks * STAT_BLOCK_BYTES;
    return bytes_left < 0;
}

void quota_enforce(const char *step_spool, unsigned max_mib)
{
    const int open_folders = 4;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/..", step_spool);
    bytes_left = (long long)max_mib << 20;
    nftw(path, count, open_folders, FTW_PHYS | FTW_MOUNT);
    snprintf(path, sizeof path, "%s/" FULL_FILE, step_spool);
    int file = bytes_left < 0 ? open(path, O_RDONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0400) : -1;
    if (file >= 0)
        close(file);
    else if (bytes_left >= 0)
        unlink(path);
}
