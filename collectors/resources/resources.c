/* The step's memory, threads, binding and libraries on this node, with its totals. */
#include <sys/stat.h>

#include "collectors/collect.h"
#include "collectors/readings/sysfs.h"
#include "collectors/watcher/cgroup.h"
#include "common/files.h"
#include "common/text.h"
#include "formats/record.h"
#include "formats/resource_gaps.h"

#define MAX_LIBRARIES 1000

/* A figure that differs from another by less than this part, and these bytes, says the same. */
#define SAME_PART 16
#define SAME_BYTES (UINT64_C(4) << 20)

static bool is_well_above(uint64_t bytes, uint64_t other)
{
    return bytes > other + other / SAME_PART + SAME_BYTES;
}

/* The largest process's high-water mark, if that is of memory, and 0 otherwise. It also takes in
 * what a task had of its parent before its exec, and mapped files. A fault brings in many pages of
 * a file at once, so too few faults give those away. */
static uint64_t process_spike_bytes(const struct request *request,
                                    const struct spike_bounds *bounds)
{
    uint64_t largest = request->tasks.largest_resident_bytes;
    if (largest == NOT_MEASURED || !is_well_above(largest, request->parent_resident_bytes))
        return 0;
    uint64_t spike = excess(largest, bounds->mapped_file_bytes);
    uint64_t most =
        MAX(bounds->most_bytes, spike_ceiling_bytes(bounds, request->tasks.page_faults)) +
        bounds->huge_fault_bytes;
    return spike / 2 > most ? 0 : MIN(spike, most);
}

/* The cgroup's high-water mark has all processes, but also a page cache. That was no larger than
 * what the polls found, or than what passed to and from storage. */
static uint64_t cgroup_spike_bytes(const struct part_resources *resources, uint64_t with_cache,
                                   const struct watch *watch)
{
    uint64_t storage =
        add_measured(resources->storage_bytes_read, resources->storage_bytes_written);
    if (with_cache == NOT_MEASURED || !watch->unix_ns)
        return 0;
    /* Where the kernel does not count those, what passed the calls stands in. */
    if (storage == NOT_MEASURED)
        storage = add_measured(resources->bytes_read, resources->bytes_written);
    uint64_t spike = excess(with_cache, MAX(watch->spikes.cache_bytes, storage));
    return is_well_above(spike, watch->peak_memory_bytes) || !watch->most_processes ? spike : 0;
}

/* The totals are there already. */
static void set_memory(struct part_resources *resources, const struct request *request,
                       const struct watch *watch)
{
    const struct cgroup_totals *cgroup = &request->cgroup;
    uint64_t with_cache = cgroup->peak_bytes;
    uint64_t spike = MAX(MIN(process_spike_bytes(request, &watch->spikes), with_cache),
                         cgroup_spike_bytes(resources, with_cache, watch));
    /* Under a limit the cache gives way before a process is killed. */
    if (cgroup->ran_out_of_memory) {
        resources->flags |= OUT_OF_MEMORY;
        spike = with_cache == NOT_MEASURED ? spike : with_cache;
    }
    resources->peak_memory_bytes = MAX(watch->peak_memory_bytes, spike);
    resources->flags |= (uint32_t)(watch->flags & (NO_MEMORY_OF_SHARERS | NO_MEMORY_OF_FILES));
    if (spike <= watch->peak_memory_bytes)
        resources->flags |= (uint32_t)(watch->flags & MEMORY_ESTIMATED);
    if (!resources->peak_memory_bytes)
        resources->flags |= NO_MEMORY_SO_SOON;
    if (resources->flags & (NO_MEMORY_OF_SHARERS | NO_MEMORY_OF_FILES | NO_MEMORY_SO_SOON))
        resources->peak_memory_bytes = NOT_MEASURED;
    resources->source = cgroup->memory_source ? cgroup->memory_source : watch->source;
    resources->job_peak_memory_bytes = watch->job_peak_memory_bytes;
    resources->memory_limit_bytes = request->tasks.memory_limit_bytes;
    resources->job_memory_limit_bytes = request->tasks.job_memory_limit_bytes;
}

