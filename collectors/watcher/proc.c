#include "collectors/watcher/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "common/app.h"
#include "formats/clock.h"

#define STAT_BYTES 1024
#define ENVIRONMENT_BYTES (256 * 1024)

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    FIELD_STATE = 3,
    FIELD_PARENT,
    FIELD_GROUP,
    FIELD_FLAGS = 9,
    FIELD_MINOR_FAULTS,
    FIELD_CHILDREN_MINOR_FAULTS,
    FIELD_MAJOR_FAULTS,
    FIELD_CHILDREN_MAJOR_FAULTS,
    FIELD_USER_TIME,
    FIELD_SYSTEM_TIME,
    FIELD_CHILDREN_USER_TIME,
    FIELD_CHILDREN_SYSTEM_TIME,
    FIELD_THREADS = 20,
    FIELD_START = 22,
    FIELD_RESIDENT = 24,
    FIELD_STACK_START = 28,
    FIELD_IGNORED_SIGNALS = 33
};

/* The kernel's PF_FORKNOEXEC. */
#define FLAG_FORK 0x40

void kernel_file_read_all(char *text, size_t size, const char *path)
{
    FILE *file = fopen(path, "re");
    text[file ? fread(text, 1, size - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
}

uint64_t kernel_number(const char *text, const char *key)
{
    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line != '\0') {
        if (strncmp(line, key, strlen(key)) == 0)
            return strtoull(line + strlen(key), NULL, 10);
    }
    return NOT_MEASURED;
}

uint64_t kernel_bytes(const char *text, const char *key)
{
    uint64_t kib = kernel_number(text, key);
    return kib == NOT_MEASURED ? 0 : kib * 1024;
}

/* The text is a process's stat file, or a thread's. */
static bool parse_status(char *text, struct proc_status *status)
{
    /* The name before it may hold anything. */
    char *next = strrchr(text, ')');
    if (!next || strlen(next) < strlen(") S"))
        return false;
    char state = next[strlen(") ")];
    next += strlen(") S");
    uint64_t fields[FIELD_IGNORED_SIGNALS + 1];
    for (int field = FIELD_STATE + 1; field <= FIELD_IGNORED_SIGNALS; field++)
        fields[field] = strtoull(next, &next, 10);
    uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    *status = (struct proc_status){
        .parent = (pid_t)fields[FIELD_PARENT],
        .group = (pid_t)fields[FIELD_GROUP],
        .state = state,
        .is_fork = fields[FIELD_FLAGS] & FLAG_FORK,
        .ignores_children = fields[FIELD_IGNORED_SIGNALS] >> (SIGCHLD - 1) & 1,
        .faults = fields[FIELD_MINOR_FAULTS] + fields[FIELD_MAJOR_FAULTS],
        .children_faults =
            fields[FIELD_CHILDREN_MINOR_FAULTS] + fields[FIELD_CHILDREN_MAJOR_FAULTS],
        .threads = (uint32_t)fields[FIELD_THREADS],
        .start_ticks = fields[FIELD_START],
        .stack_start = fields[FIELD_STACK_START],
        .own_cpu_ns = (fields[FIELD_USER_TIME] + fields[FIELD_SYSTEM_TIME]) * tick_ns,
        .own_kernel_ns = fields[FIELD_SYSTEM_TIME] * tick_ns,
        .children_cpu_ns =
            (fields[FIELD_CHILDREN_USER_TIME] + fields[FIELD_CHILDREN_SYSTEM_TIME]) * tick_ns,
        .resident_bytes = fields[FIELD_RESIDENT] * (uint64_t)getpagesize(),
    };
    return true;
}

bool proc_read_status(pid_t pid, struct proc_status *status)
{
    char text[STAT_BYTES];
    kernel_file_read(text, sizeof text, "/proc/%d/stat", pid);
    return parse_status(text, status);
}

bool proc_read_thread_status(pid_t pid, pid_t thread, struct proc_status *status)
{
    char text[STAT_BYTES];
    kernel_file_read(text, sizeof text, "/proc/%d/task/%d/stat", pid, thread);
    return parse_status(text, status);
}

struct proc_schedule proc_read_schedule(pid_t pid, pid_t thread)
{
    char text[80];
    char *rest = text;
    kernel_file_read(text, sizeof text, "/proc/%d/task/%d/schedstat", pid, thread);
    struct proc_schedule schedule = {.cpu_ns = strtoull(rest, &rest, 10)};
    schedule.cpu_wait_ns = strtoull(rest, &rest, 10);
    schedule.is_known = rest != text;
    return schedule;
}

void proc_parse_io(const char *text, struct totals *totals)
{
    totals->bytes_read = kernel_number(text, "rchar:");
    totals->bytes_written = kernel_number(text, "wchar:");
    totals->storage_bytes_read = kernel_number(text, "read_bytes:");
    /* This counts a page when the process changes it. cancelled_write_bytes is not taken off: how
     * much of a deleted file the kernel had not written yet is chance, and it is put down to the
     * process that deletes the file, which may be of another step or job. */
    totals->storage_bytes_written = kernel_number(text, "write_bytes:");
}

bool proc_read_io(const char *folder, struct totals *totals)
{
    char text[512];
    if (!kernel_file_read(text, sizeof text, "%s/io", folder))
        return false;
    proc_parse_io(text, totals);
    return true;
}

uint64_t proc_anonymous_share(pid_t pid)
{
    char text[2048];
    kernel_file_read(text, sizeof text, "/proc/%d/smaps_rollup", pid);
    if (kernel_number(text, "Pss_Anon:") == NOT_MEASURED)
        return NOT_MEASURED;
    return kernel_bytes(text, "Pss_Anon:") + kernel_bytes(text, "SwapPss:");
}

struct proc_footprint proc_read_footprint(pid_t pid)
{
    /* The list of groups comes first, and may be long. */
    char text[16384];
    kernel_file_read(text, sizeof text, "/proc/%d/status", pid);
    const char *sizes = strstr(text, "\nVmPeak:");
    if (!sizes)
        return (struct proc_footprint){0};
    return (struct proc_footprint){kernel_bytes(sizes, "RssAnon:") + kernel_bytes(sizes, "VmSwap:"),
                                   kernel_bytes(sizes, "RssFile:"),
                                   kernel_bytes(sizes, "RssShmem:"),
                                   kernel_bytes(sizes, "HugetlbPages:"),
                                   kernel_bytes(sizes, "VmData:"),
                                   kernel_bytes(sizes, "VmPTE:")};
}

static void add_thread(struct proc_threads *threads, pid_t pid, pid_t thread, cpu_set_t *cpus)
{
    cpu_set_t more;
    struct proc_status status;
    if (sched_getaffinity(thread, sizeof more, &more) == 0)
        CPU_OR(cpus, cpus, &more);
    if (!proc_read_thread_status(pid, thread, &status))
        return;
    threads->ready += status.state == 'R';
    uint64_t *cpu_ns = thread == pid ? &threads->first_cpu_ns : &threads->other_cpu_ns;
    *cpu_ns = MAX(*cpu_ns, status.own_cpu_ns);
}

struct proc_threads proc_read_threads(pid_t pid, const struct proc_status *status, cpu_set_t *cpus)
{
    struct proc_threads threads = {0};
    char path[32];
    CPU_ZERO(cpus);
    add_thread(&threads, pid, pid, cpus);
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *listing = status->threads > 1 ? opendir(path) : NULL;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread > 0 && thread != pid)
            add_thread(&threads, pid, thread, cpus);
    }
    if (listing)
        closedir(listing);
    return threads;
}

