/* jobprof-watcher JOB_SPOOL: watches a step as the job's user, or is the job's energy meter. The
 * launcher starts it, and its first message says which. It uses libc alone, to stay small.
 *
 * A step's watcher has a socket to slurmstepd as its stdin. It gets the step's facts at once, and
 * again when the tasks have been forked. slurmstepd holds those back, and opens events for it,
 * until it says that it is watching. When the tasks have ended it goes on as the step's helper. */
#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/trace/tracer.h"
#include "collectors/watcher/cgroup.h"
#include "collectors/watcher/guests.h"
#include "collectors/watcher/spool.h"
#include "collectors/watcher/stops.h"
#include "collectors/watcher/watcher.h"
#include "common/environment.h"
#include "common/install.h"
#include "common/modes.h"
#include "common/untraced.h"
#include "formats/clock.h"
#include "runner/options.h"
#include "runner/step_facts.h"

#define PLUGIN STDIN_FILENO

/* The user chooses neither when the meter reads nor whether it goes on. */
#define ENERGY_PERIOD_SECONDS 5

static struct facts facts;
static struct config config;
static struct request request;
static struct watch_order order;
static struct plan plan;
static struct meters meters;
static char step_spool[2 * PATH_MAX];
static pid_t tasks[MAX_WATCHED];
static uint32_t task_count;
static uint64_t held_until_ms; /* after that the tasks have begun, and root opens no more events */

