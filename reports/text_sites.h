#ifndef JOBPROF_REPORTS_TEXT_SITES_H
#define JOBPROF_REPORTS_TEXT_SITES_H

#include <glib.h>
#include <jansson.h>

void add_site_table(GString *page, const json_t *run);

#endif
