/* Where reports may be, going by folders' names and by the index. No report is opened. */
#ifndef JOBPROF_RUNNER_SEARCH_LEADS_H
#define JOBPROF_RUNNER_SEARCH_LEADS_H

#include "formats/index.h"

struct lead {
    char *id; /* the job's, or the whole array's */
    bool is_array;
    int task;                  /* as the folder's name has it, or ANY_TASK */
    char *path;                /* NULL for a lead from the index, */
    struct index_entry *entry; /* which has this */
};

/* Splits "123_4" into 123 and 4. Any other text is an id as it stands, with ANY_TASK. */
char *label_split(const char *label, int *task);

GPtrArray *leads_new(void);

/* The leads for one id, or for all if that is NULL, in order of preference: below the current
 * directory, in ~/.jobprof, in the site's report_dir, which may be empty, and from the index. */
GPtrArray *leads_gather(const char *id, const char *report_dir);

/* A folder that is named just like a job's label comes before all others. */
void leads_prepend(GPtrArray *leads, const char *label);

/* The paths that exist of those that the lead stands for. */
GPtrArray *lead_paths(const struct lead *lead, int task);

#endif
