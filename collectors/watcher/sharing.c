#include "collectors/watcher/sharing.h"

#include <stdlib.h>
#include <sys/param.h>

#include "collectors/watcher/forks.h"
#include "collectors/watcher/page_samples.h"
#include "formats/clock.h"
#include "formats/resource_gaps.h"

/* A smaller doubt than this part of the memory, or than these bytes, is not worth a sample. */
#define NOTABLE_PART 32
#define NOTABLE_BYTES (UINT64_C(2) << 20)

/* A greater one than both together leaves the peak unknown. */
#define TOLERATED_PART 10
#define TOLERATED_BYTES (UINT64_C(16) << 20)

/* node_bytes is all of the node's shared memory. The members' footprints must be up to date. */
static void shared_memory_follow(struct shared_memory *shared, const struct family *family,
                                 uint64_t node_bytes)
{
    struct shared_signs now = {.node_bytes = shared->only_huge ? 0 : node_bytes,
                               .made_bytes = memory_files_made_bytes(family)};
    for (size_t i = 0; i < family->count; i++) {
        const struct member *member = &family->members[i];
        if (!is_alive(member))
            continue;
        uint64_t bytes = member_shared_bytes(member, shared->only_huge);
        now.node_bytes += member->footprint.huge_bytes;
        now.mapped_bytes += bytes;
        now.largest_bytes = MAX(now.largest_bytes, bytes);
    }
    shared->now = now;
}

static uint64_t least_bytes(const struct shared_memory *shared)
{
    uint64_t freed = excess(shared->then.node_bytes, shared->now.node_bytes);
    uint64_t unmapped = excess(shared->then.mapped_bytes, shared->now.mapped_bytes);
    return MAX(excess(shared->scanned.least, MAX(freed, unmapped)), shared->now.largest_bytes);
}

/* Without the files whose owner is in doubt. */
static struct bounds shared_memory_bytes(const struct shared_memory *shared)
{
    const struct shared_signs *now = &shared->now;
    const struct shared_signs *then = &shared->then;
    uint64_t made =
        excess(now->mapped_bytes, then->mapped_bytes) + excess(now->made_bytes, then->made_bytes);
    uint64_t most = shared->scanned.least + MIN(excess(now->node_bytes, then->node_bytes), made);
    uint64_t least = least_bytes(shared);
    return (struct bounds){least, MAX(least, most)};
}

/* By how much a scan might change that. */
static uint64_t shared_memory_unknown_bytes(const struct shared_memory *shared)
{
    uint64_t grown = excess(shared->now.node_bytes, shared->then.node_bytes);
    return excess(shared->scanned.least + grown, least_bytes(shared));
}

static void shared_memory_scan(struct shared_memory *shared, const struct family *family)
{
    static struct memory_mounts mounts;
    struct shared_pages pages;
    memory_mounts_read(&mounts, family);
    if (page_samples_shared(family, &mounts, shared->only_huge, &pages)) {
        uint64_t bytes = pages.count * pages.bytes_per_page;
        shared->scanned = shared->only_huge ? (struct bounds){bytes, bytes}
                                            : memory_files_search(&shared->files, family, &mounts,
                                                                  &pages, shared->now.node_bytes);
        shared->then = shared->now;
    }
    free(pages.each);
}

struct node_memory {
    uint64_t shared_bytes;
    bool has_huge_pages;
};

static struct node_memory read_node_memory(void)
{
    char text[4096];
    kernel_file_read(text, sizeof text, "/proc/meminfo");
    return (struct node_memory){kernel_bytes(text, "Shmem:"), kernel_bytes(text, "Hugetlb:") > 0};
}

void sharing_begin(struct sharing *sharing, struct throttle throttle)
{
    *sharing = (struct sharing){.shared.then.node_bytes = read_node_memory().shared_bytes,
                                .throttle = throttle,
                                .start_unix_ns = clock_ns(CLOCK_REALTIME)};
}

static void read_footprints(struct family *family)
{
    for (struct member *member = family->members; member < family_end(family); member++) {
        if (is_alive(member))
            member->footprint = proc_read_footprint(member->seen.pid);
    }
}

static struct family_memory add_up(const struct sharing *sharing, const struct family *family)
{
    const struct shared_memory *shared = &sharing->shared;
    struct bounds private = shared->only_huge ? (struct bounds){0} : forks_bytes(family);
    struct bounds in_files = shared_memory_bytes(shared);
    struct family_memory memory = {
        .bytes = {private.least + in_files.least, private.most + in_files.most},
        .resident_bytes = MAX(shared->now.mapped_bytes,
                              excess(shared->now.node_bytes, shared->files.start_node_bytes)),
        .doubtful_bytes = shared->scanned.most - shared->scanned.least};
    for (size_t i = 0; !shared->only_huge && i < family->count; i++)
        memory.resident_bytes +=
            is_alive(&family->members[i]) ? family->members[i].footprint.anonymous_bytes : 0;
    memory.is_sampled = forks_sampled_bytes(family) > memory.bytes.least / NOTABLE_PART;
    return memory;
}

