/* What report.txt says of counters, GPUs, the network and energy. Each adds nothing if there is
 * nothing to say. */
#ifndef JOBPROF_REPORTS_TEXT_METERS_H
#define JOBPROF_REPORTS_TEXT_METERS_H

#include <glib.h>
#include <jansson.h>

void add_run_meters(GString *page, const json_t *run);
void add_energy(GString *page, const json_t *summary);

#endif
