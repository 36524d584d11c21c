#include "collectors/counters/sample_events.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/watcher/cgroup.h"
#include "collectors/watcher/proc.h"
#include "formats/clock.h"

/* Primes, so as not to keep step with a program's loop or the kernel's tick. The cycles are fixed:
 * given a frequency, the kernel would begin each thread with a burst of samples. */
#define SAMPLES_PER_SECOND 199
#define CYCLES_PER_SAMPLE 15000017

static bool mark_listed(const char *list, bool is_used[MAX_RINGS])
{
    bool has_any = isdigit((unsigned char)*list);
    for (char *end = NULL; isdigit((unsigned char)*list); list = end + (*end == ',')) {
        unsigned long cpu = strtoul(list, &end, 10);
        for (unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : cpu;
             cpu <= last && cpu < MAX_RINGS; cpu++)
            is_used[cpu] = true;
    }
    return has_any;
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

/* Never one of the standard streams, which `jobprof run` may lack and the sampler replaces. */
static int open_event(struct perf_event_attr attributes, pid_t task, int cpu)
{
    attributes.size = sizeof attributes;
    attributes.disabled = 1;
    attributes.exclude_hv = attributes.exclude_kernel;
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    int event = (int)syscall(SYS_perf_event_open, &attributes, task, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0 || event > STDERR_FILENO)
        return event;
    int moved = fcntl(event, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(event);
    return moved;
}

/* A task's own event would do, but hangs up when that task ends, and could be used to change it. */
int sample_events_open_rings(struct sample_events *events, const pid_t *tasks, size_t task_count)
{
    const struct perf_event_attr idle = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1};
    bool is_used[MAX_RINGS] = {0};
    for (size_t i = 0; i < task_count; i++)
        mark_cpus_of(tasks[i], is_used);
    struct sampler_order *rings = &events->rings;
    rings->format = SAMPLES_FORMAT;
    for (int cpu = 0; cpu < MAX_RINGS; cpu++) {
        if (!is_used[cpu])
            continue;
        if ((rings->descriptors[rings->ring_count] = open_event(idle, 0, cpu)) < 0)
            return errno;
        events->cpus[rings->ring_count++] = cpu;
    }
    return rings->ring_count ? 0 : ENODEV;
}

/* Of a sample in the kernel, only that fact is seen: it has no address or register from there. */
static struct perf_event_attr attributes_of(const struct part_sampling *sampling)
{
    bool has_cycles = sampling->event == SAMPLE_CYCLES;
    return (struct perf_event_attr){
        .type = has_cycles ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
        .config = has_cycles ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = has_cycles ? CYCLES_PER_SAMPLE : NS_PER_SECOND / SAMPLES_PER_SECOND,
        .sample_type = SAMPLE_FIELDS,
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
        .sample_regs_user = SAMPLE_REGISTERS,
        .sample_stack_user = (uint32_t)sampling->stack_bytes,
        .exclude_kernel = !(sampling->flags & SAMPLING_HAS_KERNEL),
        .inherit = 1,
        .enable_on_exec = 1,
        .sample_id_all = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
    };
}

static void detach(struct sample_events *events)
{
    while (events->count)
        close(events->descriptors[--events->count]);
}

static int attach_all(struct sample_events *events, const pid_t *tasks, size_t task_count,
                      struct perf_event_attr attributes)
{
    for (size_t task = 0; task < task_count; task++) {
        for (size_t i = 0; i < events->rings.ring_count; i++) {
            int descriptor = open_event(attributes, tasks[task], events->cpus[i]);
            if (descriptor < 0)
                return errno;
            events->descriptors[events->count++] = descriptor;
            if (ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, events->rings.descriptors[i]) != 0)
                return errno;
        }
    }
    return 0;
}

int sample_events_attach(struct sample_events *events, const pid_t *tasks, size_t task_count,
                         struct part_sampling *sampling)
{
    events->descriptors = calloc(task_count * events->rings.ring_count, sizeof(int));
    if (!events->descriptors)
        return ENOMEM;
    for (int error; (error = attach_all(events, tasks, task_count, attributes_of(sampling)));) {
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

uint64_t sample_events_cycles_ns(const struct sample_events *events)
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

void sample_events_close(struct sample_events *events)
{
    detach(events);
    free(events->descriptors);
    events->descriptors = NULL;
    while (events->rings.ring_count)
        close(events->rings.descriptors[--events->rings.ring_count]);
}
