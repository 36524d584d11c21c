/* From what a user has typed to a report folder. */
#ifndef JOBPROF_RUNNER_SEARCH_LOCATE_H
#define JOBPROF_RUNNER_SEARCH_LOCATE_H

#include "runner/folder.h"

/* Finds a folder by its path, or by a job's id. Of several with one id it takes the newest job's,
 * and tells notify. Fails for a whole array. The site's report_dir may be empty. */
int folder_locate(struct folder *folder, const char *job, const char *report_dir,
                  notify_function *notify, struct error *err);

#endif
