#include "collectors/samples/processes.h"

#include <signal.h>

#include "collectors/scripts/jit.h"
#include "collectors/watcher/proc.h"
#include "common/files.h"
#include "common/hash.h"
#include "formats/script.h"

/* Each keeps a stack, however little room is left. */
#define MAX_OWNERS 4096

/* The injector loads this into each process that has an MPI. */
#define BACKEND_GLOB "*/jobprof/backend-*.so"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset; /* that its address 0 would have */
    uint64_t inode;
    char *path; /* until the module has been looked for */
    const struct module *module;
    uint64_t shift;
};

struct processes {
    GHashTable *by_pid;
    GPtrArray *modules;
    unsigned owners;
};

/* The kernel's records. */

struct task_record {
    struct perf_event_header header;
    pid_t pid;
    pid_t parent;
};

struct name_record {
    struct perf_event_header header;
    pid_t pid;
    pid_t thread;
    char name[];
};

struct mapping_record {
    struct perf_event_header header;
    pid_t pid;
    pid_t thread;
    uint64_t start;
    uint64_t size;
    uint64_t file_offset;
    uint32_t device[2];
    uint64_t inode;
    uint64_t inode_generation;
    uint32_t protection;
    uint32_t flags;
    char path[];
};

static struct mapping copy_mapping(struct mapping mapping)
{
    mapping.path = g_strdup(mapping.path);
    return mapping;
}

static void clear_mapping(void *mapping)
{
    g_clear_pointer(&((struct mapping *)mapping)->path, g_free);
}

void process_set_script(struct process *process, void *script, GDestroyNotify free_script)
{
    if (process->script)
        process->free_script(process->script);
    process->script = script;
    process->evaluator = (struct span){0};
    process->free_script = free_script;
}

static void forget_program(struct process *process)
{
    process_set_script(process, NULL, NULL);
    process->jit = NULL;
    g_clear_pointer(&process->jitdump_path, g_free);
}

static void free_process(void *process)
{
    forget_program(process);
    g_array_unref(((struct process *)process)->mappings);
    g_free(process);
}

struct processes *processes_create(GPtrArray *modules)
{
    struct processes *processes = g_new0(struct processes, 1);
    processes->by_pid = g_hash_table_new_full(NULL, NULL, NULL, free_process);
    processes->modules = modules;
    return processes;
}

static struct process *known_process(const struct processes *processes, pid_t pid)
{
    return g_hash_table_lookup(processes->by_pid, GINT_TO_POINTER(pid));
}

static struct process *add_process(struct processes *processes, pid_t pid)
{
    struct process *process = g_new(struct process, 1);
    *process = (struct process){.pid = pid,
                                .mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping)),
                                .modules = processes->modules,
                                .threads = 1,
                                .is_stale = true};
    g_array_set_clear_func(process->mappings, clear_mapping);
    g_hash_table_insert(processes->by_pid, GINT_TO_POINTER(pid), process);
    return process;
}

static struct process *known_or_new(struct processes *processes, pid_t pid)
{
    struct process *process = known_process(processes, pid);
    return process ? process : add_process(processes, pid);
}

