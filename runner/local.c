#include "runner/local.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collectors/counters/counters.h"
#include "collectors/trace/tracer.h"
#include "collectors/watcher/guests.h"
#include "collectors/watcher/mounts.h"
#include "collectors/watcher/watcher.h"
#include "common/app.h"
#include "common/files.h"
#include "common/modes.h"
#include "formats/clock.h"
#include "runner/deliver.h"
#include "runner/one_rank.h"
#include "runner/prepare.h"
#include "runner/usage.h"

#define SAMPLER_START_NS (20000 * NS_PER_MS)

/* As a shell has them. */
enum {
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127
};

/* A private folder in memory, or NULL. */
static char *prepare(const struct local_run *run, struct error *err)
{
    const char *runtime_dir = getenv("XDG_RUNTIME_DIR");
    /* In a Slurm job the variable often names a folder of the login node's. */
    bool usable = runtime_dir && *runtime_dir == '/' && access(runtime_dir, W_OK) == 0 &&
                  is_in_memory(runtime_dir);
    const char *parent = usable ? runtime_dir : "/dev/shm";
    g_autofree char *spool = g_build_filename(parent, "jobprof-XXXXXX", NULL);
    if (!mkdtemp(spool)) {
        fail(err, "cannot make a folder in %s: %m", parent);
        return NULL;
    }
    struct injection injection = {.library_dir = run->library_dir,
                                  .spool = spool,
                                  .modes = run->modes,
                                  .filter = run->filter,
                                  .calls = run->calls,
                                  .spares_containers = run->spares_containers};
    if (prepare_profiled(&own_environment, &injection, err) == 0)
        return g_steal_pointer(&spool);
    rmdir(spool);
    return NULL;
}

static void describe(struct request *request, const struct local_run *run)
{
    struct part_step *step = &request->step;
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *date = g_date_time_format(now, "%Y%m%d-%H%M%S");
    g_autofree char *directory = getcwd(NULL, 0);
    request_begin(request);
    request->umask = umask(0);
    umask(request->umask);
    request->trace_max_mib = run->trace_max_mib;
    for (char **word = run->argv; *word && request_add_word(request, *word); word++)
        continue;
    SET_TEXT(request->work_dir, directory);
    SET_TEXT(request->step_dir, directory);
    SET_TEXT(request->home, g_get_home_dir());
    SET_TEXT(request->folder_pattern, run->folder_pattern);
    SET_TEXT(request->search_path, getenv("PATH"));
    g_snprintf(step->job_id, sizeof step->job_id, "%s-%d", date, (int)getpid());
    SET_TEXT(step->step, "0");
    SET_TEXT(step->node, g_get_host_name());
    SET_TEXT(step->cluster, "local");
    SET_TEXT(step->user, g_get_user_name());
    memcpy(step->job_name, step->command, sizeof step->command);
    step->node_count = 1;
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        binding_add(&request->tasks.binding, &cpus);
    request->tasks.count = 1;
    SET_TEXT(request->tasks.app, getenv(APP_VARIABLE));
    step->cpus =
        request->tasks.binding.widest ? request->tasks.binding.widest : g_get_num_processors();
    step->job_cpus = step->cpus;
    step->modes = run->modes;
    step->flags = STEP_ENDS_JOB | STEP_WITHOUT_SLURM;
}

/* Returns the child's pid, or -1 with errno if the command could not be started. */
static pid_t start(char **argv, const sigset_t *mask, sighandler_t on_child)
{
    int failure[2];
    if (pipe2(failure, O_CLOEXEC) != 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(argv[0], argv);
        _exit(write(failure[1], &errno, sizeof errno) > 0 ? EXIT_NOT_FOUND : EXIT_FAILURE);
    }
    int cause = errno;
    close(failure[1]);
    if (child > 0 && read(failure[0], &cause, sizeof cause) > 0) {
        waitpid(child, NULL, 0);
        child = -1;
    }
    close(failure[0]);
    errno = cause;
    return child;
}

/* What looks on while the command runs. Without a profile it is all NULL and -1. */
struct onlookers {
    const char *spool;
    struct watcher *watcher;
    int guests;
};

static int wait_for(pid_t child, const sigset_t *signals, const struct onlookers *onlookers)
{
    struct watcher *watcher = onlookers->watcher;
    int status = 0;
    if (watcher)
        watcher_add_task(watcher, child);
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        int ms = watcher ? watcher_poll_if_due(watcher) : INT_MAX;
        int number =
            sigtimedwait(signals, &info, &(struct timespec){ms / 1000, ms % 1000 * 1000000L});
        /* What the terminal sends has reached the whole process group already. */
        if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL)
            kill(child, number);
        guests_take(onlookers->guests, onlookers->spool);
    }
    guests_take(onlookers->guests, onlookers->spool);
    return status;
}

