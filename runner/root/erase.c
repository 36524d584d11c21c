#include "runner/root/erase.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/clock.h"

static DIR *open_folder(int parent, const char *name, dev_t device)
{
    struct stat status;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return NULL;
    DIR *listing =
        fstat(folder, &status) == 0 && status.st_dev == device ? fdopendir(folder) : NULL;
    if (!listing)
        close(folder);
    return listing;
}

static const char *next_name(DIR *listing, uint64_t deadline_ns)
{
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return clock_ns(CLOCK_MONOTONIC) < deadline_ns ? entry->d_name : NULL;
    }
    return NULL;
}

static bool remove_entry(DIR *listing, const char *name)
{
    return unlinkat(dirfd(listing), name, 0) == 0 ||
           unlinkat(dirfd(listing), name, AT_REMOVEDIR) == 0;
}

/* Folders further down are moved to the top, so that no depth needs more than two descriptors. */
static bool flatten(DIR *top, const char *folder, dev_t device, uint64_t deadline_ns)
{
    bool changed = false;
    DIR *listing = open_folder(dirfd(top), folder, device);
    for (const char *name; (name = next_name(listing, deadline_ns));) {
        char lifted[32];
        snprintf(lifted, sizeof lifted, "lifted-%" PRIu64, clock_ns(CLOCK_MONOTONIC));
        changed |=
            remove_entry(listing, name) || renameat(dirfd(listing), name, dirfd(top), lifted) == 0;
    }
    if (listing)
        closedir(listing);
    return changed;
}

int erase_folder(const char *path, unsigned seconds)
{
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + seconds * (uint64_t)NS_PER_SECOND;
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno == ENOENT ? 0 : -1;
    DIR *top = open_folder(AT_FDCWD, path, status.st_dev);
    for (bool changed = top != NULL; changed;) {
        changed = false;
        rewinddir(top);
        for (const char *name; (name = next_name(top, deadline_ns));)
            changed |= remove_entry(top, name) || flatten(top, name, status.st_dev, deadline_ns);
    }
    if (top)
        closedir(top);
    return rmdir(path);
}
