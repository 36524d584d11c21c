#include <math.h>

#include "aggregator/findings/rule.h"

#define USED_SHARE 0.25
#define UNUSED_MINUTES 60

/* Twice the need, in steps of this. */
#define STEP_MINUTES 5

static char *clock_text(double minutes)
{
    return g_strdup_printf("%.0f:%02.0f:00", floor(minutes / 60), fmod(minutes, 60));
}

static bool chose_limit(const struct job *job)
{
    for (guint i = 0; i < job->steps->len; i++) {
        if (((const struct step *)job->steps->pdata[i])->facts.flags & STEP_JOB_CHOSE_TIME)
            return true;
    }
    return false;
}

/* A job that did not end well has not shown what it needs, nor has one that went on from an earlier
 * attempt. The elements of an array share a limit, which has to fit the longest. */
bool find_time_excess(const struct evidence *evidence, struct finding *finding)
{
    const struct part_job *ending = &evidence->job->ending;
    const struct step *step = evidence->run->steps->pdata[0];
    double limit_minutes = floor((double)ending->time_limit_s / 60);
    double used_minutes =
        ceil(MAX((double)ending->end_unix_s - (double)ending->start_unix_s, 1) / 60);
    if (!chose_limit(evidence->job) || !g_str_equal(ending->state, "COMPLETED") ||
        ending->attempt || step->facts.array_job[0] || used_minutes > USED_SHARE * limit_minutes ||
        limit_minutes - used_minutes < UNUSED_MINUTES)
        return false;
    g_autofree char *limit = clock_text(limit_minutes);
    g_autofree char *enough = clock_text(ceil(2 * used_minutes / STEP_MINUTES) * STEP_MINUTES);
    finding->text = g_strdup_printf("The job asked for --time=%s, and was done within %.0f "
                                    "minute%s. A job that asks for less often starts sooner.",
                                    limit, used_minutes, used_minutes > 1 ? "s" : "");
    finding->advice = g_strdup_printf("Ask for --time=%s.", enough);
    return true;
}
