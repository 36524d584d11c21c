#include "uploader/backoff.h"

#include <math.h>

#define FIRST_PAUSE_SECONDS 10
#define LONGEST_PAUSE_SECONDS 1800
#define LONGEST_RETRY_AFTER_SECONDS (24L * 3600)

void backoff_extend(struct setback *setback, const char *cause, int64_t retry_after_s,
                    int64_t settings_hash)
{
    if (setback->settings_hash != settings_hash)
        setback->count = 0;
    double own_s = fmin(FIRST_PAUSE_SECONDS * exp2((double)setback->count), LONGEST_PAUSE_SECONDS);
    double asked_s = (double)CLAMP(retry_after_s, 0, LONGEST_RETRY_AFTER_SECONDS);
    double pause_s =
        fmax(own_s * g_random_double_range(0.5, 1), asked_s * g_random_double_range(1, 1.25));
    setback->count++;
    setback->last_unix_s = time(NULL);
    setback->next_unix_s = setback->last_unix_s + (int64_t)ceil(pause_s);
    setback->settings_hash = settings_hash;
    g_strlcpy(setback->cause, cause, sizeof setback->cause);
}

/* Also if the clock has been set back since. */
bool backoff_is_over(const struct setback *setback, int64_t settings_hash)
{
    time_t now = time(NULL);
    return now > setback->next_unix_s || now < setback->last_unix_s ||
           setback->settings_hash != settings_hash;
}
