/* The rules on calls that read and write. Their texts name no file, because findings are uploaded.
 */
#include "aggregator/findings/rule.h"
#include "aggregator/topics/samples/profile.h"
#include "common/names.h"

/* One rank does the I/O if it moves so much, and this share of what all ranks do. */
#define LEAST_BYTES (64 * MIB)
#define MOST_OF_IT 0.9

#define TINY_BYTES 256
#define LEAST_CALLS 100000

/* Half of the usual, since the program's own side of each call is not in its time. */
#define LEAST_TINY_SHARE (NOTABLE_SHARE / 2)

#define LEAST_LOOKUPS 10000

/* A program that reads or writes what it looks up has its reason for them. */
#define LOOKUPS_PER_TRANSFER 4

/* Far below the usual, since the program's own side of each call is not in their time. */
#define LEAST_LOOKUP_SHARE 0.05

/* For each task. A shared file system's one metadata server has all other jobs to answer too. */
#define LOOKUPS_PER_SECOND 1000

/* Where samples in the kernel have no stack, the calls that read and write are given their part of
 * that time, up to this many times their own. */
#define MOST_KERNEL_FACTOR 4

#define SHARED_TYPES "nfs* lustre gpfs beegfs ceph panfs wekafs dvs cifs smb* fuse.*"

/* The run's time, summed over its ranks or tasks. */
static double task_seconds(const struct evidence *evidence)
{
    const struct run *run = evidence->run;
    const struct step *step = run->steps->pdata[0];
    return evidence->elapsed_s * MAX(run->key ? (unsigned)run->world_size : step->tasks, 1);
}

/* For seconds that are summed likewise. */
static double share_of_tasks_time(const struct evidence *evidence, double seconds)
{
    return task_seconds(evidence) > 0 ? MIN(or_zero(seconds) / task_seconds(evidence), 1) : 0;
}

bool find_one_rank_io(const struct evidence *evidence, struct finding *finding)
{
    const json_t *busiest = member_at(evidence->figures, "io.busiest_rank");
    int ranks = evidence->run->world_size;
    if (ranks < 2 || !json_is_object(busiest) || figure_at(busiest, "bytes") < LEAST_BYTES ||
        figure_at(busiest, "share") < MOST_OF_IT || !(evidence->elapsed_s > 0))
        return false;
    double busy = MIN(figure_at(busiest, "time_s") / evidence->elapsed_s, 1);
    if (busy < NOTABLE_SHARE)
        return false;
    finding->share = busy * (ranks - 1) / ranks;
    finding->rank_set = g_strdup_printf("%lld", integer_at(busiest, "rank"));
    finding->text =
        g_strdup_printf("Rank %s moves %.0f%% of the bytes that the ranks read and write, which "
                        "takes %.0f%% of the run.",
                        finding->rank_set, 100 * figure_at(busiest, "share"), 100 * busy);
    finding->advice =
        g_strdup("Let each rank read and write its own part, with MPI-IO, HDF5 or NetCDF.");
    return true;
}

struct tiny {
    double calls;
    double bytes;
    double seconds;
};

static void add_if_tiny(struct tiny *sum, struct tiny flow)
{
    if (!(flow.bytes < TINY_BYTES * flow.calls))
        return;
    sum->calls += flow.calls;
    sum->bytes += flow.bytes;
    sum->seconds += flow.seconds;
}

bool find_tiny_io(const struct evidence *evidence, struct finding *finding)
{
    const json_t *files = member_at(evidence->figures, "io.files");
    struct tiny reads = {0};
    struct tiny writes = {0};
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        add_if_tiny(&reads,
                    (struct tiny){figure_at(file, "system_reads"), figure_at(file, "bytes_read"),
                                  figure_at(file, "read_time_s")});
        add_if_tiny(&writes, (struct tiny){figure_at(file, "system_writes"),
                                           figure_at(file, "bytes_written"),
                                           figure_at(file, "write_time_s")});
    }
    struct tiny tiny = reads.calls > writes.calls ? reads : writes;
    const char *what = reads.calls > writes.calls ? "reads" : "writes";
    if (MIN(reads.calls, writes.calls) > tiny.calls / 10) {
        add_if_tiny(&tiny, reads.calls > writes.calls ? writes : reads);
        what = "reads and writes";
    }
    double loss = share_of_tasks_time(evidence, tiny.seconds);
    if (tiny.calls < LEAST_CALLS || loss < LEAST_TINY_SHARE)
        return false;
    finding->share = loss;
    finding->text = g_strdup_printf(
        "%s %s of files move %.0f B each on average, and take %.0f%% of the run.",
        count_label(whole_number(tiny.calls)).text, what, tiny.bytes / tiny.calls, 100 * loss);
    finding->advice = g_strdup("Read and write through a buffer, and do not flush after each line "
                               "or record.");
    return true;
}

