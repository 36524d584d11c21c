/* The part of report.txt about a run's trace. */
#ifndef JOBPROF_REPORTS_TEXT_TRACE_H
#define JOBPROF_REPORTS_TEXT_TRACE_H

#include <glib.h>
#include <jansson.h>

/* Adds nothing outside the trace mode. */
void add_trace(GString *page, const json_t *run);

#endif
