/* CPU time, memory, threads, libraries and the kernel's totals of I/O: of runs, of the job, and of
 * their nodes. */
#include <math.h>
#include <stdlib.h>

#include "aggregator/topics/gpus.h"

#define MAX_LIBRARIES_PER_STEP 1000
#define MAX_LIBRARIES_OF_A_KIND 100

/* In a summary. */
#define MAX_NODES_OF_RUN 64
#define MAX_NODES_OF_JOB 256

static const struct state_type libraries_state = {.size = sizeof(struct part_library)};

static void take_figures(struct node_use *use, const struct part_resources *resources,
                         GStringChunk *texts)
{
    use->bound_cpus = g_string_chunk_insert_const(texts, resources->bound_cpus);
    use->cpu_ns = resources->cpu_ns;
    use->peak_memory_bytes = resources->peak_memory_bytes;
    use->job_peak_memory_bytes = resources->job_peak_memory_bytes;
    use->memory_limit_bytes = resources->memory_limit_bytes;
    use->job_memory_limit_bytes = resources->job_memory_limit_bytes;
    use->bytes_read = resources->bytes_read;
    use->bytes_written = resources->bytes_written;
    if (resources->flags & HAS_STORAGE) {
        use->storage_bytes_read = resources->storage_bytes_read;
        use->storage_bytes_written = resources->storage_bytes_written;
    }
    use->login_cpu_ns = resources->login_cpu_ns;
    use->source = resources->source < SOURCE_COUNT ? resources->source : SOURCE_PROC;
    use->flags = resources->flags;
    use->sockets = resources->sockets;
    use->processes = resources->processes;
    use->threads = resources->threads;
    use->ready_threads = resources->ready_threads;
    use->bound_cpu_count = resources->bound_cpu_count;
    use->narrowest_binding = resources->narrowest_binding;
    use->widest_binding = resources->widest_binding;
}

static void read_resources(struct reading *at, void *section)
{
    struct part_resources *resources = section;
    TERMINATE(resources->bound_cpus);
    TERMINATE(resources->app);
    at->step->tasks += resources->tasks;
    at->step->threads_per_core = resources->threads_per_core;
    at->job->launches += resources->launches;
    take_figures(at->node, resources, at->job->texts);
    if (!at->step->app[0] || (at->facts->node_index == 0 && at->facts->component == 0))
        memcpy(at->step->app, resources->app, sizeof resources->app);
}

static void read_library(struct reading *at, void *section)
{
    struct part_library *library = section;
    TERMINATE(library->name);
    TERMINATE(library->program);
    GArray *libraries = state_list(at->step->states, &libraries_state);
    for (guint i = 0; i < libraries->len; i++) {
        const struct part_library *known = &g_array_index(libraries, struct part_library, i);
        if (known->kind == library->kind && g_str_equal(known->name, library->name) &&
            g_str_equal(known->program, library->program))
            return;
    }
    if (library->kind < LIBRARY_KIND_COUNT && libraries->len < MAX_LIBRARIES_PER_STEP)
        g_array_append_vals(libraries, library, 1);
}

/* Where Slurm does not allocate memory, only its controller knows what was asked for. */
static void add_memory_request(const struct job *job, struct step *step)
{
    const struct part_job *ending = job_last_ending(job);
    uint64_t bytes = (uint64_t)ending->memory_mib << 20;
    bool per_cpu = ending->flags & JOB_MEMORY_PER_CPU;
    for (guint i = 0; i < step->nodes->len && step->facts.component == 0; i++) {
        struct node_use *use = &g_array_index(step->nodes, struct node_use, i);
        guint job_cpus = GPOINTER_TO_UINT(g_hash_table_lookup(job->allocated, use->name));
        if (use->memory_limit_bytes)
            continue;
        use->memory_limit_bytes = bytes * (per_cpu ? use->cpus : 1);
        use->job_memory_limit_bytes = bytes * (per_cpu ? MAX(job_cpus, use->cpus) : 1);
    }
}

static void finish(struct job *job)
{
    for (guint i = 0; i < job->steps->len; i++)
        add_memory_request(job, job->steps->pdata[i]);
    job->step_nodes = nodes_of_steps(job->steps);
}

static json_t *unless_zero(uint64_t value)
{
    return value ? measured_count(value) : json_null();
}

static void set_figures(json_t *object, const struct node_use *use)
{
    json_object_set_new(object, "cpu_time_s", measured(measured_seconds(use->cpu_ns)));
    json_object_set_new(object, "cpu_estimated", json_boolean(use->flags & CPU_ESTIMATED));
    json_object_set_new(object, "peak_memory_bytes", measured_count(use->peak_memory_bytes));
    json_object_set_new(object, "memory_estimated", json_boolean(use->flags & MEMORY_ESTIMATED));
    json_object_set_new(object, "memory_limit_bytes", unless_zero(use->memory_limit_bytes));
    json_object_set_new(object, "out_of_memory", json_boolean(use->flags & OUT_OF_MEMORY));
    json_object_set_new(object, "processes", unless_zero(use->processes));
    json_object_set_new(object, "threads", unless_zero(use->threads));
}