/* Puts the CPU time since the last call down to the allowance. Returns whether more may be spent.
 */
static bool pay(struct sharing *sharing, uint64_t *since_cpu_ns, uint64_t now_ns)
{
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    throttle_spend(&sharing->throttle, now_ns, cpu_ns - *since_cpu_ns);
    sharing->spent_ns += cpu_ns - *since_cpu_ns;
    *since_cpu_ns = cpu_ns;
    return throttle_wait_ns(&sharing->throttle, now_ns) == 0;
}

bool sharing_has_plenty(const struct sharing *sharing, uint64_t now_ns)
{
    struct throttle half = sharing->throttle;
    half.allowance_ns /= 2;
    return throttle_wait_ns(&half, now_ns) == 0;
}

/* A process that has ended or executed a program meanwhile has left its pages to those that were
 * sampled after it, and must not count with them too. */
static void read_forks_again(struct family *family)
{
    for (struct member *member = family->members; member < family_end(family); member++) {
        if (is_alive(member) && !member->fork.was_alone)
            member->footprint = proc_read_footprint(member->seen.pid);
    }
    forks_follow(family);
}

static void narrow_bounds(struct sharing *sharing, struct family *family, bool is_shared_at_rest,
                          uint64_t now_ns)
{
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t notable = MAX(add_up(sharing, family).bytes.least / NOTABLE_PART, NOTABLE_BYTES);
    bool may_spend = throttle_wait_ns(&sharing->throttle, now_ns) == 0;
    if (shared_memory_unknown_bytes(&sharing->shared) > notable &&
        (is_shared_at_rest ? may_spend : sharing_has_plenty(sharing, now_ns))) {
        shared_memory_scan(&sharing->shared, family);
        may_spend = pay(sharing, &cpu_ns, now_ns);
    }
    if (sharing->shared.only_huge || !may_spend)
        return;
    bool has_sampled = false;
    while (may_spend && forks_unknown_bytes(family) > notable &&
           forks_sample_next(family, sharing_has_plenty(sharing, now_ns))) {
        has_sampled = true;
        may_spend = pay(sharing, &cpu_ns, now_ns);
    }
    if (has_sampled)
        read_forks_again(family);
    struct bounds bytes = forks_bytes(family);
    bool needs_walk = may_spend && bytes.most - bytes.least > notable;
    if (needs_walk)
        forks_settle_copies(family);
    if (has_sampled || needs_walk)
        pay(sharing, &cpu_ns, now_ns);
}

struct family_memory sharing_poll(struct sharing *sharing, struct family *family, bool only_huge,
                                  uint64_t now_ns)
{
    struct shared_memory *shared = &sharing->shared;
    struct node_memory node = read_node_memory();
    if (!sharing->has_polled && only_huge)
        shared->then.node_bytes = 0;
    else if (!sharing->has_polled)
        memory_files_begin(&shared->files, family, sharing->start_unix_ns, shared->then.node_bytes);
    sharing->has_polled = true;
    shared->only_huge = only_huge;
    if (only_huge && !node.has_huge_pages)
        return (struct family_memory){0};
    read_footprints(family);
    if (!only_huge)
        forks_follow(family);
    uint64_t before = shared->now.node_bytes;
    shared_memory_follow(shared, family, node.shared_bytes);
    narrow_bounds(sharing, family, shared->now.node_bytes < before + NOTABLE_BYTES, now_ns);
    return add_up(sharing, family);
}

void sharing_release(struct sharing *sharing)
{
    memory_files_release(&sharing->shared.files);
}

void memory_peak_add(struct memory_peak *peak, struct family_memory reading)
{
    if (reading.bytes.least > peak->known.bytes.least)
        peak->known = reading;
    if (reading.bytes.most > peak->open.bytes.most ||
        reading.resident_bytes + reading.resident_bytes / NOTABLE_PART >= peak->open.resident_bytes)
        peak->open = reading;
    peak->with_doubtful_bytes =
        MAX(peak->with_doubtful_bytes, reading.bytes.least + reading.doubtful_bytes);
}

uint32_t memory_peak_flags(const struct memory_peak *peak, uint64_t bytes)
{
    uint64_t tolerated = bytes + bytes / TOLERATED_PART + TOLERATED_BYTES;
    return (peak->known.is_sampled ? MEMORY_ESTIMATED : 0) |
           (peak->open.bytes.most > tolerated ? NO_MEMORY_OF_SHARERS : 0) |
           (peak->with_doubtful_bytes > tolerated ? NO_MEMORY_OF_FILES : 0);
}
