/* What was not measured, why, and what to do about it. This topic begins the member `missing` with
 * the gaps that the nodes have noted, and with the nodes and ranks that are absent. */
#include <math.h>
#include <stdlib.h>

#include "aggregator/topics/mpi/mpi.h"
#include "common/text.h"

#define MAX_GAPS_PER_STEP 20
#define MAX_NAMES_IN_TEXT 8
#define MAX_PROBLEMS 10

/* In `why`, a * stands for the gap's detail. */
static const struct explanation {
    const char *what;
    const char *why;
    const char *remedy;
} explanations[GAP_COUNT] = {
    [GAP_UNKNOWN_MPI] = {"MPI calls", "* is not an MPI that jobprof knows",
                         "Use Open MPI 3 or later, or an MPI with MPICH's or the standard ABI."},
    [GAP_NO_BACKEND] = {"MPI calls", "this install of jobprof has no back end for *",
                        "Ask the admins to build jobprof with that MPI's compiler."},
    [GAP_SECOND_MPI] = {"calls straight to a second MPI", "a process loaded * beside another MPI",
                        "Nothing is lost if one is a layer over the other; else link just one."},
    [GAP_CANNOT_ATTACH] = {"MPI calls", "jobprof's back end could not be attached to *",
                           "Ask the admins whether a security policy forbids changing a loaded "
                           "library, or the back end needs a newer C library."},
    [GAP_OLD_HEADER] = {"persistent collectives and other calls new in MPI 4",
                        "jobprof was built with an older release of this MPI",
                        "If the program uses them, ask the admins to rebuild jobprof."},
    [GAP_CONTAINER] = {"MPI calls in a container", "jobprof stays out of what * starts",
                       "Start it with `apptainer exec` or `ch-run`, outside any other container."},
    [GAP_CONTAINERS_OFF] = {"MPI calls in a container",
                            "this site keeps jobprof out of what * starts",
                            "Ask the admins to set containers = yes."},
    [GAP_CONTAINER_LIBC] =
        {"MPI calls in a container",
         "the image that * starts has musl, or no glibc 2.17 or later in the usual place",
         "Build the image on Debian, Ubuntu, Rocky Linux or their like."},
    [GAP_CONTAINER_OPTION] = {"MPI calls in a container",
                              "jobprof cannot safely add its mounts to *",
                              "Run the container without that."},
    [GAP_CONTAINER_MOUNT] = {"MPI calls in a container",
                             "* might have refused jobprof's mounts, as it is set up here",
                             "Ask the admins to see \"Containers\" in jobprof's install guide."},
    [GAP_CONTAINER_HOOK] =
        {"MPI calls in a container", "* has not run jobprof's hook",
         "Ask the admins to add it, as \"Containers\" in jobprof's install guide says."},
    [GAP_STATIC_PROGRAM] =
        {"any MPI calls", "* is statically linked",
         "If it uses MPI, add what `jobprof link-flags` prints to its link line."},
    [GAP_STATIC_MPI] = {"MPI calls", "* has its MPI linked in statically",
                        "Add what `jobprof link-flags` prints to its link line."},
    [GAP_OTHER_RELEASE] = {"MPI calls",
                           "* was linked for another release of jobprof, or another MPI",
                           "Link it again, with what `jobprof link-flags` prints now."},
    [GAP_STATIC_OPENMP] = {"OpenMP's waits", "* has its OpenMP runtime linked in statically",
                           "Link it without -static. Its MPI may stay static."},
    [GAP_STATIC_IO] = {"I/O by file", "* is statically linked",
                       "The totals are the kernel's. Link it dynamically to see its files."},
    [GAP_SPOOL_FULL] = {"some MPI calls",
                        "jobprof's spool folder on a node was full or could not be written",
                        "Ask the admins to check the space in spool_dir."},
    [GAP_SPOOL_GONE] = {"MPI calls", "the step's folder in the node's spool had been removed",
                        "Leave the folder that JOBPROF_SPOOL_* names alone."},
    [GAP_FILE_SIZE_LIMIT] = {"MPI calls", "the file size limit was too low for a rank's record",
                             "Raise `ulimit -f` to 512 or more."},
    [GAP_TABLE_FULL] = {"the bytes of some calls",
                        "a rank had over a million requests open, or ran out of memory",
                        "Finish or free requests sooner."},
    [GAP_FREED_RECEIVE] = {"the bytes of some receives",
                           "their requests were freed before the message arrived",
                           "End them with MPI_Wait or MPI_Test."},
    [GAP_OTHER_WORLD] = {"messages to processes outside MPI_COMM_WORLD",
                         "spawned and connected processes have no rank in this run",
                         "Their bytes are in the figures per function."},
    [GAP_PAUSED] = {"calls during a pause", "the program called MPI_Pcontrol(0)",
                    "Take that call out to profile the whole run."},
    [GAP_UNFINISHED_INIT] = {"the MPI calls of some processes", "* ended inside MPI_Init",
                             "Look at the job's output, and at srun's --mpi option."},
    [GAP_DAMAGED_RECORD] = {"some ranks", "their records in the spool were damaged",
                            "Leave the folder that JOBPROF_SPOOL_* names alone."},
    [GAP_NO_STATUS] = {"the bytes that MPI_Isendrecv received",
                       "this MPI does not fill in the status of that call",
                       "Use MPI_Isend and MPI_Irecv."},
    [GAP_NEVER_SEEN] = {"any MPI calls", "* uses MPI, but was not seen to start it",
                        "If it did start a real MPI, let it keep LD_PRELOAD and the "
                        "JOBPROF_* variables, which "
                        "`env -i` and setuid programs drop."},
    [GAP_EXCLUDED] = {"MPI calls", "the site's default leaves out *",
                      "Ask for a profile with --profile-mpi=summary."},
    [GAP_END_UNSEEN] = {"when and how the step ended",
                        "jobprof's helper did not finish on some node, so the step is known only "
                        "up to its last reading",
                        "Ask the admins to look for its cause in slurmd's log."},
    [GAP_NO_METERS] = {"counters, network and GPUs",
                       "jobprof-watcher stopped before the step ended",
                       "Leave jobprof-watcher running, or ask the admins to run `jobprof check`."},
    [GAP_NO_UNWINDER] = {"stacks, and the call sites of Fortran",
                         "a node or a container has no libunwind.so.8",
                         "Ask the admins to install libunwind, or add it to the image."},
    [GAP_NO_RESOLVER] = {"the functions and lines of call sites",
                         "jobprof-symbols could not be run",
                         "Ask the admins to build jobprof with libdw and libiberty."},
    [GAP_SLOW_SYMBOLS] = {"the functions and lines of some call sites",
                          "the debug information of * is damaged, or takes over 4 s to read",
                          "`addr2line -fCe FILE OFFSET` finds them."},
    [GAP_SSH] = {"any work that came by ssh, and so the job's CPU efficiency and idle nodes",
                 "it is in none of the job's steps", "Start it with srun."},
    [GAP_NO_WAITS] = {"what threads waited for", "a node's kernel has no /proc/PID/schedstat",
                      "Ask the admins for a kernel with CONFIG_SCHED_INFO."},
    [GAP_OPENMP_RUNTIME] = {"OpenMP's waits", "jobprof could not be attached to *",
                            "Use the runtime of GCC, LLVM or Intel."},
    [GAP_OPENMP_TOOL] = {"OpenMP's waits", "* takes one OMPT tool, and has another or allows none",
                         "Run it once without that tool, and without OMP_TOOL."},
    [GAP_OPENMP_FULL] = {"OpenMP's waits", "a process had too many threads, or its record no room",
                         "Use at most 1,024 threads, and have the admins check spool_dir."},
    [GAP_OPENMP_STOPPED] = {"OpenMP's waits", "the step was stopped for a part of its time",
                            "Let it run without a stop."},
    [GAP_DAMAGED_LOG] = {"the detail of some collective calls",
                         "a rank's log of them in the spool was damaged",
                         "Leave the folder that JOBPROF_SPOOL_* names alone."},
};