static void set_io(json_t *object, const struct node_use *use, const char *estimated_key)
{
    json_object_set_new(object, "bytes_read", measured_count(use->bytes_read));
    json_object_set_new(object, "bytes_written", measured_count(use->bytes_written));
    json_object_set_new(object, "storage_bytes_read", measured_count(use->storage_bytes_read));
    json_object_set_new(object, "storage_bytes_written",
                        measured_count(use->storage_bytes_written));
    json_object_set_new(object, estimated_key, json_boolean(use->flags & IO_ESTIMATED));
}

static json_t *binding_summary(const struct node_use *use)
{
    if (!use->widest_binding)
        return json_null();
    return json_pack("{s:o, s:I, s:I}", "cpus", summary_text(use->bound_cpus), "narrowest",
                     (json_int_t)use->narrowest_binding, "widest", (json_int_t)use->widest_binding);
}

/* The CPUs were held for held_s. */
static json_t *node_summary(const struct node_use *use, const char *state, double held_s)
{
    json_t *node = json_pack("{s:o, s:s, s:o}", "name", summary_text(use->name), "state", state,
                             "cpus", unless_zero(use->cpus));
    json_object_set_new(node, "elapsed_s", measured(held_s));
    json_object_set_new(node, "cpu_efficiency",
                        measured(measured_seconds(use->cpu_ns) / (held_s * use->cpus)));
    set_figures(node, use);
    set_io(node, use, "io_estimated");
    json_object_set_new(node, "binding", binding_summary(use));
    return node;
}

static void forget_sums(struct node_use *use)
{
    use->cpu_ns = use->bytes_read = use->bytes_written = NOT_MEASURED;
    use->storage_bytes_read = use->storage_bytes_written = NOT_MEASURED;
}

static struct node_use total_of(const GArray *nodes, const GPtrArray *steps)
{
    struct node_use total = nodes_total(nodes);
    for (guint i = 0; i < steps->len; i++) {
        if (!step_has_all_nodes(steps->pdata[i]))
            forget_sums(&total);
    }
    return total;
}

static void add_library(json_t *names, const char *name)
{
    g_autoptr(json_t) text = summary_text(name);
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (json_equal(json_array_get(names, i), text))
            return;
    }
    if (json_array_size(names) < MAX_LIBRARIES_OF_A_KIND)
        json_array_append(names, text);
}

static bool has_busy_gpu(const struct step *step)
{
    const GArray *gpus = step_gpus(step);
    for (guint i = 0; i < gpus->len; i++) {
        if (g_array_index(gpus, struct node_gpu, i).gpu.busy > 0)
            return true;
    }
    return false;
}

/* A script's other commands are not those of its MPI run. */
static json_t *libraries_summary(const struct run *run)
{
    static const char *const kinds[LIBRARY_KIND_COUNT] = {"mpi", "blas", "gpu", "gpu", "python"};
    json_t *summary = json_pack("{s:[], s:[], s:[], s:[]}", "mpi", "blas", "gpu", "python");
    for (guint i = 0; i < run->steps->len; i++) {
        const struct step *step = run->steps->pdata[i];
        const GArray *libraries = state_list(step->states, &libraries_state);
        for (guint j = 0; j < libraries->len; j++) {
            const struct part_library *library = &g_array_index(libraries, struct part_library, j);
            if (library->kind == LIBRARY_DRIVER_OF_MPI && !has_busy_gpu(step))
                continue;
            if (run_own_step(run) || g_str_equal(library->program, run->program))
                add_library(json_object_get(summary, kinds[library->kind]), library->name);
        }
    }
    return summary;
}

static void set_size(json_t *summary, const GArray *nodes)
{
    uint64_t cpus = 0;
    uint64_t sockets = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const struct node_use *use = &g_array_index(nodes, struct node_use, i);
        cpus += use->cpus;
        sockets = add_measured(sockets, use->sockets ? use->sockets : NOT_MEASURED);
    }
    json_object_set_new(summary, "sockets", unless_zero(sockets));
    json_object_set_new(summary, "cpus", unless_zero(cpus));
}

/* mpirun itself, and the start of each rank, take a little. */
static bool shares_steps(const struct run *run, const struct node_use *own)
{
    struct node_use all = nodes_total(run->step_nodes);
    return measured_seconds(all.cpu_ns) > 1.1 * measured_seconds(own->cpu_ns) + 1 ||
           measured_seconds(all.end_unix_ns - all.start_unix_ns) >
               1.1 * measured_seconds(own->end_unix_ns - own->start_unix_ns) + 1;
}

