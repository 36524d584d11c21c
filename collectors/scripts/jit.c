/* The formats are in the kernel's tools/perf/Documentation: jit-interface.txt and
 * jitdump-specification.txt. */
#include "collectors/scripts/jit.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/symbols/spans.h"
#include "collectors/watcher/proc.h"
#include "common/files.h"
#include "formats/clock.h"

/* Of all processes together. Each takes two descriptors. */
#define MAX_JITS 256
#define MAX_NAMES 1000000

#define JITDUMP_MAGIC 0x4A695444
#define JITDUMP_CODE_LOAD 0

struct jit {
    int folder; /* the process's /tmp, which may be a container's */
    char map_name[32];
    time_t start_unix_s;
    FILE *file; /* NULL until there is one */
    bool is_dump;
    long read_bytes;
};

struct dump_record {
    uint32_t type;
    uint32_t size;
    uint64_t time;
};

struct dumped_code {
    uint32_t pid;
    uint32_t thread;
    uint64_t mapping;
    uint64_t address;
    uint64_t size;
    uint64_t index;
};

static unsigned jit_count;
static unsigned name_count;

/* Its pid as it knows that itself is the last on the line. */
static long innermost_pid(pid_t pid)
{
    char text[4096];
    kernel_file_read(text, sizeof text, "/proc/%d/status", pid);
    char *line = strstr(text, "\nNSpid:");
    if (!line)
        return pid;
    *strchrnul(line + 1, '\n') = '\0';
    const char *last = strrchr(line, '\t');
    return last ? strtol(last, NULL, 10) : pid;
}

static time_t start_unix_s(pid_t pid)
{
    struct proc_status status = {0};
    proc_read_status(pid, &status);
    return (time_t)((clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME)) / NS_PER_SECOND +
                    status.start_ticks / (uint64_t)sysconf(_SC_CLK_TCK));
}

struct jit *jit_open(pid_t pid, const char *dump_path)
{
    if (jit_count++ >= MAX_JITS)
        return NULL;
    g_autofree char *path = g_strdup_printf("/proc/%d/root%s", pid, dump_path ? dump_path : "/tmp");
    struct jit *jit = g_new0(struct jit, 1);
    jit->is_dump = dump_path != NULL;
    jit->file = dump_path ? file_open_regular(path, &(struct error){""}) : NULL;
    jit->folder = dump_path ? -1 : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    jit->start_unix_s = start_unix_s(pid);
    g_snprintf(jit->map_name, sizeof jit->map_name, "perf-%ld.map", innermost_pid(pid));
    return jit;
}

/* Anyone may write to /tmp, and an earlier process may have had the same pid. */
static FILE *open_map(const struct jit *jit)
{
    struct stat status;
    int file = openat(jit->folder, jit->map_name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0)
        return NULL;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == getuid() &&
        status.st_mtime >= jit->start_unix_s)
        return fdopen(file, "r");
    close(file);
    return NULL;
}

/* Java gives "double Grid.relax(int, int)", and Node "JS:*relax /home/grid.js:3:15". A name is
 * uploaded, so it keeps no path. */
static const char *plain_name(char *name)
{
    char *arguments = strchr(name, '(');
    char *space = strchr(name, ' ');
    char *colon = strchr(name, ':');
    if (g_str_has_prefix(name, "RegExp"))
        return "RegExp";
    if (space && arguments > space + 1 && !colon) {
        *arguments = '\0';
        name = space + 1;
    } else if (colon && colon[1] != ':' && (!space || space > colon)) {
        name = colon + 1 + strspn(colon + 1, "*~^+");
        bool is_accessor = g_str_has_prefix(name, "get ") || g_str_has_prefix(name, "set ");
        *strchrnul(name + (is_accessor ? strlen("get ") : 0), ' ') = '\0';
    }
    name[strcspn(name, "/\n")] = '\0';
    return *name ? g_intern_string(name) : "<anonymous>";
}

static void add_name(GArray *functions, uint64_t address, uint64_t size, char *name)
{
    name_count++;
    spans_add(functions, (struct span){address, size, plain_name(name), 0});
}

/* These two return false at the end of what has been written whole. */
static bool read_map_line(struct jit *jit, GArray *functions)
{
    char line[1024];
    if (!fgets(line, sizeof line, jit->file))
        return false;
    for (int next = strchr(line, '\n') ? '\n' : 0; next != '\n';) {
        if ((next = getc(jit->file)) == EOF)
            return false;
    }
    uint64_t address = 0;
    uint64_t size = 0;
    int name = 0;
    if (sscanf(line, "%18" SCNx64 " %18" SCNx64 " %n", &address, &size, &name) == 2)
        add_name(functions, address, size, line + name);
    jit->read_bytes = ftell(jit->file);
    return true;
}

static bool read_dump_record(struct jit *jit, GArray *functions)
{
    struct dump_record record;
    struct dumped_code code;
    char name[256] = "";
    if (fread(&record, sizeof record, 1, jit->file) != 1)
        return false;
    /* The file's header has its size after its magic number and its version. */
    if (!jit->read_bytes)
        record.size = record.type == JITDUMP_MAGIC ? (uint32_t)record.time : 0;
    if (record.size < sizeof record)
        return false;
    if (record.type == JITDUMP_CODE_LOAD) {
        if (fread(&code, sizeof code, 1, jit->file) != 1 ||
            memchr(name, '\0', fread(name, 1, sizeof name - 1, jit->file) + !feof(jit->file)) ==
                NULL)
            return false;
        add_name(functions, code.address, code.size, name);
    }
    jit->read_bytes += record.size;
    return fseek(jit->file, jit->read_bytes, SEEK_SET) == 0;
}

void jit_read_names(struct jit *jit, GArray *functions)
{
    if (!jit->file && !jit->is_dump)
        jit->file = open_map(jit);
    if (!jit->file || fseek(jit->file, jit->read_bytes, SEEK_SET) != 0)
        return;
    unsigned before = name_count;
    while (name_count < MAX_NAMES &&
           (jit->is_dump ? read_dump_record : read_map_line)(jit, functions))
        continue;
    if (name_count > before)
        spans_sort(functions);
}