static const struct resource_gap {
    uint32_t flag;
    struct explanation explanation;
} resource_gaps[] = {
    {NO_CPU_OF_UNWAITED,
     {"CPU time", "processes ended that no parent waited for",
      "Have the program wait for its children, or ask the admins for jobacct_gather/cgroup."}},
    {NO_IO_OF_UNWAITED,
     {"I/O", "processes ended that no parent waited for", "Use --profile-mpi=io."}},
    {NO_STORAGE_OF_FILE_SYSTEM,
     {"the bytes read from and written to storage",
      "the node has a file system whose bytes the kernel does not count", "Use --profile-mpi=io."}},
    {NO_STORAGE_BESIDE_SPOOL,
     {"the bytes written to storage", "jobprof's own records went to a disk too",
      "Ask the admins to put spool_dir on a tmpfs."}},
    {NO_MEMORY_OF_SHARERS,
     {"peak memory", "the processes share memory, and jobprof could not tell how much",
      "Ask the admins for a memory cgroup."}},
    {NO_MEMORY_OF_FILES,
     {"peak memory", "files in memory, as in /dev/shm, may be this step's or another's",
      "Ask the admins for a memory cgroup."}},
    {NO_MEMORY_SO_SOON,
     {"peak memory", "the step ended before its memory was first read", "Run it for longer."}},
};

