/* Goes through the sections of a record, which may be damaged or change meanwhile. Uses libc
 * alone. */
#ifndef JOBPROF_FORMATS_RECORD_WALK_H
#define JOBPROF_FORMATS_RECORD_WALK_H

#include <sys/types.h>

#include "common/error.h"
#include "formats/record.h"

/* The node's pid for the process that has sent that name to the watcher, or 0. */
pid_t announced_pid(const char *step_spool, const char *name);

/* The node's pid for the process of a record, or of one of its segments. 0 for any other file, and
 * for a record in a container until the watcher has heard of it. */
pid_t record_pid(const char *step_spool, const char *file_name);

/* The section is whole and of a known version, and lasts until the function returns. */
typedef void record_visitor(void *context, const struct section *section);

/* The path is without a segment's number. Reads at most that many segments. */
int record_walk(const char *path, unsigned segments, record_visitor *visit, void *context,
                struct error *err);

/* The same for the segments of its call log, of which there may be none. */
int record_walk_log(const char *path, record_visitor *visit, void *context, struct error *err);

#endif
