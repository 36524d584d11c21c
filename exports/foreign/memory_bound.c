#include "exports/foreign/memory_bound.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <unistd.h>

#define ROOM_BYTES ((uint64_t)256 << 20)
#define ROOM_PER_FILE_BYTE 256

/* In /proc/self/statm. */
#define DATA_PAGES_FIELD 5

static struct rlimit before;
static bool is_bound;

void memory_bound_for_file(uint64_t file_bytes)
{
    g_autofree char *sizes = NULL;
    if (!g_file_get_contents("/proc/self/statm", &sizes, NULL, NULL) ||
        (!is_bound && getrlimit(RLIMIT_DATA, &before) != 0))
        return;
    is_bound = true;
    uint64_t pages = 0;
    char *rest = sizes;
    for (int field = 0; field <= DATA_PAGES_FIELD; field++)
        pages = g_ascii_strtoull(rest, &rest, 10);
    uint64_t bytes = pages * (uint64_t)getpagesize() + ROOM_BYTES + ROOM_PER_FILE_BYTE * file_bytes;
    setrlimit(RLIMIT_DATA, &(struct rlimit){MIN(bytes, before.rlim_cur), before.rlim_max});
}

void memory_bound_lift(void)
{
    if (is_bound)
        setrlimit(RLIMIT_DATA, &before);
    is_bound = false;
}
