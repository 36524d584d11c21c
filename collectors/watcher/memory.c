#include "collectors/watcher/memory.h"

#include <sys/param.h>

#include "collectors/readings/sysfs.h"
#include "formats/clock.h"

/* Of the whole node. The kernel does not count them for each process. */
static uint64_t read_huge_faults(void)
{
    char text[16384];
    /* The kernel gives this file out a page at a time, so one read would not do. */
    kernel_file_read_all(text, sizeof text, "/proc/vmstat");
    uint64_t faults = kernel_number(text, "thp_fault_alloc ");
    return faults == NOT_MEASURED ? 0 : faults;
}

void memory_begin(struct memory_watch *memory, const char *step_spool, struct throttle for_samples)
{
    *memory = (struct memory_watch){step_spool, .start_huge_faults = read_huge_faults()};
    sharing_begin(&memory->sharing, for_samples);
}

/* What the watchers of the job's other steps on this node saw last. */
static uint64_t other_steps_bytes(const char *step_spool)
{
    uint64_t bytes = 0;
    const char *own_name = strrchr(step_spool, '/');
    glob_t paths = sysfs_find(step_spool, "../*/" WATCH_FILE);
    for (size_t i = 0; own_name && i < paths.gl_pathc; i++) {
        struct {
            struct watch watch;
            char zeros[2];
        } other;
        const char *name = paths.gl_pathv[i] + strlen(step_spool) + strlen("/..");
        bool is_own =
            strncmp(name, own_name, strlen(own_name)) == 0 && name[strlen(own_name)] == '/';
        if (!is_own &&
            kernel_file_read((char *)&other, sizeof other, "%s", paths.gl_pathv[i]) >=
                sizeof other.watch &&
            other.watch.format == WATCH_FORMAT)
            bytes += other.watch.memory_bytes;
    }
    globfree(&paths);
    return bytes;
}

/* The kernel keeps each process's highest resident set, but with its mapped files. These figures
 * tell at the end how much of that can have been memory. */
static void bound_spikes(struct spike_bounds *bounds, const struct family *family,
                         const struct watch *watch)
{
    const struct member *largest = NULL;
    for (size_t i = 0; i < family->count; i++) {
        const struct member *member = &family->members[i];
        if (is_alive(member) &&
            (!largest || member->status.resident_bytes > largest->status.resident_bytes))
            largest = member;
    }
    if (!largest)
        return;
    uint64_t mapped = proc_read_footprint(largest->seen.pid).file_bytes;
    uint64_t faults = MAX(family_totals(family).faults, bounds->faults);
    bounds->mapped_file_bytes = MAX(bounds->mapped_file_bytes, mapped);
    bounds->most_bytes = MAX(bounds->most_bytes, spike_ceiling_bytes(bounds, faults));
    bounds->faults = faults;
    bounds->last_bytes = watch->memory_bytes;
}

/* Adds what the cgroup has, if there is one, to what the last poll has found in /proc. */
static void note(struct memory_watch *memory, struct family *family, const struct cgroup *cgroup,
                 struct cgroup_memory step, struct watch *watch)
{
    struct family_memory reading = memory->from_proc;
    uint64_t job_bytes = reading.bytes.least;
    if (step.held_bytes != NOT_MEASURED) {
        watch->source = cgroup->version;
        watch->spikes.cache_bytes = MAX(watch->spikes.cache_bytes, step.cache_bytes);
        reading.bytes.least += step.held_bytes;
        reading.bytes.most += step.held_bytes;
        reading.resident_bytes += step.held_bytes;
        job_bytes =
            add_measured(job_bytes, cgroup_read_memory(cgroup, cgroup->job_memory).held_bytes);
    } else if (memory->step_spool) {
        job_bytes += other_steps_bytes(memory->step_spool);
    }
    memory_peak_add(&memory->peak, reading);
    watch->memory_bytes = reading.bytes.least;
    watch->peak_memory_bytes = memory->peak.known.bytes.least;
    watch->flags = memory_peak_flags(&memory->peak, watch->peak_memory_bytes);
    if (job_bytes != NOT_MEASURED)
        watch->job_peak_memory_bytes = MAX(watch->job_peak_memory_bytes, job_bytes);
    for (struct member *member = family->members; member < family_end(family); member++) {
        if (is_alive(member))
            member->seen.peak_step_memory_bytes =
                MAX(member->seen.peak_step_memory_bytes, watch->memory_bytes);
    }
}

uint64_t memory_poll(struct memory_watch *memory, struct family *family,
                     const struct cgroup *cgroup, struct watch *watch)
{
    struct cgroup_memory step = cgroup_read_memory(cgroup, cgroup->memory);
    bool has_cgroup = step.held_bytes != NOT_MEASURED;
    /* Slurm has removed it. */
    if (!has_cgroup && watch->source != SOURCE_PROC)
        return 0;
    uint64_t spent_ns = memory->sharing.spent_ns;
    memory->from_proc =
        sharing_poll(&memory->sharing, family, has_cgroup, clock_ns(CLOCK_MONOTONIC));
    note(memory, family, cgroup, step, watch);
    bound_spikes(&watch->spikes, family, watch);
    return memory->sharing.spent_ns - spent_ns;
}

uint64_t memory_poll_cgroup(struct memory_watch *memory, struct family *family,
                            const struct cgroup *cgroup, struct watch *watch)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (watch->source == SOURCE_PROC || !sharing_has_plenty(&memory->sharing, now_ns))
        return 0;
    struct cgroup_memory step = cgroup_read_memory(cgroup, cgroup->memory);
    if (step.held_bytes != NOT_MEASURED)
        note(memory, family, cgroup, step, watch);
    uint64_t spent_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    throttle_spend(&memory->sharing.throttle, now_ns, spent_ns);
    return spent_ns;
}

void memory_end(struct memory_watch *memory, struct watch *watch)
{
    /* A huge page is what one page of a page table maps. */
    uint64_t page_bytes = (unsigned)getpagesize();
    watch->spikes.huge_fault_bytes = excess(read_huge_faults(), memory->start_huge_faults) *
                                     page_bytes * (page_bytes / sizeof(uint64_t));
    /* The watchers of the job's other steps add this figure to their own, and the step holds
     * nothing now. */
    watch->memory_bytes = 0;
    sharing_release(&memory->sharing);
}
