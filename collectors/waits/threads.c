#include "collectors/waits/threads.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "collectors/watcher/ranks.h"

#define MAX_THREADS 32768

/* Of more new ids than this, the earlier have mostly ended, or are other jobs'. */
#define NEWEST_IDS 32

/* Where that thread is, or would be. */
static size_t position(const struct followed_threads *threads, pid_t pid, pid_t id)
{
    size_t low = 0;
    for (size_t high = threads->count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct followed_thread *thread = &threads->all[middle];
        if (thread->pid < pid || (thread->pid == pid && thread->id < id))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t count_of(const struct followed_threads *threads, pid_t pid)
{
    return position(threads, pid + 1, 0) - position(threads, pid, 0);
}

struct followed_thread *threads_main(const struct followed_threads *threads, pid_t pid)
{
    size_t at = position(threads, pid, pid);
    return at < threads->count && threads->all[at].id == pid ? &threads->all[at] : NULL;
}

static bool make_room(struct followed_threads *threads)
{
    if (threads->count < threads->capacity)
        return true;
    size_t capacity = MAX(2 * threads->capacity, 8);
    void *all =
        capacity <= MAX_THREADS ? reallocarray(threads->all, capacity, sizeof *threads->all) : NULL;
    if (!all)
        return false;
    threads->all = all;
    threads->capacity = capacity;
    return true;
}

static void add(struct followed_threads *threads, pid_t pid, pid_t id)
{
    size_t at = position(threads, pid, id);
    if ((at < threads->count && threads->all[at].pid == pid && threads->all[at].id == id) ||
        !make_room(threads))
        return;
    struct followed_thread thread = {.pid = pid, .id = id};
    struct proc_status status;
    if (id == pid && proc_read_status(pid, &status))
        thread.parent = status.parent;
    if (count_of(threads, pid))
        memcpy(thread.record, threads->all[position(threads, pid, 0)].record, sizeof thread.record);
    else
        threads->spool_changed = (struct timespec){0};
    memmove(threads->all + at + 1, threads->all + at, (threads->count++ - at) * sizeof thread);
    threads->all[at] = thread;
}

static void add_process(struct followed_threads *threads, pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *listing = opendir(path);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            add(threads, pid, id);
    }
    closedir(listing);
}

static void take_over_family(struct followed_threads *threads, const struct family *family)
{
    for (size_t i = 0; i < family->count; i++) {
        const struct member *member = &family->members[i];
        if (is_alive(member) &&
            count_of(threads, member->seen.pid) < MAX(member->status.threads, 1))
            add_process(threads, member->seen.pid);
    }
    threads->family_unix_ns = family->polled_unix_ns;
}

static void add_if_ours(struct followed_threads *threads, pid_t id)
{
    char text[512];
    if (!kernel_file_read(text, sizeof text, "/proc/%d/status", id))
        return;
    pid_t pid = (pid_t)kernel_number(text, "Tgid:");
    if (count_of(threads, pid))
        add(threads, pid, id);
    else if (count_of(threads, (pid_t)kernel_number(text, "PPid:")))
        add_process(threads, pid);
}

static void add_newest(struct followed_threads *threads)
{
    char text[128];
    kernel_file_read(text, sizeof text, "/proc/loadavg");
    const char *last = strrchr(text, ' ');
    pid_t last_id = last ? (pid_t)strtol(last, NULL, 10) : 0;
    for (pid_t id = MAX(threads->last_id, last_id - NEWEST_IDS) + 1; id <= last_id; id++)
        add_if_ours(threads, id);
    threads->last_id = last_id;
}

static void find_records(struct followed_threads *threads, const char *step_spool)
{
    struct stat status;
    if (stat(step_spool, &status) != 0 ||
        memcmp(&status.st_mtim, &threads->spool_changed, sizeof status.st_mtim) == 0)
        return;
    threads->spool_changed = status.st_mtim;
    DIR *listing = opendir(step_spool);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        pid_t pid = record_pid(step_spool, entry->d_name);
        char name[RECORD_NAME_SIZE] = "";
        memcpy(name, entry->d_name, MIN(strcspn(entry->d_name, "."), sizeof name - 1));
        /* A process that executes another program makes a record with a later time in its name. */
        for (size_t i = position(threads, pid, 0); i < threads->count && threads->all[i].pid == pid;
             i++) {
            if (strcmp(name, threads->all[i].record) > 0)
                memcpy(threads->all[i].record, name, sizeof name);
        }
    }
    closedir(listing);
}

void threads_find(struct followed_threads *threads, const struct family *family,
                  const char *step_spool)
{
    if (!threads->count || family->polled_unix_ns != threads->family_unix_ns)
        take_over_family(threads, family);
    add_newest(threads);
    find_records(threads, step_spool);
}

void threads_drop_gone(struct followed_threads *threads)
{
    size_t kept = 0;
    for (size_t i = 0; i < threads->count; i++) {
        if (!threads->all[i].has_gone && kept++ != i)
            threads->all[kept - 1] = threads->all[i];
    }
    threads->count = kept;
}