/* The signals stay blocked, so that a second Ctrl-C does not cost the report. */
static int execute(struct local_run *run, const struct onlookers *onlookers,
                   struct request *request, struct error *err)
{
    static const int awaited[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals;
    sigset_t original;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(awaited); i++)
        sigaddset(&signals, awaited[i]);
    sigprocmask(SIG_BLOCK, &signals, &original);
    pid_t child = start(run->argv, &original, signal(SIGCHLD, SIG_DFL));
    if (child < 0) {
        run->wait_status = W_EXITCODE(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE, 0);
        return fail(err, "cannot run %s: %m", run->argv[0]);
    }
    /* A closed pipe or a file size limit must not replace the command's status with our death. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    run->wait_status = wait_for(child, &signals, onlookers);
    if (run->wait_status)
        g_snprintf(request->failed_tasks, sizeof request->failed_tasks,
                   "%d %d %" G_GUINT64_FORMAT ";", run->wait_status, child,
                   clock_ns(CLOCK_REALTIME));
    return 0;
}

static int execute_and_measure(struct local_run *run, const struct onlookers *onlookers,
                               struct request *request, struct error *err)
{
    struct facts usage = {0};
    request->step.start_unix_ns = clock_ns(CLOCK_REALTIME);
    facts_add_number(&usage, "parent", (uint64_t)getpid());
    facts_add_number(&usage, "start_ns", clock_ns(CLOCK_MONOTONIC));
    usage_note(&usage, "before");
    int result = execute(run, onlookers, request, err);
    facts_add_number(&usage, "end_ns", clock_ns(CLOCK_MONOTONIC));
    usage_note(&usage, "after");
    usage_read(request, &usage);
    facts_clear(&usage);
    return result;
}

/* The counters are our own, and start to count in the command at its exec. */
static void begin_meters(struct meters *meters, struct watch_order *order,
                         const struct local_run *run, const struct request *request,
                         const char *spool)
{
    static struct plan plan;
    order->cpus = request->step.cpus;
    order->modes = run->modes;
    order->flags = run->has_tools || uses_counters(request->step.command) ? WATCH_GIVES_WAY : 0;
    order->flags |= WATCH_STACKS;
    SET_TEXT(order->events, run->events);
    counters_plan(&plan, order, run->resolver);
    counters_complete_plan(&plan, order);
    meters_begin(meters, order, "all");
    if (run->modes & MODE_SAMPLE)
        meters->sampling = sampling_open(&(struct sampling_order){
            spool, &(pid_t){0}, 1, plan.spares_pmu, clock_ns(CLOCK_MONOTONIC) + SAMPLER_START_NS});
    else if (!(order->flags & WATCH_GIVES_WAY))
        meters->light_sampling = sampling_open_light(spool);
    if (!(order->flags & WATCH_GIVES_WAY))
        meters->faults = faults_open(spool, &(pid_t){0}, 1);
    meters_plan(meters, &plan, false);
    meters->counting = counting_open(plan.events, plan.count, &(pid_t){0}, 1, &plan.types);
}

/* Before the counters are opened, which would count it. */
static int start_tracer(const struct request *request, const char *spool)
{
    g_autofree char *path = g_build_filename(spool, "request", NULL);
    /* A file size limit must not end us. */
    sighandler_t on_limit = signal(SIGXFSZ, SIG_IGN);
    file_publish(path, waiting_write_request, request, &(struct error){""});
    signal(SIGXFSZ, on_limit);
    return tracer_start(spool, path);
}

void run_locally(struct local_run *run, notify_function *notify)
{
    struct error err;
    /* The step's report is then the whole one. */
    if (run->modes != MODE_NONE && is_rank_of_profiled_container())
        execvp(run->argv[0], run->argv);
    prepare_plain(&own_environment);
    g_autofree char *spool = run->modes == MODE_NONE ? NULL : prepare(run, &err);
    if (!spool && run->modes != MODE_NONE) {
        fail(&err, "%s; the command runs without a profile", err.text);
        notify(err.text);
    }

    struct request request = {0};
    describe(&request, run);
    int tracer = spool && (run->modes & MODE_TRACE) ? start_tracer(&request, spool) : -1;
    static struct meters meters;
    static struct watch_order order;
    if (spool)
        begin_meters(&meters, &order, run, &request, spool);
    struct watcher *watcher =
        spool ? watcher_create(spool, &order, &meters, programs_create(spool)) : NULL;
    struct onlookers onlookers = {spool, watcher, spool ? guests_listen(spool) : -1};
    int result = execute_and_measure(run, &onlookers, &request, &err);
    if (onlookers.guests >= 0)
        close(onlookers.guests);
    if (watcher) {
        meters_end(&meters, &order, spool);
        watcher_end(watcher);
        meters_close(&meters);
        watcher_destroy(watcher);
    }
    tracer_end(tracer);
    request.step.wait_status = run->wait_status;
    if (result == 0 && spool && !refuse_lone_rank(spool, notify)) {
        result = deliver_step(&run->folder, &request, spool, notify, &err);
        run->has_report = result == 0;
    }
    if (result < 0)
        notify(err.text);
    if (spool) {
        folder_empty(spool);
        rmdir(spool);
    }
}
