#ifndef JOBPROF_RUNNER_UPLOAD_H
#define JOBPROF_RUNNER_UPLOAD_H

#include "runner/folder.h"

/* The summary of one attempt, less paths and arguments, as one line of JSON for free. The revision
 * is the number of parts that it was made from. */
char *upload_make(const struct folder *folder, uint32_t attempt, uint32_t *revision,
                  struct error *err);

#endif
