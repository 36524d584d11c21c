#ifndef JOBPROF_COMMON_SYNC_H
#define JOBPROF_COMMON_SYNC_H

#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

/* Makes the names in a folder survive a power cut. Sets errno if it fails. */
static inline bool sync_folder(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = folder >= 0 && fsync(folder) == 0;
    if (folder >= 0)
        close(folder);
    return synced;
}

#endif
