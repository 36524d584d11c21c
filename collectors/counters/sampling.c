#include "collectors/counters/counters.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collectors/watcher/cgroup.h"
#include "common/install.h"
#include "common/untraced.h"
#include "formats/clock.h"

#define LAST_WAIT_MS 10000
#define LAST_LIGHT_WAIT_MS 1000

/* A ring holds at least this many samples, if its stacks are not to be shorter than perf's. */
#define SAMPLES_IN_RING 32
#define LEAST_STACK_BYTES 8192

/* A ring for each CPU, and the events that fill them. */
struct sample_events {
    struct sampler_order rings;
    int cpus[MAX_RINGS];
    int *descriptors;
    size_t count;
};

struct sampling {
    struct part_sampling facts;
    struct sample_events events;
    pid_t sampler;
    int socket;
    bool is_prompt;
};

static bool mark_listed(const char *list, bool is_used[MAX_RINGS])
{
    unsigned cpus[MAX_RINGS];
    size_t count = number_list_parse(list, cpus, MAX_RINGS);
    for (size_t i = 0; i < count && cpus[i] < MAX_RINGS; i++)
        is_used[cpus[i]] = true;
    return count > 0;
}

/* A task may leave its binding, but not its cpuset. One that is not the step's may yet change. */
static void mark_cpus_of(pid_t task, bool is_used[MAX_RINGS])
{
    char cpuset[CGROUP_PATH_SIZE];
    char list[4096] = "";
    kernel_file_read(cpuset, sizeof cpuset, "/proc/%d/cpuset", task ? task : getpid());
    cpuset[strcspn(cpuset, "\n")] = '\0';
    if (cpuset[0] && (!task || strstr(cpuset, "/step_")) &&
        !kernel_file_read(list, sizeof list, CGROUP_MOUNTS "%s/cpuset.cpus.effective", cpuset))
        kernel_file_read(list, sizeof list, CGROUP_MOUNTS "/cpuset%s/cpuset.effective_cpus",
                         cpuset);
    if (mark_listed(list, is_used))
        return;
    kernel_file_read(list, sizeof list, "/sys/devices/system/cpu/online");
    mark_listed(list, is_used);
}

/* For each CPU that the tasks could come to run on. A task's own event could own the ring, but
 * hangs up when that task ends, and could be used to change it. Returns 0 or an errno. */
static int sample_events_open_rings(struct sample_events *events, const pid_t *tasks,
                                    size_t task_count)
{
    bool is_used[MAX_RINGS] = {0};
    for (size_t i = 0; i < task_count; i++)
        mark_cpus_of(tasks[i], is_used);
    struct sampler_order *rings = &events->rings;
    rings->format = SAMPLES_FORMAT;
    for (int cpu = 0; cpu < MAX_RINGS; cpu++) {
        if (!is_used[cpu])
            continue;
        struct event_order order = {.kind = ORDER_RING, .cpu = cpu};
        if ((rings->descriptors[rings->ring_count] = events_open(&order, NULL)) < 0)
            return errno;
        events->cpus[rings->ring_count++] = cpu;
    }
    return rings->ring_count ? 0 : ENODEV;
}

static void detach(struct sample_events *events)
{
    while (events->count)
        close(events->descriptors[--events->count]);
}

static int attach_all(struct sample_events *events, const pid_t *tasks, size_t task_count,
                      const struct part_sampling *sampling)
{
    struct event_order order = {.kind = sampling->event == SAMPLE_CYCLES ? ORDER_SAMPLES_BY_CYCLES
                                                                         : ORDER_SAMPLES_BY_CLOCK,
                                .stack_bytes = (uint32_t)sampling->stack_bytes,
                                .takes_kernel = sampling->flags & SAMPLING_HAS_KERNEL};
    for (size_t task = 0; task < task_count; task++) {
        for (size_t i = 0; i < events->rings.ring_count; i++) {
            order.task = tasks[task];
            order.cpu = events->cpus[i];
            int descriptor = events_open(&order, NULL);
            if (descriptor < 0)
                return errno;
            events->descriptors[events->count++] = descriptor;
            if (ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, events->rings.descriptors[i]) != 0)
                return errno;
        }
    }
    return 0;
}

/* Once the rings are mapped. It samples as `sampling` says, or else the next best way, and then
 * changes that to say so. Returns 0 or an errno. */
static int sample_events_attach(struct sample_events *events, const pid_t *tasks, size_t task_count,
                                struct part_sampling *sampling)
{
    events->descriptors = calloc(MAX(task_count * events->rings.ring_count, 1), sizeof(int));
    if (!events->descriptors)
        return ENOMEM;
    for (int error; (error = attach_all(events, tasks, task_count, sampling));) {
        detach(events);
        if (error == EACCES && (sampling->flags & SAMPLING_HAS_KERNEL))
            sampling->flags &= ~(uint32_t)SAMPLING_HAS_KERNEL;
        else if (sampling->event == SAMPLE_CYCLES)
            sampling->event = SAMPLE_CPU_CLOCK;
        else
            return error;
    }
    if (sampling->event == SAMPLE_CPU_CLOCK)
        sampling->ns_per_sample = NS_PER_SECOND / SAMPLES_PER_SECOND;
    return 0;
}