/* The mappings are in order, and do not overlap. */
static guint first_ending_after(const GArray *mappings, uint64_t address)
{
    guint first = 0;
    for (guint end = mappings->len; first < end;) {
        guint middle = first + (end - first) / 2;
        if (g_array_index(mappings, struct mapping, middle).end <= address)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* The kernel does not tell of unmapping, so a new mapping replaces whatever it covers. */
static void insert_mapping(GArray *mappings, struct mapping added)
{
    guint index = first_ending_after(mappings, added.start);
    while (index < mappings->len) {
        struct mapping *old = &g_array_index(mappings, struct mapping, index);
        if (old->start >= added.end)
            break;
        if (old->start < added.start) {
            struct mapping before = copy_mapping(*old);
            before.end = old->start = added.start;
            g_array_insert_vals(mappings, index++, &before, 1);
        } else if (old->end > added.end) {
            old->start = added.end;
        } else {
            g_array_remove_index(mappings, index);
        }
    }
    g_array_insert_val(mappings, index, added);
}

static void add_mapping(struct processes *processes, struct process *process,
                        struct mapping mapping, const char *path)
{
    mapping.file_offset -= mapping.start;
    mapping.path = g_strdup(path);
    insert_mapping(process->mappings, mapping);
    if (!process->jitdump_path && g_pattern_match_simple(JITDUMP_GLOB, path))
        process->jitdump_path = g_strdup(path);
    if (process->owner != (uint32_t)process->pid && processes->owners < MAX_OWNERS &&
        g_pattern_match_simple(BACKEND_GLOB, path) && !g_str_has_suffix(path, "-openmp.so")) {
        process->owner = (uint32_t)process->pid;
        processes->owners++;
    }
}

/* It changes with an exec, and with each library that is loaded. */
static uint64_t code_print_of(struct process *process)
{
    char text[4096];
    struct proc_status status = {0};
    proc_read_status(process->pid, &status);
    if (status.stack_start && process->stack_start && status.stack_start != process->stack_start)
        forget_program(process);
    process->stack_start = status.stack_start;
    kernel_file_read(text, sizeof text, "/proc/%d/status", process->pid);
    return hash_add(status.stack_start, kernel_bytes(text, "VmLib:"));
}

/* A large program's list of mappings takes a millisecond to read. */
static void read_from_proc(struct processes *processes, struct process *process)
{
    uint64_t earlier_print = process->code_print;
    process->is_stale = false;
    process->code_print = code_print_of(process);
    if (process->code_print == earlier_print)
        return;
    /* Not by comm, where it may have put a title with its arguments. */
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", process->pid);
    g_autofree char *file = g_file_read_link(link, NULL);
    if (file && strrchr(file, '/'))
        strncpy(process->program.name, strrchr(file, '/') + 1, sizeof process->program.name - 1);
    g_autoptr(FILE) maps = proc_open_maps(process->pid);
    bool is_first = true;
    for (struct proc_mapping line; maps && proc_next_mapping(maps, &line); is_first = false) {
        /* It may have executed another program. One that has ended lists nothing. */
        if (is_first)
            g_array_set_size(process->mappings, 0);
        struct mapping mapping = {
            .start = line.start, .end = line.end, .file_offset = line.offset, .inode = line.inode};
        if (line.rights[2] == 'x')
            add_mapping(processes, process, mapping, line.name);
    }
}

struct process *processes_find(struct processes *processes, pid_t pid)
{
    struct process *process = known_or_new(processes, pid);
    if (process->is_stale)
        read_from_proc(processes, process);
    return process;
}

static void take_fork(struct processes *processes, const struct task_record *record)
{
    struct process *parent = known_process(processes, record->parent);
    if (parent && record->pid == record->parent)
        parent->threads++;
    if (!parent || record->pid == record->parent)
        return;
    struct process *child = add_process(processes, record->pid);
    child->owner = parent->owner;
    child->program = parent->program;
    child->is_stale = parent->is_stale;
    for (guint i = 0; i < parent->mappings->len; i++) {
        struct mapping copy = copy_mapping(g_array_index(parent->mappings, struct mapping, i));
        g_array_append_val(child->mappings, copy);
    }
}

static void take_exit(struct processes *processes, const struct task_record *record)
{
    struct process *process = known_process(processes, record->pid);
    if (process && --process->threads == 0)
        g_hash_table_remove(processes->by_pid, GINT_TO_POINTER(record->pid));
}

static void take_exec(struct processes *processes, const struct name_record *record)
{
    struct process *process = known_or_new(processes, record->pid);
    strncpy(process->program.name, record->name, sizeof process->program.name - 1);
    g_array_set_size(process->mappings, 0);
    forget_program(process);
    process->threads = 1;
    process->is_stale = false;
}

static void take_mapping(struct processes *processes, const struct mapping_record *record)
{
    struct mapping mapping = {.start = record->start,
                              .end = record->start + record->size,
                              .file_offset = record->file_offset,
                              .inode = record->inode};
    add_mapping(processes, known_or_new(processes, record->pid), mapping, record->path);
}

/* One whose exit was among the lost records would stay for ever. One that has only just ended may
 * still have samples to come, and so stays until the next loss. */
static gboolean mark_stale(void *pid, void *data, void *unused)
{
    (void)unused;
    struct process *process = data;
    bool was_stale = process->is_stale;
    process->is_stale = true;
    return was_stale && kill(GPOINTER_TO_INT(pid), 0) != 0;
}

void processes_doubt(struct processes *processes)
{
    g_hash_table_foreach_remove(processes->by_pid, mark_stale, NULL);
}

void processes_follow(struct processes *processes, const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_FORK)
        take_fork(processes, (const void *)record);
    else if (record->type == PERF_RECORD_EXIT)
        take_exit(processes, (const void *)record);
    else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
        take_exec(processes, (const void *)record);
    else if (record->type == PERF_RECORD_MMAP2)
        take_mapping(processes, (const void *)record);
    else if (record->type == PERF_RECORD_LOST)
        processes_doubt(processes);
}

/* The kernel's records call a mapping that is no file "//anon". */
static bool is_made_at_run_time(const char *path)
{
    return !*path || g_str_equal(path, "//anon") || g_str_has_prefix(path, "[anon") ||
           g_str_has_prefix(path, "/memfd:") || g_str_has_prefix(path, "/dev/zero");
}

static const struct module *jit_module(struct process *process)
{
    struct module *module = process->jit ? NULL : modules_add(process->modules, JIT_MODULE);
    if (module) {
        module->jit = jit_open(process->pid, process->jitdump_path);
        process->jit = module;
    }
    return process->jit;
}

uint64_t process_shift(const struct process *process, const struct module *module)
{
    for (guint i = 0; i < process->mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(process->mappings, struct mapping, i);
        if (mapping->module == module)
            return -(mapping->file_offset + mapping->shift);
    }
    return 0;
}

struct location process_locate(struct process *process, uint64_t address)
{
    guint index = first_ending_after(process->mappings, address);
    if (index == process->mappings->len)
        return (struct location){0};
    struct mapping *mapping = &g_array_index(process->mappings, struct mapping, index);
    if (address < mapping->start)
        return (struct location){0};
    if (mapping->path && is_made_at_run_time(mapping->path))
        return (struct location){true, jit_module(process), address};
    if (mapping->path) {
        mapping->module =
            modules_find(process->modules, process->pid, mapping->path, mapping->inode);
        if (mapping->module)
            mapping->shift = module_shift(mapping->module, mapping->file_offset + mapping->start,
                                          mapping->end - mapping->start);
        clear_mapping(mapping);
    }
    return (struct location){true, mapping->module,
                             address + mapping->file_offset + mapping->shift};
}
