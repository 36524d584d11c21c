#include "collectors/snapshot/stall.h"

#include <poll.h>
#include <sys/param.h>

#include "collectors/counters/counters.h"
#include "collectors/waits/sleeps.h"
#include "formats/clock.h"

/* Many healthy programs stand still now and then. So each snapshot makes the next wait longer, the
 * more so the more ranks it has to read. */
#define FIRST_STALL_MS 2500
#define MORE_MS 2000
#define MORE_MS_FOR_RANK 250
#define LONGEST_STALL_MS 120000

/* A stall that has lasted so many times as long gets a new snapshot. */
#define AGEING 4

#define QUIET_PERMILLE 50
#define SAMPLER_WAIT_MS 1000

/* Its step is watched in its own right. */
static bool awaits_srun(const struct family *family)
{
    char name[16] = "";
    for (size_t i = 0; i < family->count && strcmp(name, "srun") != 0; i++) {
        if (is_alive(&family->members[i]))
            program_of(family->members[i].seen.pid, name);
    }
    return strcmp(name, "srun") == 0;
}

static void stop_sampler(struct stall *stall, int within_ms)
{
    if (stall->sampler > 0)
        sampler_stop(stall->sampler, stall->socket, within_ms);
    stall->sampler = 0;
}

static void begin_anew(struct stall *stall, const char *step_spool, struct watch *watch)
{
    char path[PATH_MAX];
    if (stall->snapshot_after_ns) {
        stop_sampler(stall, 1);
        snprintf(path, sizeof path, "%.*s/" SNAPSHOT_FILE, PATH_MAX - 16, step_spool);
        unlink(path);
    }
    stall->snapshot_after_ns = 0;
    stall->since_ns = clock_ns(CLOCK_MONOTONIC);
    watch->still_since_unix_ns = watch->unix_ns;
}

/* Ranks spin while they wait, so they stand still when none of them makes a call. Other processes
 * do when they use no CPU. */
void stall_poll(struct stall *stall, const char *step_spool, struct watch *watch,
                const struct followed_ranks *ranks, const struct family *family)
{
    /* The poll that finds ranks killed has the CPU time that they have used before. */
    bool has_ranks = ranks->living || stall->had_ranks;
    if (!stall->since_ns || ranks->calls != stall->calls ||
        (!has_ranks && watch->cpu_permille > QUIET_PERMILLE))
        begin_anew(stall, step_spool, watch);
    if (stall->sampler > 0 && poll(&(struct pollfd){stall->socket, POLLIN, 0}, 1, 0) > 0)
        stop_sampler(stall, 1);
    stall->calls = ranks->calls;
    stall->had_ranks = ranks->living;
    uint64_t still_ns = clock_ns(CLOCK_MONOTONIC) - stall->since_ns;
    uint64_t due_ms =
        FIRST_STALL_MS + stall->snapshots * (MORE_MS + (uint64_t)ranks->living * MORE_MS_FOR_RANK);
    if (still_ns <
        MAX(MIN(due_ms, LONGEST_STALL_MS) * NS_PER_MS, AGEING * stall->snapshot_after_ns))
        return;
    stall->snapshot_after_ns = still_ns;
    if (!ranks->living && (has_ranks || awaits_srun(family)))
        return;
    stop_sampler(stall, 1);
    stall->snapshots++;
    stall->sampler =
        sampler_start(step_spool, SNAPSHOT_FILE, &(struct sampler_order){.format = SAMPLES_FORMAT},
                      &stall->socket);
}

void stall_take_live_snapshot(struct stall *stall, const char *step_spool, bool is_wanted)
{
    stall->wants_live |= is_wanted;
    if (stall->live_sampler > 0 &&
        poll(&(struct pollfd){stall->live_socket, POLLIN, 0}, 1, 0) > 0) {
        sampler_stop(stall->live_sampler, stall->live_socket, 1);
        stall->live_sampler = 0;
    }
    if (!stall->wants_live || stall->live_sampler > 0)
        return;
    stall->wants_live = false;
    stall->live_sampler =
        sampler_start(step_spool, LIVE_SNAPSHOT_FILE,
                      &(struct sampler_order){.format = SAMPLES_FORMAT}, &stall->live_socket);
}

void stall_end(struct stall *stall)
{
    if (stall->live_sampler > 0)
        sampler_stop(stall->live_sampler, stall->live_socket, 0);
    stop_sampler(stall, SAMPLER_WAIT_MS);
}