/* A step notes these, but they concern the whole job. */
static const bool is_of_job[GAP_COUNT] = {[GAP_SSH] = true};

static void gaps_add(GArray *gaps, const struct part_gap *gap, guint most)
{
    for (guint i = 0; i < gaps->len; i++) {
        const struct part_gap *known = &g_array_index(gaps, struct part_gap, i);
        if (known->gap == gap->gap && g_str_equal(known->detail, gap->detail))
            return;
    }
    if (gaps->len < most)
        g_array_append_vals(gaps, gap, 1);
}

static void read_gap(struct reading *at, void *section)
{
    struct part_gap *gap = section;
    TERMINATE(gap->detail);
    if (gap->gap < GAP_COUNT)
        gaps_add(is_of_job[gap->gap] ? at->job->gaps : at->step->gaps, gap, MAX_GAPS_PER_STEP);
}

static void read_rank_gap(struct reading *at, void *section)
{
    const struct part_gap *gap = section;
    if (gap->gap < GAP_COUNT)
        gaps_add(at->run->gaps, &(struct part_gap){.gap = gap->gap}, GAP_COUNT);
}

/* Nothing watches a node that has no step. A job is taken to be there for logins if it has no
 * script, does next to nothing itself, or has had logins at work on its other nodes. */
static bool is_there_for_logins(const struct job *job)
{
    const double idle_cpus = 0.05;
    const double notable_login_ns = 1e9;
    uint32_t flags = 0;
    for (guint i = 0; i < job->steps->len; i++)
        flags |= ((struct step *)job->steps->pdata[i])->facts.flags;
    struct node_use use = nodes_total(job->step_nodes);
    return (flags & STEP_JOB_TAKES_LOGINS) &&
           job->step_nodes->len < g_hash_table_size(job->allocated) &&
           (!(flags & STEP_ENDS_JOB) || (double)use.login_cpu_ns > notable_login_ns ||
            (double)use.cpu_ns < idle_cpus * (double)(use.end_unix_ns - use.start_unix_ns));
}

/* Work by ssh is a gap only in a job of several nodes, and there it may also come from outside. */
static void settle_ssh(struct job *job)
{
    bool has_several_nodes = g_hash_table_size(job->allocated) > 1;
    for (guint i = job->gaps->len; !has_several_nodes && i-- > 0;) {
        if (g_array_index(job->gaps, struct part_gap, i).gap == GAP_SSH)
            g_array_remove_index(job->gaps, i);
    }
    if (is_there_for_logins(job))
        gaps_add(job->gaps, &(struct part_gap){.gap = GAP_SSH}, G_MAXUINT);
}

static void finish(struct job *job)
{
    for (guint i = 0; i < job->steps->len; i++) {
        struct step *step = job->steps->pdata[i];
        step->is_notable |= step->gaps->len > 0;
    }
    settle_ssh(job);
}

static void add_gap(json_t *missing, enum gap gap, const char *detail)
{
    const struct explanation *explanation = &explanations[gap];
    g_auto(GStrv) pieces = g_strsplit(explanation->why, "*", 2);
    g_autofree char *why = g_strjoinv(*detail ? detail : "a library", pieces);
    missing_add(missing, explanation->what, why, explanation->remedy);
}

