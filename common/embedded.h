/* Files that are built into a program. web/embed.py makes a table of them, as web/Local.am shows.
 */
#ifndef JOBPROF_COMMON_EMBEDDED_H
#define JOBPROF_COMMON_EMBEDDED_H

#include <stddef.h>

/* A table is in the order that its files were given in, and ends with a NULL name. */
struct embedded_file {
    const char *name; /* without its folder */
    const char *text; /* has a NUL after its last byte */
    size_t size;
};

#endif