static void summarize_run(json_t *summary, const struct run *run)
{
    static const char *const sources[SOURCE_COUNT] = {"/proc", "cgroup v1", "cgroup v2"};
    const GArray *nodes = run->own_nodes;
    struct node_use total = total_of(nodes, run->steps);
    json_t *resources = json_pack("{s:s, s:b}", "source", sources[total.source], "of_whole_steps",
                                  run_has_whole_steps(run));
    set_figures(resources, &total);
    json_object_set_new(resources, "shares_steps", json_boolean(shares_steps(run, &total)));
    json_object_set_new(summary, "resources", resources);
    set_size(summary, nodes);

    json_t *io = json_pack("{s:[]}", "files");
    set_io(io, &total, "estimated");
    if (total.bytes_read == NOT_MEASURED)
        g_clear_pointer(&io, json_decref);
    json_object_set_new(summary, "io", io ? io : json_null());
    json_object_set_new(summary, "libraries", libraries_summary(run));

    json_t *list = json_array();
    for (guint i = 0; i < nodes->len; i++) {
        const struct node_use *use = &g_array_index(nodes, struct node_use, i);
        json_array_append_new(list,
                              node_summary(use, "used",
                                           measured_seconds(use->end_unix_ns - use->start_unix_ns -
                                                            use->stopped_ns)));
    }
    json_object_set_new(summary, "per_node", list);
}

/* Adds the job's nodes that no part has come from. */
static void add_silent_nodes(GArray *nodes, const struct job *job, bool are_idle,
                             GHashTable *missing)
{
    g_autoptr(GHashTable) heard = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < nodes->len; i++)
        g_hash_table_add(heard, (void *)g_array_index(nodes, struct node_use, i).name);
    g_autoptr(GList) names = g_hash_table_get_keys(job->allocated);
    for (const GList *item = names; item; item = item->next) {
        struct node_use use = {.name = item->data};
        if (!are_idle || g_hash_table_contains(missing, use.name)) {
            forget_sums(&use);
            use.peak_memory_bytes = NOT_MEASURED;
        }
        if (!g_hash_table_contains(heard, use.name))
            g_array_append_val(nodes, use);
    }
    g_array_sort(nodes, compare_node_names);
}

/* Drops those that had ended by then. */
static uint64_t peaks_at(GPtrArray *uses, uint64_t unix_ns)
{
    uint64_t sum = 0;
    for (guint i = uses->len; i-- > 0;) {
        const struct node_use *use = uses->pdata[i];
        if (use->end_unix_ns <= unix_ns)
            g_ptr_array_remove_index_fast(uses, i);
        else
            sum += use->peak_memory_bytes;
    }
    return sum;
}

/* Where nothing has seen all steps at once, the peaks of those that overlap are added. A script's
 * is not: it is mostly waiting for them. */
static void add_overlapping_peaks(GArray *nodes, const struct job *job)
{
    g_autoptr(GHashTable) running =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < job->steps->len; i++) {
        const struct step *step = job->steps->pdata[i];
        for (guint j = 0; j < step->nodes->len && !(step->facts.flags & STEP_IS_SCRIPT); j++) {
            struct node_use *use = &g_array_index(step->nodes, struct node_use, j);
            if (use->job_peak_memory_bytes || use->source != SOURCE_PROC ||
                use->peak_memory_bytes == NOT_MEASURED)
                continue;
            if (!g_hash_table_contains(running, use->name))
                g_hash_table_insert(running, (void *)use->name, g_ptr_array_new());
            GPtrArray *uses = g_hash_table_lookup(running, use->name);
            g_ptr_array_add(uses, use);
            uint64_t sum = peaks_at(uses, use->start_unix_ns);
            struct node_use *node =
                bsearch(use, nodes->data, nodes->len, sizeof *use, compare_node_names);
            if (sum > node->peak_memory_bytes) {
                node->peak_memory_bytes = sum;
                node->flags |= MEMORY_ESTIMATED;
            }
        }
    }
}

