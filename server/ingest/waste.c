/* Wasted hours are idle physical cores plus waiting in MPI, each counted once. */
#include <math.h>

#include "server/calendar.h"
#include "server/ingest/json.h"
#include "server/ingest/profile.h"

#define MAX_THREADS_PER_CORE 8
#define MAX_RANKS 1e9
#define MAX_SECONDS 1e9

struct waiting {
    double hours;
    double asleep_hours; /* the part that took no CPU time, and so also looks idle */
};

/* One thread on each core is a full use of it. */
static double busy_share(double cpu_efficiency, double threads_per_core)
{
    return fmin(cpu_efficiency * threads_per_core, 1);
}

static struct waiting waiting_of_run(const json_t *run, double threads_per_core, double most_hours)
{
    const json_t *mpi = json_object_get(run, "mpi");
    const json_t *efficiency = json_object_get(run, "efficiency");
    double hours = amount_at(run, "allocated_cpu_hours", most_hours);
    double ranks = amount_at(run, "ranks", MAX_RANKS);
    double rank_s = ranks * amount_at(run, "elapsed_s", MAX_SECONDS);
    if (!json_is_object(mpi) || rank_s < 1e-6)
        return (struct waiting){0};
    /* A rank that waits holds up one core, or its share of one. */
    double hours_per_rank_s = fmin(threads_per_core / SECONDS_PER_HOUR, hours / rank_s);
    double span_s = ranks * bounded_at(mpi, "span_s", rank_s / ranks);
    double waiting_s = span_s * (1 - bounded_at(efficiency, "parallel", 1));
    if (isnan(waiting_s)) {
        span_s = rank_s;
        waiting_s = amount_at(mpi, "time_s", rank_s);
    }
    struct waiting waiting = {waiting_s * hours_per_rank_s, 0};
    double cpu = bounded_at(efficiency, "cpu", 1);
    if (!isnan(cpu)) {
        double unspent = span_s * hours_per_rank_s - busy_share(cpu, threads_per_core) * hours;
        waiting.asleep_hours = CLAMP(unspent, 0, waiting.hours);
    }
    return waiting;
}

void profile_set_waste(struct profile *profile, const json_t *summary)
{
    const json_t *totals = json_object_get(summary, "totals");
    const json_t *runs = json_object_get(summary, "runs");
    double threads_per_core = fmax(bounded_at(totals, "threads_per_core", MAX_THREADS_PER_CORE), 1);
    double hours = amount_at(totals, "allocated_cpu_hours", profile->allocated_hours);
    struct waiting waiting = {0};
    for (size_t i = 0; i < json_array_size(runs); i++) {
        struct waiting of_run = waiting_of_run(json_array_get(runs, i), threads_per_core, hours);
        waiting.hours += of_run.hours;
        waiting.asleep_hours += of_run.asleep_hours;
    }
    if (isnan(profile->cpu_efficiency)) {
        profile->mpi_wait_hours = waiting.hours > 0 ? fmin(waiting.hours, hours) : NAN;
        return;
    }
    double idle_hours = hours * (1 - busy_share(profile->cpu_efficiency, threads_per_core));
    profile->measured_hours = hours;
    profile->mpi_wait_hours = fmin(waiting.hours, hours);
    profile->idle_hours =
        CLAMP(idle_hours - waiting.asleep_hours, 0, hours - profile->mpi_wait_hours);
}

double profile_wasted_hours(const struct profile *profile)
{
    return fmax(profile->idle_hours, 0) + profile->mpi_wait_hours;
}
