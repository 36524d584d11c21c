/* The finisher's worker, which does all that touches the user's files, and what it may say to the
 * keeper, which stays root. */
#ifndef JOBPROF_SPANK_CONTROLLER_WORKER_H
#define JOBPROF_SPANK_CONTROLLER_WORKER_H

#include "runner/finish.h"

struct message {
    enum {
        MESSAGE_QUESTION, /* the keeper answers with a struct part_job */
        MESSAGE_UPLOAD,   /* the summary's bytes follow */
        MESSAGE_OUTCOME,  /* the last */
    } kind;
    uint32_t revision;
    uint32_t summary_bytes;
    struct outcome outcome;
};

/* Call in a child of the keeper. It gives up root before anything else. */
_Noreturn void work_as_user(int keeper, const char *job_spool, const struct job_ending *ending,
                            bool is_retry);

#endif
