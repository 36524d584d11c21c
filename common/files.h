/* Files and folders, for code that runs as the user. */
#ifndef JOBPROF_COMMON_FILES_H
#define JOBPROF_COMMON_FILES_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "common/error.h"

/* Need not check its writes: the caller looks at the stream afterwards. */
typedef int file_writer(FILE *stream, const void *data, struct error *err);

/* Writes under another name, syncs and renames, so that a reader sees the whole file or none. */
int file_publish(const char *path, file_writer *write, const void *data, struct error *err);

/* Leaves a file that is there already, for work that may be repeated after its input has gone. */
int file_publish_once(const char *path, file_writer *write, const void *data, struct error *err);

int file_publish_text(const char *path, const char *text, struct error *err);

/* A file_writer whose data is a GBytes. */
int file_write_bytes(FILE *stream, const void *bytes, struct error *err);

/* A file_writer whose data is the path of a file to copy. */
int file_copy(FILE *stream, const void *path, struct error *err);

/* False also if either is not there. */
bool same_file(const char *one, const char *other);

/* Opens a regular file to read. Anything else, such as a FIFO, is refused without waiting. */
FILE *file_open_regular(const char *path, struct error *err);

/* Makes a file in TMPDIR that goes when it is closed. Returns its descriptor, or -1 with errno. */
int file_open_nameless(void);

/* The names in a folder that match a glob, sorted. Returns NULL if it cannot be read. */
GPtrArray *folder_list(const char *path, const char *glob, struct error *err);

/* Fills the folder, which exists and is empty. */
typedef int folder_writer(const char *folder, const void *data, struct error *err);

/* Writes under another name and renames, so that a reader sees the whole folder or none. Makes the
 * folders above it. It replaces only an empty one. */
int folder_publish(const char *path, folder_writer *write, const void *data, struct error *err);

/* Removes what a folder holds, as far as it can. Follows no link. */
void folder_empty(const char *path);

/* Raises this process's limit of open files as far as it may. */
void files_allow_many(void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

#endif
