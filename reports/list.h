/* The text of `jobprof list`. */
#ifndef JOBPROF_REPORTS_LIST_H
#define JOBPROF_REPORTS_LIST_H

#include <jansson.h>

/* Returns a string for g_free. */
char *list_text(const json_t *list);

#endif
