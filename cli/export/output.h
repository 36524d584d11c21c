/* Puts an export in its place, whole or not at all. */
#ifndef JOBPROF_CLI_EXPORT_OUTPUT_H
#define JOBPROF_CLI_EXPORT_OUTPUT_H

#include "exports/export.h"

/* Without a path it goes to standard output. */
int output_file(const char *path, file_writer *write, const struct export_source *source,
                struct error *err);

/* False for standard output, a device or a pipe, where nothing can be taken back. */
bool output_is_whole(const char *path);

/* True once some of a trace may have gone to such a place. */
bool output_has_streamed(void);

/* Fails if anything is there but an empty folder. */
int output_check_folder(const char *path, struct error *err);

/* Tells the exporter where the folder will be. */
int output_folder(const char *path, folder_writer *write, struct export_source *source,
                  struct error *err);

#endif
