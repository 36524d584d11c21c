/* What the checks ask of files. The strings returned are for g_free. */
#ifndef JOBPROF_SPANK_CHECK_READ_PATHS_H
#define JOBPROF_SPANK_CHECK_READ_PATHS_H

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "common/error.h"

/* The pieces of a regular file, without the byte that ends each. */
GPtrArray *read_pieces(const char *path, char end, struct error *err);

/* A name in the folder of a file, unless it is absolute. */
char *path_beside(const char *file, const char *name);

/* The first of the folders in a list like PATH that has the name, joined with it; or NULL. */
char *path_search(const char *folders, const char *name);

/* The path if it lacks any of these permissions for others, or a folder above it that they cannot
 * enter; else NULL. Root's own access proves nothing about users'. */
char *path_closed_to_users(const char *path, mode_t permissions);

bool path_is_read_only(const char *path);

#endif