/* How long a sample's cycles have taken on average, or 0 if there were none. */
static uint64_t sample_events_cycles_ns(const struct sample_events *events)
{
    double cycles = 0;
    double running_ns = 0;
    for (size_t i = 0; i < events->count; i++) {
        uint64_t reading[2];
        if (read(events->descriptors[i], reading, sizeof reading) != sizeof reading)
            continue;
        cycles += (double)reading[0];
        running_ns += (double)reading[1];
    }
    return cycles > 0 ? (uint64_t)(CYCLES_PER_SAMPLE * running_ns / cycles) : 0;
}

static void sample_events_close(struct sample_events *events)
{
    detach(events);
    free(events->descriptors);
    events->descriptors = NULL;
    while (events->rings.ring_count)
        close(events->rings.descriptors[--events->rings.ring_count]);
}

/* Returns -1. */
static int give_reason(struct sampling *sampling, const char *why, const char *remedy)
{
    snprintf(sampling->facts.why, REASON_SIZE, "%s", why);
    snprintf(sampling->facts.remedy, REASON_SIZE, "%s", remedy);
    return -1;
}

static int explain(struct sampling *sampling, int error)
{
    char why[REASON_SIZE];
    if (!error)
        return 0;
    if (error != EACCES && error != EPERM) {
        snprintf(why, sizeof why, "perf_event_open has failed: %s", strerror(error));
        return give_reason(sampling, why,
                           error == EMFILE ? "Raise `ulimit -n`: each task takes one for each CPU."
                                           : "Ask the admins to run `jobprof check`.");
    }
    int paranoid = paranoid_level("");
    bool is_confined = is_in_user_namespace();
    snprintf(why, sizeof why, "the kernel refuses to sample%s; kernel.perf_event_paranoid is %d",
             is_confined ? " in a user namespace" : "", paranoid);
    if (paranoid <= 2)
        return give_reason(sampling, why,
                           "That level allows it, so a container or a security policy forbids "
                           "perf_event_open. Run it outside that.");
    return give_reason(sampling, why,
                       is_confined ? "Ask the admins for `sysctl kernel.perf_event_paranoid=2`."
                                   : "Run it as a Slurm job, or ask the admins for `sysctl "
                                     "kernel.perf_event_paranoid=2`.");
}

/* In a session of its own it gets no signal from the terminal. */
static _Noreturn void run_sampler(const struct sampler_order *rings, char *const *arguments,
                                  int socket)
{
    struct rlimit locked = {2 * ALL_RINGS_BYTES, 2 * ALL_RINGS_BYTES};
    if (setrlimit(RLIMIT_MEMLOCK, &locked) != 0 && getrlimit(RLIMIT_MEMLOCK, &locked) == 0)
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){locked.rlim_max, locked.rlim_max});
    for (size_t i = 0; i < rings->ring_count; i++)
        fcntl(rings->descriptors[i], F_SETFD, 0);
    if (setsid() > 0 && dup2(socket, STDIN_FILENO) == STDIN_FILENO)
        untraced_exec(arguments, NULL);
    _exit(EXIT_FAILURE);
}

static bool tell(const struct sampling *sampling, const void *bytes, size_t size)
{
    return send(sampling->socket, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)size;
}

static bool has_answered(const struct sampling *sampling, uint64_t timeout_ms)
{
    return poll(&(struct pollfd){sampling->socket, POLLIN, 0}, 1, (int)timeout_ms) > 0;
}

