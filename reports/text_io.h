/* The io mode's tables of report.txt. */
#ifndef JOBPROF_REPORTS_TEXT_IO_H
#define JOBPROF_REPORTS_TEXT_IO_H

#include <glib.h>
#include <jansson.h>

/* Adds nothing in other modes. */
void add_io_tables(GString *page, const json_t *run);

#endif
