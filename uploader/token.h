#ifndef JOBPROF_UPLOADER_TOKEN_H
#define JOBPROF_UPLOADER_TOKEN_H

#include "common/error.h"

/* The one word in a file that only we can read, for g_free. After a failure, errno is 0 unless the
 * file could not be opened. */
char *token_read(const char *path, struct error *err);

#endif