static bool is_still_at(int file, const char *path)
{
    struct stat opened;
    struct stat named;
    return fstat(file, &opened) == 0 && stat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

static bool save_energy(int file, const struct part_energy *energy)
{
    char text[ENERGY_TEXT_SIZE];
    energy_to_text(text, energy);
    return pwrite(file, text, sizeof text, 0) == sizeof text;
}

/* As nobody, who reads nothing of the job's. It ends once the spool has been retired. */
static int meter_energy(const char *job_spool, int totals)
{
    struct error err;
    struct part_energy energy = {0};
    char path[PATH_MAX];
    below(path, job_spool, SPOOL_ENERGY);
    struct energy_meter *meter = energy_meter_take(&facts, facts_text(&facts, "system_root"),
                                                   clock_ns(CLOCK_MONOTONIC), &err);
    if (!meter) {
        SET_TEXT(energy.why, err.text);
        return save_energy(totals, &energy) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    do {
        sleep(ENERGY_PERIOD_SECONDS);
        energy_meter_poll(meter, clock_ns(CLOCK_MONOTONIC));
        energy_meter_read(meter, &energy);
    } while (is_still_at(totals, path) && save_energy(totals, &energy));
    return EXIT_SUCCESS;
}

/* Root knows a task by its index, from 1 on. An event that is only tried goes to the first. */
static int open_through_root(const struct event_order *wanted, const struct core_types *types)
{
    (void)types;
    struct event_order event = *wanted;
    event.task = 1;
    while (wanted->task && (uint32_t)event.task < task_count &&
           tasks[event.task - 1] != wanted->task)
        event.task++;
    struct message message = {.kind = MESSAGE_OPEN_EVENT};
    memcpy(message.text, &event, sizeof event);
    int descriptors[MAX_DESCRIPTORS + 1];
    bool has_reply = deadline_in(0) < held_until_ms && channel_send(PLUGIN, &message, NULL) &&
                     channel_receive(PLUGIN, &message, descriptors, held_until_ms) > 0;
    /* The kernel drops a descriptor that we have no room for. */
    errno = !has_reply ? ETIMEDOUT : message.number < 0 ? (int)-message.number : EMFILE;
    return has_reply ? descriptors[0] : -1;
}

static void make_plan(void)
{
    char resolver[PATH_MAX];
    bool gives_way = facts_number(&facts, "has_access") || uses_counters(request.step.command);
    order.job_id = request.tasks.job_id;
    order.cpus = request.step.cpus;
    order.modes = request.step.modes;
    order.flags = (request.step.flags & STEP_IS_SCRIPT ? WATCH_SCRIPT : 0) |
                  (config.hardware_counters ? 0 : WATCH_NO_HARDWARE) |
                  (gives_way ? WATCH_GIVES_WAY : 0);
    if (config.summary_samples && (config.allowed_modes & ~order.modes & MODE_SAMPLE) && !gives_way)
        order.flags |=
            WATCH_LIGHT_SAMPLES | (is_naming_node(&request.step) ? 0 : WATCH_ONLY_IF_UNEVEN);
    order.flags |= config.allowed_modes & MODE_SAMPLE ? WATCH_STACKS : 0;
    SET_TEXT(order.step, request.step.step);
    SET_TEXT(order.system_root, config.node.system_root);
    SET_TEXT(order.events, facts_text(&facts, "option.profile-mpi-events"));
    install_locate_helper(PKGLIBEXECDIR "/jobprof-events", resolver);
    counters_plan(&plan, &order, resolver);
}

static bool receive_tasks(void)
{
    int none[MAX_DESCRIPTORS + 1];
    facts_clear(&facts);
    if (channel_receive_facts(PLUGIN, &facts, none) != MESSAGE_FACTS ||
        !facts_text(&facts, "cgroups"))
        return false;
    for (const char *pid = NULL;
         task_count < MAX_WATCHED && (pid = facts_next(&facts, "task", pid));)
        tasks[task_count++] = (pid_t)strtol(pid, NULL, 10);
    held_until_ms = facts_number(&facts, "held_until_ms");
    return true;
}

/* Once the hook has stopped waiting, the tasks have begun with some of their counters at best. */
static struct counting *open_counters(void)
{
    struct counting *counting =
        counting_open(plan.events, plan.count, tasks, task_count, &plan.types);
    if (deadline_in(0) < held_until_ms)
        return counting;
    if (counting)
        counting_close(counting);
    for (size_t i = 0; i < plan.count; i++) {
        plan.events[i].code_count = 0;
        event_label_explain(&plan.events[i].label,
                            "the counters were not ready when the tasks had to start",
                            "Ask the admins whether the node or jobprof's install is slow.");
    }
    return counting_open(plan.events, plan.count, tasks, 0, &plan.types);
}

static void open_events(void)
{
    struct cgroup cgroup;
    struct rlimit files;
    /* The launcher cannot raise the limit where root may not. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    events_open_through(open_through_root);
    counters_complete_plan(&plan, &order);
    cgroup_find(&cgroup, CGROUP_MOUNTS, facts_text(&facts, "cgroups"), &order);
    meters_plan(&meters, &plan, cgroup.cpu[0]);
    meters.counting = open_counters();
    if (order.modes & MODE_SAMPLE)
        meters.sampling = sampling_open(&(struct sampling_order){
            step_spool, tasks, task_count, plan.spares_pmu, held_until_ms * NS_PER_MS});
    /* The rings would take locked memory that the user's own perf counts on. */
    if ((order.flags & WATCH_STACKS) && !(order.flags & WATCH_GIVES_WAY))
        meters.faults = faults_open(step_spool, tasks, task_count);
}

static void say(const struct error *note)
{
    struct message line = {.kind = MESSAGE_TEXT};
    for (size_t i = 0; note->text[i]; i++)
        line.text[i] = isprint((unsigned char)note->text[i]) ? note->text[i] : '?';
    if (line.text[0])
        channel_send(PLUGIN, &line, NULL);
}

/* So that a user learns of a misspelt name now, and not when the job has ended. */
static void tell_of_mistakes(void)
{
    struct error note = {""};
    if (request.step.node_index != 0 || (request.step.flags & STEP_BY_DEFAULT) ||
        deadline_in(0) >= held_until_ms)
        return;
    const struct part_sampling *sampling = meters.sampling ? sampling_facts(meters.sampling) : NULL;
    if (sampling && sampling->why[0])
        fail(&note, "cannot sample: %s. %s", sampling->why, sampling->remedy);
    for (size_t i = 0; meters.counting && i < plan.count && !note.text[0]; i++) {
        struct event_label label = counting_label(meters.counting, i);
        if (label.why[0] && label.role != EVENT_BASIC)
            fail(&note, "cannot count %s: %s. %s", label.name, label.why, label.remedy);
    }
    say(&note);
    if ((order.modes & MODE_TRACE) &&
        trace_limit_read(step_variable(&facts, TRACE_LIMIT_VARIABLE), &(unsigned){0}, &note) < 0)
        say(&note);
}

static int start_tracer(void)
{
    char begun[sizeof step_spool + sizeof BEGUN_SUFFIX];
    snprintf(begun, sizeof begun, "%s" BEGUN_SUFFIX, step_spool);
    return order.modes & MODE_TRACE ? tracer_start(step_spool, begun) : -1;
}

/* Returns false if slurmstepd has gone. */
static bool watch_until_told(struct watcher *watcher, int guests)
{
    const char *cgroups = facts_text(&facts, "cgroups");
    watcher_find_cgroup(watcher, cgroups);
    for (uint32_t i = 0; i < task_count; i++)
        watcher_add_task(watcher, tasks[i]);
    struct stops *stops = stops_create(step_spool, cgroups, tasks, task_count);
    unsigned plain_spool_mib = facts_number(&facts, "is_mounted") ? 0 : config.node.spool_max_mib;
    facts_clear(&facts);
    struct message message = {0};
    for (int result = 0; result >= 0 && message.kind != MESSAGE_TASKS_ENDED;) {
        int pause_ms = watcher_poll_if_due(watcher);
        int longest_ms = stops ? stops_poll(stops, watcher_busiest_process(watcher)) : pause_ms;
        if (poll(&(struct pollfd){PLUGIN, POLLIN, 0}, 1, MIN(pause_ms, longest_ms)) > 0)
            result = channel_receive(PLUGIN, &message, NULL, NO_DEADLINE);
        else if (plain_spool_mib)
            quota_enforce(step_spool, plain_spool_mib);
        guests_take(guests, step_spool);
    }
    free(stops);
    return message.kind == MESSAGE_TASKS_ENDED;
}

/* An exec would first have to close the sampling events and the GPUs, which is slow while srun
 * waits. With those we leave, and the plugin starts the helper as a process of its own. */
static void go_on_as_helper(char *job_spool)
{
    char helper[PATH_MAX];
    if (meters.sampling || meters.gpus)
        return;
    if (meters.counting)
        counting_keep_across_exec(meters.counting);
    install_locate_helper(PKGLIBEXECDIR "/jobprof-helper", helper);
    untraced_exec((char *[]){helper, "step", job_spool, NULL}, NULL);
}

static int watch_step(char *job_spool)
{
    struct error err;
    config_take(&config, &facts, NULL);
    if (step_describe(&request, &facts, &config, &err) < 0 || request.step.modes == MODE_NONE)
        return EXIT_SUCCESS;
    snprintf(step_spool, sizeof step_spool, "%s/" SPOOL_USER "/" STEP_SPOOL_FORMAT, job_spool,
             request.step.step);
    if (request.step.modes & MODE_TIMELINE)
        meters.job_energy = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "r");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    make_plan();
    if (!receive_tasks())
        return EXIT_FAILURE;
    open_events();
    /* A task in a container cannot make it. */
    mkdir(step_spool, 0700);
    struct programs *programs = programs_create(step_spool);
    int guests = guests_listen(step_spool);
    tell_of_mistakes();
    channel_send(PLUGIN, &(struct message){.kind = MESSAGE_WATCHING}, NULL);

    int tracer = start_tracer();
    char gpus[GPU_LIST_SIZE];
    step_list_gpus(gpus, &facts);
    meters_begin(&meters, &order, gpus);
    struct watcher *watcher = watcher_create(step_spool, &order, &meters, programs);
    if (!watcher)
        return EXIT_FAILURE;
    bool has_ended = watch_until_told(watcher, guests);
    meters_end(&meters, &order, step_spool);
    watcher_end(watcher);
    tracer_end(tracer);
    if (has_ended)
        go_on_as_helper(job_spool);
    close(PLUGIN);
    meters_close(&meters);
    watcher_destroy(watcher);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    untraced_begin();
    /* In a step that has been granted it, /proc would hide the tasks from us without it. The
     * programs that we start do not need it. */
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_LOWER, PERFMON, 0, 0);
    int descriptors[MAX_DESCRIPTORS + 1];
    int kind =
        argc == 2 && !isatty(PLUGIN) ? channel_receive_facts(PLUGIN, &facts, descriptors) : -1;
    if (kind < 0) {
        fputs("jobprof-watcher is run by jobprof's Slurm plugin, not by hand\n", stderr);
        return EXIT_FAILURE;
    }
    return kind == MESSAGE_METER ? meter_energy(argv[1], descriptors[1]) : watch_step(argv[1]);
}
