/* Brings a node's data from its spool to the report folder. Runs as the job's user. */
#ifndef JOBPROF_RUNNER_DELIVER_H
#define JOBPROF_RUNNER_DELIVER_H

#include "runner/folder.h"

/* Fills in the user's name, and the home unless that is known. */
void request_add_user(struct request *request);

/* Collects a step's records into a part in the report folder, and merges if it was the last. */
int deliver_step(struct folder *folder, const struct request *request, const char *step_spool,
                 notify_function *notify, struct error *err);

/* After a step's last task on this node. A profile by default, or one that cannot be delivered
 * now, waits in the spool as a part. The step's records give way to the part. */
int end_step(struct request *request, const char *user_spool, notify_function *notify,
             struct error *err);

/* At the job's end: does that for the steps whose helper never finished. Their parts wait. */
int end_abandoned_steps(const char *user_spool, notify_function *notify, struct error *err);

/* When srun exits: merges what has come, if no node has. */
int end_launch(struct request *request, struct error *err);

#endif
