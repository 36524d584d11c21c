/* The screen of `jobprof top`. */
#ifndef JOBPROF_REPORTS_TEXT_LIVE_H
#define JOBPROF_REPORTS_TEXT_LIVE_H

#include <glib.h>
#include <jansson.h>

/* The runs are as aggregator/live.h gives them. */
void add_live_runs(GString *page, const json_t *runs);

#endif
