#include "injector/mpi/log_room.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/environment.h"

/* A rank may have this whatever the job's memory, and with its totals still has under 1 MiB. */
#define OWN_BYTES ((size_t)512 * 1024)

static uint64_t spool_bytes;
static uint64_t memory_bytes;
static size_t taken_bytes;

void log_room_begin(void)
{
    char *room = getenv(LOG_ROOM_VARIABLE);
    if (!room)
        return;
    spool_bytes = strtoul(room, &room, 10) * 1024;
    memory_bytes = strtoul(room, NULL, 10) * 1024;
}

/* Returns what all ranks have taken, with these bytes. An append is atomic, so it needs no lock. */
static uint64_t add_to_ledger(const char *spool, size_t bytes)
{
    static const char marks[LOG_SEGMENT_MAX_BYTES / LEDGER_UNIT_BYTES];
    char path[PATH_MAX];
    size_t count = bytes / LEDGER_UNIT_BYTES;
    int length = snprintf(path, sizeof path, "%s/" LEDGER_FILE, spool);
    int file = length < PATH_MAX
                   ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0600)
                   : -1;
    if (file < 0)
        return UINT64_MAX;
    off_t units = write(file, marks, count) == (ssize_t)count ? lseek(file, 0, SEEK_CUR) : -1;
    close(file);
    return units > 0 ? (uint64_t)units * LEDGER_UNIT_BYTES : UINT64_MAX;
}

/* The job's other steps are in the same spool, and their totals come before our detail. */
static bool leaves_enough(const char *spool, size_t bytes)
{
    struct statvfs space;
    if (statvfs(spool, &space) != 0)
        return false;
    uint64_t reserve = MIN(space.f_blocks * space.f_frsize / 4, spool_bytes / 2);
    return !space.f_blocks || space.f_bavail * space.f_frsize >= reserve + bytes;
}

enum log_stop log_room_take(const char *spool, size_t bytes, uint64_t file_size_limit)
{
    /* The ledger is a file too, and each rank that is refused has added to it once more. */
    if (file_size_limit < spool_bytes / LEDGER_UNIT_BYTES + RECORD_SEGMENT_MAX_BYTES / 2)
        return LOG_AT_FILE_SIZE_LIMIT;
    uint64_t all_bytes = leaves_enough(spool, bytes) ? add_to_ledger(spool, bytes) : UINT64_MAX;
    taken_bytes += bytes;
    if (all_bytes > spool_bytes)
        return LOG_AT_SPOOL_CAP;
    return all_bytes > memory_bytes && taken_bytes > OWN_BYTES ? LOG_AT_MEMORY_CAP : LOG_WHOLE;
}