struct part_resources step_resources(const struct collection *collection)
{
    struct part_resources resources = step_totals(collection);
    set_memory(&resources, collection->request, &collection->watch->watch);
    return resources;
}

static void set_binding(struct part_resources *resources, const struct binding *binding)
{
    g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(int));
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET((size_t)cpu, &binding->cpus))
            g_array_append_val(cpus, cpu);
    }
    g_autofree char *ranges = text_ranges(cpus);
    SET_TEXT(resources->bound_cpus, ranges);
    resources->bound_cpu_count = cpus->len;
    resources->narrowest_binding = binding->narrowest;
    resources->widest_binding = binding->widest;
}

static uint32_t count_sockets(cpu_set_t cpus)
{
    uint32_t sockets = 0;
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &cpus))
            continue;
        char list[4096];
        unsigned same[CPU_SETSIZE];
        g_autofree char *folder = g_strdup_printf("/sys/devices/system/cpu/cpu%u/topology", cpu);
        if (!sysfs_line(list, sizeof list, folder, "core_siblings_list"))
            return 0;
        sockets++;
        for (size_t i = number_list_parse(list, same, CPU_SETSIZE); i-- > 0;)
            CPU_CLR(same[i], &cpus);
    }
    return sockets;
}

void collect_cgroup(struct request *request)
{
    struct watch_order order = {.job_id = request->tasks.job_id};
    struct cgroup cgroup;
    SET_TEXT(order.step, request->step.step);
    cgroup_find(&cgroup, CGROUP_MOUNTS, request->tasks.cgroups, &order);
    bool has_memory = cgroup_read_memory(&cgroup, cgroup.memory).held_bytes != NOT_MEASURED;
    request->cgroup = (struct cgroup_totals){cgroup_cpu_ns(&cgroup), cgroup_peak_bytes(&cgroup),
                                             has_memory ? cgroup.version : SOURCE_PROC,
                                             cgroup_ran_out_of_memory(&cgroup)};
    request->login_cpu_ns = cgroup_login_cpu_ns(&cgroup);
}

/* The notes that processes left of the libraries that they loaded. */
static void write_libraries(const struct collection *collection, struct part_writer *writer)
{
    struct error err;
    g_autoptr(GPtrArray) names = folder_list(collection->spool, LIBRARY_PREFIX "[0-9]*-*@*", &err);
    for (guint i = 0; names && i < names->len && i < MAX_LIBRARIES; i++) {
        struct part_library library = {0};
        if (sscanf(names->pdata[i], LIBRARY_PREFIX "%9u-%63[^@]@%63[^/]", &library.kind,
                   library.name, library.program) != 3)
            continue;
        if (step_takes_for_title(collection->request, library.program))
            SET_TEXT(library.program, "");
        part_write(writer, PART_LIBRARY, &library, sizeof library);
    }
}

void collect_resources(const struct collection *collection, struct part_writer *writer)
{
    const struct request *request = collection->request;
    const struct watch *watch = &collection->watch->watch;
    write_libraries(collection, writer);
    /* The plugin of a step that began before an upgrade does not say. */
    if (request->tasks.count == 0)
        return;
    struct part_resources resources = step_resources(collection);
    resources.processes = MAX(watch->most_processes, request->tasks.count);
    resources.threads = MAX(watch->most_threads, request->tasks.count);
    resources.ready_threads = (float)watch->ready_threads;
    resources.login_cpu_ns = request->login_cpu_ns;
    resources.tasks = request->tasks.count;
    resources.threads_per_core = threads_per_core();
    const struct binding *binding =
        watch->binding.widest ? &watch->binding : &request->tasks.binding;
    set_binding(&resources, binding);
    resources.sockets = count_sockets(binding->cpus);
    step_app(resources.app, request);
    step_app_from_watch(resources.app, watch);
    struct stat status;
    g_autofree char *launches = g_build_filename(collection->spool, LAUNCHES_FILE, NULL);
    resources.launches = stat(launches, &status) == 0 ? (uint64_t)status.st_size : 0;
    part_write(writer, PART_RESOURCES, &resources, sizeof resources);
}
