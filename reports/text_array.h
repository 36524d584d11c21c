/* A job array's summary as text. */
#ifndef JOBPROF_REPORTS_TEXT_ARRAY_H
#define JOBPROF_REPORTS_TEXT_ARRAY_H

#include <jansson.h>

/* The string is for g_free. */
char *text_array_report(const json_t *summary);

#endif
