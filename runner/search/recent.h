/* The caller's recent jobs, as `jobprof list --json` prints them. */
#ifndef JOBPROF_RUNNER_SEARCH_RECENT_H
#define JOBPROF_RUNNER_SEARCH_RECENT_H

#include "formats/summary.h"

/* The newest first. The site's report_dir may be empty. */
json_t *recent_jobs(const char *report_dir, guint most);

#endif