static void summarize_job(json_t *summary, const struct job *job)
{
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(struct node_use));
    g_array_append_vals(nodes, job->step_nodes->data, job->step_nodes->len);
    add_overlapping_peaks(nodes, job);
    for (guint i = 0; i < nodes->len; i++) {
        struct node_use *use = &g_array_index(nodes, struct node_use, i);
        use->peak_memory_bytes = MAX(use->peak_memory_bytes, use->job_peak_memory_bytes);
        use->memory_limit_bytes = use->job_memory_limit_bytes;
        use->cpu_ns = add_measured(use->cpu_ns, use->login_cpu_ns);
    }
    json_t *totals = json_object_get(summary, "totals");
    struct node_use total = total_of(nodes, job->steps);
    double cpu_s = job_has_left_out_steps(job) ? NAN : measured_seconds(total.cpu_ns);
    json_object_set_new(totals, "cpu_efficiency", measured(cpu_s / job->allocation.usable_cpu_s));
    set_figures(totals, &total);
    json_object_set_new(totals, "login_cpu_time_s", measured(measured_seconds(total.login_cpu_ns)));
    set_io(totals, &total, "io_estimated");

    g_autoptr(GHashTable) missing =
        missing_nodes((struct step **)job->steps->pdata, job->steps->len);
    bool are_idle = can_tell_idle(job);
    add_silent_nodes(nodes, job, are_idle, missing);
    json_t *list = json_array();
    json_int_t idle = 0;
    for (guint i = 0; i < nodes->len; i++) {
        struct node_use *use = &g_array_index(nodes, struct node_use, i);
        use->cpus =
            MAX(use->cpus, GPOINTER_TO_UINT(g_hash_table_lookup(job->allocated, use->name)));
        const char *state = g_hash_table_contains(missing, use->name) ? "missing"
                            : use->start_unix_ns                      ? "used"
                            : are_idle                                ? "idle"
                                                                      : "unknown";
        idle += g_str_equal(state, "idle");
        json_array_append_new(list, node_summary(use, state, job->allocation.elapsed_s));
    }
    json_object_set_new(totals, "nodes", json_integer(nodes->len));
    json_object_set_new(totals, "idle_nodes", are_idle ? json_integer(idle) : json_null());
    json_object_set_new(summary, "per_node", list);
}

static size_t extreme(const json_t *nodes, const char *key, double sign)
{
    size_t found = 0;
    for (size_t i = 1; i < json_array_size(nodes); i++) {
        if (sign * or_zero(figure_at(json_array_get(nodes, i), key)) >
            sign * or_zero(figure_at(json_array_get(nodes, found), key)))
            found = i;
    }
    return found;
}

/* Keeps the extremes, then up to half for nodes that were not used, and then the first. */
static void shrink_nodes(json_t *owner, size_t most, const char *run_id, json_t *cut)
{
    const json_t *nodes = json_object_get(owner, "per_node");
    size_t total = json_array_size(nodes);
    if (total <= most)
        return;
    g_autofree gboolean *kept = g_new0(gboolean, total);
    kept[extreme(nodes, "peak_memory_bytes", 1)] = TRUE;
    kept[extreme(nodes, "cpu_time_s", 1)] = TRUE;
    kept[extreme(nodes, "cpu_time_s", -1)] = TRUE;
    size_t count = 0;
    for (size_t i = 0, unused = 0; i < total; i++) {
        if (!g_str_equal(text_at(json_array_get(nodes, i), "state"), "used") && unused++ < most / 2)
            kept[i] = TRUE;
        count += kept[i] ? 1 : 0;
    }
    json_t *chosen = json_array();
    for (size_t i = 0; i < total; i++) {
        if (kept[i] || count++ < most)
            json_array_append(chosen, json_array_get(nodes, i));
    }
    note_cut(cut, "per_node", run_id, most, total);
    json_object_set_new(owner, "per_node", chosen);
}

static void shrink_job(json_t *summary, json_t *cut)
{
    shrink_nodes(summary, MAX_NODES_OF_JOB, NULL, cut);
}

static void shrink_run(json_t *summary, json_t *cut)
{
    shrink_nodes(summary, MAX_NODES_OF_RUN, text_at(summary, "id"), cut);
}

static void scrub_resources(void *section)
{
    CLEAR_BEHIND(((struct part_resources *)section)->app);
}

static void scrub_library(void *section)
{
    struct part_library *library = section;
    CLEAR_BEHIND(library->name);
    CLEAR_BEHIND(library->program);
}

static const struct topic_section sections[] = {
    {PART_RESOURCES, sizeof(struct part_resources), read_resources, .upload = UPLOADED,
     .scrub = scrub_resources},
    {PART_LIBRARY, sizeof(struct part_library), read_library, .upload = UPLOADED,
     .scrub = scrub_library},
    {0},
};

#define UPLOADED_OF_NODES "per_node(* name state binding(* cpus)) "

const struct topic resources_topic = {
    .sections = sections,
    .finish = finish,
    .summarize_job = summarize_job,
    .summarize_run = summarize_run,
    .shrink_job = shrink_job,
    .shrink_run = shrink_run,
    .uploaded_of_job = UPLOADED_OF_NODES,
    .uploaded_of_run =
        UPLOADED_OF_NODES "resources(* source) sockets cpus io(*) libraries(mpi blas gpu python)",
};
