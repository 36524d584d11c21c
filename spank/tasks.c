#include "spank/tasks.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/watcher/proc.h"
#include "runner/root/trusted.h"
#include "runner/spool_names.h"
#include "runner/usage.h"
#include "spank/helper.h"

/* From <linux/mount.h>, which older systems lack, and which clashes with <sys/mount.h> on others.
 */
enum {
    TREE_CLONE = 1,
    MOVE_FROM_DESCRIPTOR = 4
};

/* We keep the reading end too, so that a dead watcher brings slurmstepd no SIGPIPE. */
static int to_watcher[2] = {-1, -1};

static struct usage usage;

/* One for each task, shared with the tasks until they execute their command. */
static cpu_set_t *bindings = MAP_FAILED;

/* A copy of the mount of the user's folder, which is in no namespace yet. */
static struct {
    int mount;
    dev_t device;
    char path[PATH_MAX];
} spool = {.mount = -1};

static void start_watcher(const char *job_spool, const struct request *request, unsigned timeout_ms)
{
    struct watch_order order = {.format = WATCH_FORMAT, .job_id = request->tasks.job_id};
    SET_TEXT(order.step, request->step.step);
    if (pipe2(to_watcher, O_CLOEXEC | O_NONBLOCK) != 0 ||
        write(to_watcher[1], &order, sizeof order) != sizeof order)
        return;
    helper_run(&(struct helper_call){.program = "jobprof-watcher",
                                     .argument = job_spool,
                                     .input_descriptor = to_watcher[0],
                                     .timeout_ms = timeout_ms,
                                     .notify = tell_admin});
}

static void copy_mount(const char *job_spool)
{
    struct stat parent;
    struct stat folder;
    below(spool.path, job_spool, SPOOL_USER);
    if (stat(job_spool, &parent) != 0 || stat(spool.path, &folder) != 0 ||
        parent.st_dev == folder.st_dev)
        return;
    spool.device = folder.st_dev;
    spool.mount = (int)syscall(SYS_open_tree, AT_FDCWD, spool.path, TREE_CLONE | O_CLOEXEC);
}

void tasks_begin(const char *job_spool, struct request *request, unsigned timeout_ms)
{
    copy_mount(job_spool);
    bindings = mmap(NULL, request->tasks.count * sizeof *bindings, PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    start_watcher(job_spool, request, timeout_ms);
    usage = usage_begin(request);
}

/* job_container/tmpfs makes the job's namespace before our mount is there. */
void tasks_show_spool(void)
{
    struct stat folder;
    if (spool.mount >= 0 && stat(spool.path, &folder) == 0 && folder.st_dev != spool.device)
        syscall(SYS_move_mount, spool.mount, "", AT_FDCWD, spool.path, MOVE_FROM_DESCRIPTOR);
}

void tasks_add(spank_t spank, struct request *request)
{
    struct task_facts *tasks = &request->tasks;
    pid_t pid = 0;
    if (spank_get_item(spank, S_TASK_PID, &pid) != ESPANK_SUCCESS)
        return;
    if (!tasks->cgroups[0])
        kernel_file_read(tasks->cgroups, sizeof tasks->cgroups, "/proc/%d/cgroup", pid);
    if (write(to_watcher[1], &pid, sizeof pid) < 0)
        slurm_verbose("jobprof: cannot tell the watcher of task %d: %m", pid);
}

void tasks_note_binding(spank_t spank)
{
    int task = 0;
    if (bindings != MAP_FAILED && spank_get_item(spank, S_TASK_ID, &task) == ESPANK_SUCCESS)
        sched_getaffinity(0, sizeof *bindings, &bindings[task]);
}

void tasks_end(struct request *request)
{
    usage_end(&usage, request);
    /* The first task has written the request to the spool for us. */
    uint64_t *written = &request->tasks.bytes_written;
    if (*written != NOT_MEASURED && *written >= sizeof *request)
        *written -= sizeof *request;
    for (uint32_t task = 0; bindings != MAP_FAILED && task < request->tasks.count; task++)
        binding_add(&request->tasks.binding, &bindings[task]);
}