static double lookups_in(const json_t *row)
{
    return figure_at(row, "opens") + figure_at(row, "stats");
}

static double shared_lookups(const struct evidence *evidence)
{
    const json_t *systems = member_at(evidence->figures, "io.file_systems");
    double lookups = 0;
    for (size_t i = 0; i < json_array_size(systems); i++) {
        const json_t *system = json_array_get(systems, i);
        lookups += name_is_listed(SHARED_TYPES, text_at(system, "type")) ? lookups_in(system) : 0;
    }
    return lookups;
}

bool find_lookup_storm(const struct evidence *evidence, struct finding *finding)
{
    const json_t *all = member_at(evidence->figures, "io.all_files");
    if (!json_is_object(all))
        return false;
    double lookups = lookups_in(all);
    double transfers = figure_at(all, "system_reads") + figure_at(all, "system_writes");
    double loss = share_of_tasks_time(evidence, figure_at(all, "lookup_time_s"));
    bool floods_server =
        shared_lookups(evidence) >= MAX(LEAST_LOOKUPS, LOOKUPS_PER_SECOND * task_seconds(evidence));
    bool is_in_vain = loss >= LEAST_LOOKUP_SHARE && lookups >= LOOKUPS_PER_TRANSFER * transfers;
    bool is_slow = loss >= NOTABLE_SHARE && evidence->elapsed_s >= LEAST_SECONDS;
    if (lookups < LEAST_LOOKUPS || !(floods_server || is_in_vain || is_slow))
        return false;
    finding->share = loss;
    finding->text = g_strdup_printf(
        "%s calls that open or look up a file, of which %s find none, take %.0f%% of the run.%s",
        count_label(whole_number(lookups)).text, count_label(integer_at(all, "not_found")).text,
        100 * loss,
        floods_server ? " That many can slow down a shared file system for everyone." : "");
    finding->advice = g_strdup("Shorten search paths, start an interpreter once and not for each "
                               "item, and keep many small files in one archive.");
    return true;
}

/* Of the CPU time. Sets the function that has most of it. */
static double share_in_io_calls(const struct profile *profile, const struct hot_function **most)
{
    double samples = 0;
    for (guint i = 0; i < profile->functions->values->len; i++) {
        const struct hot_function *function = profile->functions->values->pdata[i];
        *most = !*most || function->io_samples > (*most)->io_samples ? function : *most;
        samples += function->io_samples;
    }
    const double *as = profile->samples_as;
    double in_libraries = fmax(as[KIND_SYSTEM] + as[KIND_MPI] + as[KIND_OPENMP], 1);
    double factor = fmin(profile->ownerless_as[KIND_KERNEL] / in_libraries, MOST_KERNEL_FACTOR);
    return fmin(samples * (1 + factor) / fmax(profile->root.total_samples, 1), 1);
}

/* This needs no io mode. */
bool find_costly_io_calls(const struct evidence *evidence, struct finding *finding)
{
    if (!(figure_at(evidence->figures, "sampling.samples") >= LEAST_SAMPLES))
        return false;
    const struct profile *profile = profile_of_run(evidence->run);
    const struct hot_function *most = NULL;
    double share = share_in_io_calls(profile, &most);
    finding->share = share_of_length(evidence, share);
    bool is_found = most && finding->share >= HOT_SHARE;
    if (is_found) {
        g_autofree char *name = place_at(finding, most->frame.function, "", 0);
        finding->text = g_strdup_printf("About %.0f%% of the CPU time goes to calls that read, "
                                        "write or format, most of all from %s.",
                                        100 * share, name);
        finding->advice = g_strdup(
            "Do not flush after each line, read and write in larger pieces, and use a binary "
            "format for many numbers. --profile-mpi=io shows each file.");
    }
    return is_found;
}