FILE *proc_open_maps(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    return fopen(path, "re");
}

bool proc_next_mapping(FILE *maps, struct proc_mapping *mapping)
{
    static char line[PATH_MAX + 128];
    while (fgets(line, sizeof line, maps)) {
        unsigned major = 0;
        unsigned minor = 0;
        int name_at = 0;
        line[strcspn(line, "\n")] = '\0';
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %8x:%8x %" SCNu64 " %n",
                   &mapping->start, &mapping->end, mapping->rights, &mapping->offset, &major,
                   &minor, &mapping->inode, &name_at) != 7)
            continue;
        mapping->device = makedev(major, minor);
        mapping->name = line + name_at;
        return true;
    }
    return false;
}

static bool has_file(const void *pid, const char *word, bool is_program)
{
    (void)is_program;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/%s/%s", *(const pid_t *)pid,
             *word == '/' ? "root" : "cwd", word);
    return app_file_is_at(AT_FDCWD, path);
}

/* Its entries each end with a zero, and last until the next call. */
static const char *read_environment(pid_t pid)
{
    static char environment[ENVIRONMENT_BYTES];
    kernel_file_read(environment, sizeof environment, "/proc/%d/environ", pid);
    return environment;
}

bool proc_has_value(pid_t pid, const char *value)
{
    for (const char *entry = read_environment(pid); *entry; entry += strlen(entry) + 1) {
        const char *sign = strchr(entry, '=');
        if (sign && strcmp(sign + 1, value) == 0)
            return true;
    }
    return false;
}

const char *proc_variable(pid_t pid, const char *name)
{
    size_t length = strlen(name);
    for (const char *entry = read_environment(pid); *entry; entry += strlen(entry) + 1) {
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    }
    return NULL;
}

void proc_read_app(pid_t pid, char app[PROGRAM_NAME_SIZE])
{
    char words[ARGUMENTS_SIZE];
    const char *given = proc_variable(pid, APP_VARIABLE);
    if (kernel_file_read(words, sizeof words, "/proc/%d/cmdline", pid))
        app_name_at(&(struct app_location){has_file, &pid}, given, words, app, PROGRAM_NAME_SIZE);
}
