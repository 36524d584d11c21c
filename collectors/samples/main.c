/* jobprof-sampler STEP_SPOOL [FILE]: see formats/samples.h. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "collectors/samples/faults.h"
#include "collectors/samples/light.h"
#include "collectors/samples/threads.h"
#include "collectors/symbols/images.h"
#include "common/root/events.h"
#include "common/untraced.h"
#include "formats/clock.h"

/* A program that is removed or leaves its container sooner than this may keep no names. */
#define SLEEPERS_PAUSE_MS 150

/* For scripts: the wait until the signals have begun, and the least one while they are too many. */
#define SHORT_WAIT_MS 2
#define FIRST_WAIT_MS 15

/* The file is written in case we are killed: at first often, and for 0.1% of the time at most. */
#define FIRST_PAUSE_NS (500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (30000 * NS_PER_MS)
#define TIME_PER_WRITING_TIME 1000

static bool receive(void *bytes, size_t size)
{
    return recv(STDIN_FILENO, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

/* Returns what that has cost. */
static uint64_t publish(const struct profile *profile, const char *step_spool)
{
    uint64_t before_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    profile_publish(profile, step_spool);
    return clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before_ns;
}

static bool wait_for_samples(const struct sampler *sampler, struct rings *rings, int most_ms,
                             const char *step_spool)
{
    if (sampler_reads_scripts(sampler) && !rings_were_signalled()) {
        char path[PATH_MAX];
        mknod(below(path, step_spool, PROMPT_SAMPLES_FILE), S_IFREG | S_IRUSR | S_IWUSR, 0);
        most_ms = MIN(most_ms, SHORT_WAIT_MS);
    } else if (rings_were_signalled() && sampler_is_overworked(sampler)) {
        poll(NULL, 0, SHORT_WAIT_MS);
    }
    return rings_wait(rings, STDIN_FILENO, most_ms);
}

static void sample_until_told(struct profile *profile, struct rings *rings, const char *step_spool)
{
    struct sampler *sampler = sampler_create(profile);
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t drained_ns = start_ns;
    static struct sleepers sleepers;
    sleepers_begin(&sleepers, step_spool, SLEEPERS_PAUSE_MS);
    uint64_t pause_ns = FIRST_PAUSE_NS;
    uint64_t due_ns = drained_ns + pause_ns;
    for (bool is_over = false; !is_over;) {
        /* The first samples are looked at soon, in case they are a script's. */
        int early_ms =
            (int)MIN((drained_ns - start_ns) / NS_PER_MS / 2 + FIRST_WAIT_MS, SLEEPERS_PAUSE_MS);
        is_over = wait_for_samples(sampler, rings, MIN(sleepers_wait_ms(&sleepers), early_ms),
                                   step_spool);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        sampler_drain(sampler, rings, now_ns - drained_ns);
        drained_ns = now_ns;
        if (!sleepers_wait_ms(&sleepers))
            sleepers_draw(&sleepers, sampler, (double)SAMPLES_PER_SECOND / NS_PER_SECOND);
        if (now_ns < due_ns || is_over)
            continue;
        uint64_t cost_ns = publish(profile, step_spool);
        pause_ns = MIN(2 * pause_ns, LONGEST_PAUSE_NS);
        due_ns = now_ns + MAX(pause_ns, cost_ns * TIME_PER_WRITING_TIME);
    }
}

static int work_unanswered(struct profile *profile, const struct sampler_order *order,
                           const char *step_spool)
{
    struct rings *rings = order->ring_count ? rings_map(order) : NULL;
    if (rings)
        follow_faults(profile, rings, step_spool, STDIN_FILENO);
    else if (order->ring_count)
        return EXIT_FAILURE;
    else if (g_str_equal(profile->file, SAMPLES_FILE))
        sample_lightly(profile, step_spool, STDIN_FILENO);
    else
        take_snapshot(profile, step_spool);
    publish(profile, step_spool);
    shutdown(STDIN_FILENO, SHUT_WR);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static struct sampler_order order;
    static struct profile profile;
    untraced_begin();
    /* A core file would have the rings in it, and so the tasks' stacks. */
    prctl(PR_SET_DUMPABLE, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGXFSZ, SIG_IGN);
    rings_heed_signals();
    if (argc < 2 || argc > 3 || !receive(&order, sizeof order) || order.format != SAMPLES_FORMAT ||
        order.ring_count > MAX_RINGS) {
        fputs("jobprof-sampler is run by jobprof, not by hand\n", stderr);
        return EXIT_FAILURE;
    }
    /* Under `jobprof run` these are the command's. */
    if (!freopen("/dev/null", "w", stdout) || !freopen("/dev/null", "w", stderr))
        return EXIT_FAILURE;
    images_set_spool(argv[1]);
    profile.file = argc == 3 ? argv[2] : SAMPLES_FILE;
    if (argc == 3)
        return work_unanswered(&profile, &order, argv[1]);
    struct rings *rings = rings_map(&order);
    uint64_t ring_bytes = rings ? rings_bytes_each(rings) : 0;
    send(STDIN_FILENO, &ring_bytes, sizeof ring_bytes, MSG_NOSIGNAL);
    if (!rings || !receive(&profile.sampling, sizeof profile.sampling))
        return EXIT_FAILURE;
    profile.sampling.flags |= SAMPLING_ENDED_EARLY;
    sample_until_told(&profile, rings, argv[1]);
    struct part_sampling last;
    if (receive(&last, sizeof last)) {
        last.lost = profile.sampling.lost;
        last.flags |= profile.sampling.flags & ~(uint32_t)SAMPLING_ENDED_EARLY;
        profile.sampling = last;
    }
    publish(&profile, argv[1]);
    shutdown(STDIN_FILENO, SHUT_WR);
    return EXIT_SUCCESS;
}