static void add_gaps(json_t *missing, const GArray *gaps)
{
    bool explains_container = false;
    for (int gap = GAP_CONTAINERS_OFF; gap <= GAP_CONTAINER_HOOK; gap++)
        explains_container |= gaps_have(gaps, gap);
    for (guint i = 0; i < gaps->len; i++) {
        const struct part_gap *gap = &g_array_index(gaps, struct part_gap, i);
        if (gap->gap != GAP_CONTAINER || !explains_container)
            add_gap(missing, gap->gap, gap->detail);
    }
}

/* For g_free. NULL if they are not known. */
static char *missing_node_names(struct step *step)
{
    guint count = 0;
    g_autoptr(GHashTable) missing = missing_nodes(&step, 1);
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(missing, &count);
    qsort(names, count, sizeof *names, compare_node_names);
    if (count <= MAX_NAMES_IN_TEXT)
        return count ? g_strjoinv(", ", names) : NULL;
    names[MAX_NAMES_IN_TEXT] = NULL;
    g_autofree char *first = g_strjoinv(", ", names);
    return g_strdup_printf("%s and %u more", first, count - MAX_NAMES_IN_TEXT);
}

/* The numbers below count that are not in `present`, or NULL if there are none. */
static char *absent_numbers(const GArray *present, int count)
{
    bool *seen = g_new0(bool, (gsize)count);
    for (guint i = 0; i < present->len; i++) {
        if (g_array_index(present, int, i) < count)
            seen[g_array_index(present, int, i)] = true;
    }
    g_autoptr(GArray) absent = g_array_new(FALSE, FALSE, sizeof(int));
    for (int number = 0; number < count; number++) {
        if (!seen[number])
            g_array_append_val(absent, number);
    }
    g_free(seen);
    return absent->len ? text_ranges(absent) : NULL;
}

static void add_resource_gaps(json_t *missing, const struct node_use *use)
{
    for (size_t i = 0; i < G_N_ELEMENTS(resource_gaps); i++) {
        const struct explanation *explanation = &resource_gaps[i].explanation;
        if (use->flags & resource_gaps[i].flag)
            missing_add(missing, explanation->what, explanation->why, explanation->remedy);
    }
    if (use->peak_memory_bytes == NOT_MEASURED && !(use->flags & (NO_MEMORY | NO_MEMORY_SO_SOON)))
        missing_add(missing, "memory, threads and I/O",
                    "jobprof-watcher did not see the step, or an earlier release recorded it",
                    "For a new job, ask the admins to run `jobprof check`.");
}

static void add_step(json_t *missing, struct step *step)
{
    add_gaps(missing, step->gaps);
    if (step->facts.flags & STEP_END_UNSEEN)
        add_gap(missing, GAP_END_UNSEEN, "");
    struct node_use use = nodes_total(step->nodes);
    add_resource_gaps(missing, &use);
    g_autofree char *numbers = absent_numbers(step->node_indices, (int)step->facts.node_count);
    if (step_has_all_nodes(step) || !numbers)
        return;
    g_autofree char *names = missing_node_names(step);
    g_autofree char *why =
        names
            ? g_strdup_printf("no data has come from %s for step %s", names, step->facts.step)
            : g_strdup_printf("no data has come from node %s of step %s, counting its nodes from 0",
                              numbers, step->facts.step);
    missing_add(missing, "some nodes", why,
                "If the step has only just ended, run `jobprof report` again.");
}

static void add_ranks(json_t *missing, const struct run *run)
{
    for (int gap = 0; gap < GAP_COUNT; gap++) {
        if (gaps_have(run->gaps, gap))
            add_gap(missing, gap, "");
    }
    g_autofree char *stopped =
        g_strdup_printf("all of its tasks were stopped for %.1f s, as by SIGSTOP",
                        (double)run->own_stop_ns / NS_PER_SECOND);
    if (run->own_stop_ns)
        missing_add(missing, "a part of the run, in the times of MPI", stopped,
                    "Let it run without a stop.");
    g_autofree char *absent = absent_numbers(run->ranks, run->world_size);
    if (absent) {
        g_autofree char *why = g_strdup_printf("there is no record of rank %s", absent);
        bool all_nodes = true;
        for (guint i = 0; i < run->steps->len; i++)
            all_nodes &= step_has_all_nodes(run->steps->pdata[i]);
        missing_add(missing, "some ranks", why,
                    all_nodes ? "Check that every rank keeps jobprof in its LD_PRELOAD."
                              : "They ran on the nodes that are missing.");
    }
}

