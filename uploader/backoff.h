/* When to try again. */
#ifndef JOBPROF_UPLOADER_BACKOFF_H
#define JOBPROF_UPLOADER_BACKOFF_H

#include "formats/outbox.h"

/* Notes one more setback, and chooses the time of the next try: never before the server has asked
 * for, within reason, and at random, so that nodes do not come back together. */
void backoff_extend(struct setback *setback, const char *cause, int64_t retry_after_s,
                    int64_t settings_hash);

bool backoff_is_over(const struct setback *setback, int64_t settings_hash);

#endif
