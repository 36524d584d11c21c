/* What each node does, as the user, once a job has ended there. */
#ifndef JOBPROF_RUNNER_FINISH_H
#define JOBPROF_RUNNER_FINISH_H

#include "runner/folder.h"

struct finisher {
    const struct job_ending *ending;
    void (*ask)(struct part_job *job); /* fills in what the scheduler knows of the attempt */
    void (*upload)(const char *summary, uint32_t revision);
    notify_function *notify;
    bool is_retry; /* an earlier try on this node has failed */
};

struct outcome {
    enum {
        OUTCOME_DONE,
        OUTCOME_TOO_SHORT,
        OUTCOME_FAILED, /* the spool is as it was, for another try */
    } kind;
    struct error detail; /* for the log */
};

/* Delivers what waits in the spool. Then one node of the job waits for the others, asks how the job
 * ended, packs data/, merges and uploads; the others stay until it has, to take over. */
struct outcome finish_job(const char *user_spool, const struct finisher *finisher);

#endif
