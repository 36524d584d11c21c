#ifndef JOBPROF_REPORTS_TEXT_COLLECTIVES_H
#define JOBPROF_REPORTS_TEXT_COLLECTIVES_H

#include <glib.h>
#include <jansson.h>

/* Adds nothing if no collective call was kept. */
void add_collectives(GString *page, const json_t *run);

#endif