pid_t sampler_start(const char *step_spool, const char *file, const struct sampler_order *rings,
                    int *socket)
{
    char path[PATH_MAX];
    int ends[2];
    install_locate_helper(PKGLIBEXECDIR "/jobprof-sampler", path);
    if (access(path, X_OK) != 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    *socket = ends[0];
    pid_t sampler = fork();
    if (sampler == 0)
        run_sampler(rings, (char *[]){path, (char *)step_spool, (char *)file, NULL}, ends[1]);
    close(ends[1]);
    send(*socket, rings, sizeof *rings, MSG_DONTWAIT | MSG_NOSIGNAL);
    return sampler;
}

void sampler_stop(pid_t sampler, int socket, int within_ms)
{
    if (within_ms)
        shutdown(socket, SHUT_WR);
    bool has_ended = within_ms && poll(&(struct pollfd){socket, POLLIN, 0}, 1, within_ms) > 0;
    if (sampler > 0) {
        kill(sampler, SIGKILL);
        waitpid(sampler, NULL, has_ended ? 0 : WNOHANG);
    }
    close(socket);
}

static int fork_sampler(struct sampling *sampling, const char *step_spool, const char *file)
{
    sampling->sampler = sampler_start(step_spool, file, &sampling->events.rings, &sampling->socket);
    if (sampling->sampler > 0)
        return 0;
    return errno != ENOENT
               ? explain(sampling, errno)
               : give_reason(sampling, "this install has no jobprof-sampler",
                             "Ask the admins to build jobprof with libdw and libiberty.");
}

/* All that is taken from the sampler is one number, which only chooses between sizes of stack. */
static int start_sampler(struct sampling *sampling, const struct sampling_order *order)
{
    if (fork_sampler(sampling, order->step_spool, NULL) < 0)
        return -1;
    uint64_t ring_bytes = 0;
    uint64_t left_ns = order->until_ns - MIN(order->until_ns, clock_ns(CLOCK_MONOTONIC));
    if (!has_answered(sampling, left_ns / NS_PER_MS / 2) ||
        recv(sampling->socket, &ring_bytes, sizeof ring_bytes, MSG_DONTWAIT) != sizeof ring_bytes)
        return give_reason(sampling, "jobprof-sampler has failed, or was too slow to start",
                           "Ask the admins to run `jobprof check`.");
    if (!ring_bytes)
        return give_reason(sampling, "the kernel allows too little locked memory for the samples",
                           "Raise `ulimit -l`, or ask the admins to raise "
                           "kernel.perf_event_mlock_kb.");
    uint64_t stack_bytes = ring_bytes / SAMPLES_IN_RING / LEAST_STACK_BYTES * LEAST_STACK_BYTES;
    sampling->facts.stack_bytes = MAX(MIN(stack_bytes, MOST_STACK_BYTES), LEAST_STACK_BYTES);
    return 0;
}

static int begin(struct sampling *sampling, const struct sampling_order *order)
{
    struct sample_events *events = &sampling->events;
    if (SAMPLE_REGISTERS == 0)
        return give_reason(sampling, "jobprof samples only on x86-64 and Arm64", "Use perf.");
    if (explain(sampling, sample_events_open_rings(events, order->tasks, order->task_count)) < 0 ||
        start_sampler(sampling, order) < 0 ||
        explain(sampling, sample_events_attach(events, order->tasks, order->task_count,
                                               &sampling->facts)) < 0)
        return -1;
    /* Until it has been told this, the sampler reads nothing: a pid may be another's by now. */
    if (clock_ns(CLOCK_MONOTONIC) >= order->until_ns)
        return give_reason(sampling, "sampling was not ready when the tasks had to start",
                           "Ask the admins whether the node or jobprof's install is slow.");
    tell(sampling, &sampling->facts, sizeof sampling->facts);
    return 0;
}

struct sampling *sampling_open(const struct sampling_order *order)
{
    struct sampling *sampling = calloc(1, sizeof *sampling);
    if (!sampling)
        return NULL;
    sampling->socket = -1;
    sampling->facts.event = order->may_use_pmu ? SAMPLE_CYCLES : SAMPLE_CPU_CLOCK;
    sampling->facts.flags = SAMPLING_HAS_KERNEL;
    if (begin(sampling, order) < 0) {
        sample_events_close(&sampling->events);
        shutdown(sampling->socket, SHUT_WR);
    }
    return sampling;
}

struct sampling *sampling_open_light(const char *step_spool)
{
    struct sampling *sampling = calloc(1, sizeof *sampling);
    if (!sampling)
        return NULL;
    sampling->socket = -1;
    sampling->facts.flags = SAMPLING_IS_LIGHT;
    sampling->events.rings.format = SAMPLES_FORMAT;
    fork_sampler(sampling, step_spool, SAMPLES_FILE);
    return sampling;
}

void sampling_poll(struct sampling *sampling, const char *step_spool)
{
    char path[PATH_MAX];
    if (!sampling || sampling->is_prompt ||
        access(below(path, step_spool, PROMPT_SAMPLES_FILE), F_OK) != 0)
        return;
    sampling->is_prompt = true;
    for (size_t i = 0; i < sampling->events.count; i++)
        event_signal(sampling->events.descriptors[i], sampling->sampler);
}

const struct part_sampling *sampling_facts(const struct sampling *sampling)
{
    return &sampling->facts;
}

void sampling_end(struct sampling *sampling, const char *step_spool)
{
    if (!sampling->facts.why[0]) {
        if (sampling->facts.event == SAMPLE_CYCLES)
            sampling->facts.ns_per_sample = sample_events_cycles_ns(&sampling->events);
        if (tell(sampling, &sampling->facts, sizeof sampling->facts))
            has_answered(sampling, sampling->facts.flags & SAMPLING_IS_LIGHT ? LAST_LIGHT_WAIT_MS
                                                                             : LAST_WAIT_MS);
        give_reason(sampling, "jobprof-sampler was killed, or could not write to the spool",
                    "Leave it running, or ask the admins to check the space in spool_dir.");
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/" SAMPLES_FILE, PATH_MAX - 16, step_spool);
    FILE *file = fopen(path, "wxe");
    if (!file)
        return;
    struct samples_head head = {.format = SAMPLES_FORMAT, .sampling = sampling->facts};
    fwrite(&head, sizeof head, 1, file);
    fclose(file);
}

void sampling_close(struct sampling *sampling)
{
    if (sampling->socket >= 0)
        sampler_stop(sampling->sampler, sampling->socket, 0);
    sample_events_close(&sampling->events);
    free(sampling);
}