static void add_efficiencies(json_t *missing, const struct run *run,
                             const struct efficiency *efficiency)
{
    if (isnan(efficiency->cpu))
        missing_add(missing, "the run's own CPU efficiency",
                    "the CPU time of processes that were killed or left no data is not known",
                    "The table of nodes has it as far as it is known.");
    if (run_is_folded(run))
        missing_add(missing, "parallel efficiency",
                    "each process was a separate MPI program with one rank",
                    "If they were meant to work together, check srun's --mpi option.");
    else if (run->key && isnan(efficiency->parallel))
        missing_add(missing, "parallel efficiency", "it needs all the calls of all ranks",
                    "See what else was not measured.");
}

static void add_own_use(json_t *missing, const struct run *run)
{
    if (nodes_total(run->own_nodes).peak_memory_bytes == NOT_MEASURED &&
        nodes_total(run->step_nodes).peak_memory_bytes != NOT_MEASURED)
        missing_add(missing, "the run's own peak memory",
                    "it fell between two of the readings of its script, which are a second apart",
                    "Start it with srun.");
}

static void summarize_run(json_t *summary, const struct run *run)
{
    struct efficiency efficiency = run_efficiency(run);
    json_t *missing = json_array();
    for (guint i = 0; i < run->steps->len; i++)
        add_step(missing, run->steps->pdata[i]);
    if (run->key)
        add_ranks(missing, run);
    add_efficiencies(missing, run, &efficiency);
    add_own_use(missing, run);
    json_object_set_new(summary, "missing", missing);
}

static void summarize_job(json_t *summary, const struct job *job)
{
    json_t *missing = json_array();
    for (guint i = 0; i < job->problems->len && i < MAX_PROBLEMS; i++)
        missing_add(missing, "a node's data", job->problems->pdata[i],
                    "Restore the file, delete summary.json, and run `jobprof report`.");
    g_autofree char *loss = g_strdup_printf(
        "a node had no room for the data of %u of them, or jobprof was upgraded while they ran",
        job->lost_steps);
    if (job->lost_steps)
        missing_add(missing, "some steps, and so the job's CPU efficiency", loss,
                    "If there was no upgrade, ask the admins to check the space in outbox_dir, and "
                    "outbox_max_mib.");
    add_gaps(missing, job->gaps);
    if (job_has_unprofiled_steps(job))
        missing_add(missing, "some steps, and so the job's CPU efficiency and idle nodes",
                    "they opted out, are excluded by the site, or have a report of their own",
                    "Give --profile-mpi to the job, and not to single steps.");
    json_object_set_new(summary, "missing", missing);
}

static void scrub_gap(void *section)
{
    CLEAR_BEHIND(((struct part_gap *)section)->detail);
}

static void forget_problems(struct job *job)
{
    for (guint i = 0; i < job->problems->len; i++) {
        g_free(job->problems->pdata[i]);
        job->problems->pdata[i] = g_strdup("a file of the report folder cannot be read");
    }
}

static const struct topic_section sections[] = {
    {PART_GAP, sizeof(struct part_gap), read_gap, .upload = UPLOADED, .scrub = scrub_gap},
    {PART_RANK_GAP, sizeof(struct part_gap), read_rank_gap, .upload = UPLOADED, .scrub = scrub_gap},
    {0},
};

static const struct limit limits[] = {{"missing", 100}, {0}};

const struct topic gaps_topic = {
    .sections = sections,
    .finish = finish,
    .summarize_job = summarize_job,
    .summarize_run = summarize_run,
    .limits = limits,
    .uploaded_of_job = "missing(what why remedy)",
    .uploaded_of_run = "missing(what why remedy)",
    .forget_private_texts = forget_problems,
};
