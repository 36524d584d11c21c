#include "collectors/watcher/ranks.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/hash.h"
#include "formats/progress.h"
#include "formats/record_walk.h"

/* That call MPI at one time. The calls of further ones add only their bytes. */
#define MAX_THREADS 1024

/* A shorter run has too few polls. */
#define LEAST_PROGRESS_SECONDS 3

/* By this share of the time, a rank that the others wait for is less in MPI than they are. */
#define AWAITED_SHARE 0.1

/* What has been put down to a rank so far. */
struct rank {
    char name[RECORD_NAME_SIZE];
    pid_t pid;
    bool was_running; /* so its pid is one of our namespace */
    bool has_ended;
    double seconds;
    double mpi_seconds;
    uint64_t bytes;
    uint64_t calls;
    double weighted_calls;
    struct part_progress *progress; /* may be NULL */
};

struct reading {
    struct record_process process;
    struct record_rank rank;
    uint64_t now_ticks;
    uint64_t bytes;
    uint64_t calls;
    double weighted_calls;
    uint32_t thread_count;
    struct record_thread threads[MAX_THREADS];
    uint64_t ticks[MAX_THREADS];
};

static void take_slot(struct reading *reading, const struct record_function *slot)
{
    reading->bytes += slot->group == GROUP_FILE ? 0 : slot->bytes_out;
    if (slot->group == GROUP_SETUP || slot->thread >= reading->thread_count)
        return;
    if (!(slot->flags & FUNCTION_POLLS)) {
        reading->calls += slot->calls;
        reading->weighted_calls +=
            (double)slot->calls * (uint16_t)hash_add(slot->function, slot->call_site) / UINT16_MAX;
    }
    const struct record_thread *thread = &reading->threads[slot->thread];
    reading->ticks[slot->thread] += slot->ticks;
    if (is_in_call(thread, slot) && !(slot->flags & FUNCTION_POLLS))
        reading->ticks[slot->thread] += excess(reading->now_ticks, thread->entered_ticks);
}

static void take_section(void *context, const struct section *section)
{
    struct reading *reading = context;
    if (section->type == RECORD_PROCESS) {
        section_copy(&reading->process, sizeof reading->process, section);
    } else if (section->type == RECORD_RANK) {
        section_copy(&reading->rank, sizeof reading->rank, section);
        uint64_t end_ticks = rank_end_ticks(&reading->process, &reading->rank);
        reading->now_ticks = end_ticks ? end_ticks : clock_ticks(reading->process.tick_source);
    } else if (section->type == RECORD_THREAD && reading->thread_count < MAX_THREADS) {
        reading->ticks[reading->thread_count] = 0;
        section_copy(&reading->threads[reading->thread_count++], sizeof *reading->threads, section);
    } else if (section->type == RECORD_FUNCTION) {
        struct record_function slot;
        section_copy(&slot, sizeof slot, section);
        take_slot(reading, &slot);
    }
}

/* The busiest thread's, and the wait in MPI_Finalize. */
static uint64_t mpi_ticks(const struct reading *reading)
{
    uint64_t finishing = reading->rank.finishing_ticks;
    uint64_t most = 0;
    for (uint32_t i = 0; i < reading->thread_count; i++)
        most = MAX(most, reading->ticks[i]);
    return most + (finishing ? excess(reading->now_ticks, finishing) : 0);
}

/* Shares what has happened since the rank's last poll among the intervals. */
static void add_progress(struct rank *rank, const struct progress *amounts)
{
    if (!rank->progress && (rank->progress = calloc(1, sizeof *rank->progress)))
        rank->progress->interval_s = 1;
    struct part_progress *progress = rank->progress;
    double to_s = rank->seconds + amounts->seconds;
    if (!progress || !(to_s < INT32_MAX))
        return;
    while (to_s > (double)PROGRESS_INTERVALS * progress->interval_s)
        progress_join_pairs(progress);
    for (unsigned i = 0; i < PROGRESS_INTERVALS; i++) {
        double overlap_s = MIN(to_s, (i + 1.0) * progress->interval_s) -
                           MAX(rank->seconds, (double)i * progress->interval_s);
        if (overlap_s > 0)
            progress_add(&progress->intervals[i], amounts, overlap_s / amounts->seconds);
    }
}

/* A sampled poll's time may come late or be too long, so what does not fit is kept for later. */
static void add_times(struct rank *rank, const struct reading *reading, struct interval *amounts)
{
    const struct record_process *process = &reading->process;
    double tick_s = (double)excess(process->last.monotonic_ns, process->first.monotonic_ns) /
                    NS_PER_SECOND / (double)(excess(process->last.ticks, process->first.ticks) + 1);
    uint64_t until =
        reading->rank.paused_since_ticks ? reading->rank.paused_since_ticks : reading->now_ticks;
    uint64_t ticks = excess(until, reading->rank.ready_ticks + reading->rank.paused_ticks);
    double seconds = MAX((double)ticks * tick_s - rank->seconds, 0);
    double mpi_seconds =
        MIN(MAX((double)mpi_ticks(reading) * tick_s - rank->mpi_seconds, 0), seconds);
    add_progress(rank,
                 &(struct progress){(float)seconds, (float)mpi_seconds,
                                    (float)excess(reading->calls, rank->calls),
                                    (float)MAX(reading->weighted_calls - rank->weighted_calls, 0)});
    rank->calls = reading->calls;
    rank->weighted_calls = reading->weighted_calls;
    rank->seconds += seconds;
    rank->mpi_seconds += mpi_seconds;
    amounts->figures[TIMELINE_RANK_S] += (float)seconds;
    amounts->figures[TIMELINE_MPI_S] += (float)mpi_seconds;
}

