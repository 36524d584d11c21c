/* What a person would call a program. Uses libc alone. */
#ifndef JOBPROF_COMMON_APP_H
#define JOBPROF_COMMON_APP_H

#include <stddef.h>

#define APP_VARIABLE "JOBPROF_APP"

/* The name that the user has given, if that is not NULL or empty. Otherwise the command's program,
 * seen through launchers, or the script or module that it interprets. Each word ends in a zero, and
 * an empty one follows the last. */
void app_name(const char *given, const char *words, char *app, size_t size);

#endif
