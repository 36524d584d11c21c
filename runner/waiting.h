/* What ended steps leave in the spool until the job's end: for each report folder, where that is,
 * and the parts that have not been delivered to it. */
#ifndef JOBPROF_RUNNER_WAITING_H
#define JOBPROF_RUNNER_WAITING_H

#include "runner/folder.h"

/* What became of the parts for one report folder. */
struct destination {
    bool has_folder;
    bool is_too_short;
    bool is_within_default; /* its steps are also in the report by default */
    bool is_temporary;      /* the site wants only the upload */
    struct folder folder;
    uint32_t attempt;
    uint32_t umask;
};

int waiting_read_request(const char *path, struct request *request, struct error *err);

/* The path, for g_free, of a file that is to be delivered with the step's part. */
char *waiting_make_place(const char *user_spool, const struct request *request, const char *name,
                         struct error *err);

/* Keeps a step's part, and notes where it goes. That note stays when the part is removed. */
int waiting_add(const char *user_spool, const struct request *request, GBytes *part,
                struct error *err);
GBytes *waiting_find(const char *user_spool, const struct request *request);
void waiting_remove(const char *user_spool, const struct request *request);

/* Delivers the parts, but for a profile by default of a job that was short and went well. Adds a
 * struct destination for each folder, also if some part cannot be delivered. */
int waiting_deliver(const char *user_spool, const struct job_ending *ending, GArray *destinations,
                    notify_function *notify, struct error *err);

#endif
