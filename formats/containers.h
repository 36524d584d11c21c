/* What a step's spool says of its containers. The notes are symbolic links, which are made in one
 * step and are not subject to a file size limit. */
#ifndef JOBPROF_FORMATS_CONTAINERS_H
#define JOBPROF_FORMATS_CONTAINERS_H

#include <stdbool.h>
#include <string.h>

#include "formats/record.h"

/* An empty file: a hook of the site's has seen to a container that the plugin could not enter. */
#define HOOK_RAN_NOTE "container-hook"

/* mount-HASH leads to "INSIDE\nOUTSIDE". What a container has at the first path is the folder, the
 * file or the SquashFS image at the second. */
#define MOUNT_NOTE_PREFIX "mount-"

/* Leads to the unsquashfs that goes with the container's runtime. */
#define UNSQUASHFS_NOTE "unsquashfs"

/* A process in a pid namespace of its own does not know the pid by which the node knows it. So it
 * connects to this socket of the watcher's and sends a name, and the kernel tells the watcher whose
 * that is. The watcher then makes pid-of-NAME, which leads to the pid in decimal. */
#define PID_SOCKET "pids"
#define PID_NOTE_PREFIX "pid-of-"
#define PID_NAME_SIZE 48

/* Such a process names its record by this in place of a pid, and sends that name. */
#define GUEST_RECORD_PREFIX RECORD_PREFIX "0-"

/* A container's first process sends this name, with the pid of the runtime that ends as it does. */
#define HEIR_NAME_FORMAT "heir-%ld"

/* Or this, in a pid namespace. Its first process turns a signal into an exit code, as shells do. */
#define GUEST_HEIR_NAME_FORMAT "guest-" HEIR_NAME_FORMAT

static inline bool is_record_of_guest(const char *name)
{
    return strncmp(name, GUEST_RECORD_PREFIX, strlen(GUEST_RECORD_PREFIX)) == 0;
}

#endif