/* NULL if it cannot be read. The result lasts until the next call. */
static const struct reading *read_record(const char *step_spool, const char *name,
                                         unsigned segments)
{
    static struct reading reading;
    char path[PATH_MAX];
    memset(&reading, 0, offsetof(struct reading, threads));
    snprintf(path, sizeof path, "%s/%.*s", step_spool, (int)strcspn(name, "."), name);
    return record_walk(path, segments, take_section, &reading, &(struct error){""}) < 0 ? NULL
                                                                                        : &reading;
}

bool record_notes_end(const char *step_spool, const char *file_name)
{
    const struct reading *reading = read_record(step_spool, file_name, 1);
    return reading && rank_end_ticks(&reading->process, &reading->rank);
}

static void follow(struct rank *rank, const char *step_spool, struct interval *amounts)
{
    bool is_running = rank->pid > 0 && (kill(rank->pid, 0) == 0 || errno != ESRCH);
    const struct reading *reading = read_record(step_spool, rank->name, RECORD_MAX_SEGMENTS);
    if (!reading)
        return;
    bool noted_end = rank_end_ticks(&reading->process, &reading->rank) != 0;
    bool was_killed = rank->was_running && !is_running && !noted_end;
    rank->was_running |= is_running;
    rank->has_ended = was_killed || (noted_end && !is_running);
    if (reading->rank.world_size && !was_killed)
        add_times(rank, reading, amounts);
    if (rank->has_ended && rank->seconds < LEAST_PROGRESS_SECONDS) {
        free(rank->progress);
        rank->progress = NULL;
    }
    if (reading->bytes > rank->bytes && reading->bytes <= INT64_MAX) {
        amounts->figures[TIMELINE_MPI_BYTES] += (float)(reading->bytes - rank->bytes);
        rank->bytes = reading->bytes;
    }
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(one, other);
}

/* NULL unless the file is a record's first segment. */
static struct rank *find_rank(struct followed_ranks *ranks, const char *step_spool,
                              const char *file_name)
{
    struct rank wanted = {0};
    size_t length = strcspn(file_name, ".");
    if (strcmp(file_name + length, ".0") != 0 || length >= sizeof wanted.name)
        return NULL;
    memcpy(wanted.name, file_name, length);
    struct rank **found = tfind(&wanted, &ranks->tree, compare_names);
    if (found)
        return *found;
    wanted.pid = record_pid(step_spool, file_name);
    struct rank *rank = wanted.pid ? malloc(sizeof *rank) : NULL;
    if (!rank)
        return NULL;
    *rank = wanted;
    if (tsearch(rank, &ranks->tree, compare_names))
        return rank;
    free(rank);
    return NULL;
}

void ranks_poll(struct followed_ranks *ranks, const char *step_spool, struct interval *amounts)
{
    DIR *listing = opendir(step_spool);
    if (!listing)
        return;
    ranks->calls = ranks->living = 0;
    double shares = 0;
    double least_share = 1;
    pid_t busiest = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct rank *rank = find_rank(ranks, step_spool, entry->d_name);
        if (!rank)
            continue;
        if (!rank->has_ended)
            follow(rank, step_spool, amounts);
        ranks->calls += rank->calls;
        if (!rank->has_ended && rank->seconds > 0) {
            double share = rank->mpi_seconds / rank->seconds;
            ranks->living++;
            shares += share;
            busiest = share < least_share ? rank->pid : busiest;
            least_share = MIN(least_share, share);
        }
    }
    ranks->awaited_pid =
        ranks->living && shares / ranks->living - least_share >= AWAITED_SHARE ? busiest : 0;
    closedir(listing);
}

/* twalk hands on no argument of the caller's. */
static FILE *progress_file;

static void write_progress(const void *node, VISIT visit, int depth)
{
    (void)depth;
    const struct rank *rank = *(struct rank *const *)node;
    if ((visit != postorder && visit != leaf) || !rank->progress ||
        rank->seconds < LEAST_PROGRESS_SECONDS)
        return;
    fwrite(rank->name, sizeof rank->name, 1, progress_file);
    fwrite(rank->progress, sizeof *rank->progress, 1, progress_file);
}

void ranks_write_progress(const void *data, FILE *file)
{
    const struct followed_ranks *ranks = data;
    progress_file = file;
    twalk(ranks->tree, write_progress);
}

static void free_rank(void *rank)
{
    free(((struct rank *)rank)->progress);
    free(rank);
}

void ranks_release(struct followed_ranks *ranks)
{
    tdestroy(ranks->tree, free_rank);
    ranks->tree = NULL;
}

/* Each once, though a record has several segments. */
static void append_ranks(int file, const char *step_spool, DIR *listing,
                         struct watched_process *forgotten, size_t count)
{
    for (const struct dirent *entry; (entry = readdir(listing));) {
        pid_t pid = record_pid(step_spool, entry->d_name);
        for (size_t i = 0; pid > 0 && i < count; i++) {
            if (forgotten[i].pid == pid && write(file, &forgotten[i], sizeof *forgotten) > 0)
                forgotten[i].pid = 0;
        }
    }
}

void ended_ranks_keep(struct family *family, const char *step_spool)
{
    size_t count = family->forgotten_count;
    family->forgotten_count = 0;
    DIR *listing = count ? opendir(step_spool) : NULL;
    if (!listing)
        return;
    int file = openat(dirfd(listing), ENDED_RANKS_FILE,
                      O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_CLOEXEC, 0600);
    if (file >= 0) {
        append_ranks(file, step_spool, listing, family->forgotten, count);
        close(file);
    }
    closedir(listing);
}
