#include "runner/deliver.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/collect.h"
#include "common/files.h"
#include "common/modes.h"
#include "formats/clock.h"
#include "runner/data.h"
#include "runner/index.h"
#include "runner/publish.h"
#include "runner/spool_names.h"
#include "runner/waiting.h"

#define MANY_STEPS 100
#define STEPS_PER_SECOND_OF_DELAY 100

void request_add_user(struct request *request)
{
    const struct passwd *entry = getpwuid(geteuid());
    if (entry)
        SET_TEXT(request->step.user, entry->pw_name);
    else
        g_snprintf(request->step.user, sizeof request->step.user, "%u", geteuid());
    if (entry && !request->home[0])
        SET_TEXT(request->home, entry->pw_dir);
}

static GBytes *collect(const struct request *request, const char *step_spool, struct error *err)
{
    char *part = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&part, &size);
    if (!memory) {
        fail(err, "cannot collect a part: %m");
        return NULL;
    }
    int result =
        collect_part(memory, &(struct collection){.request = request, .spool = step_spool}, err);
    if (fclose(memory) != 0 && result == 0)
        result = fail(err, "cannot collect a part: %m");
    g_autoptr(GBytes) bytes = g_bytes_new_take(part, size);
    return result == 0 ? g_steal_pointer(&bytes) : NULL;
}

static int deliver_part(struct folder *folder, const struct request *request, GBytes *part,
                        notify_function *notify, struct error *err)
{
    if (folder_make(folder, request, notify, err) < 0)
        return -1;
    g_autofree char *name = data_part_name(&request->step);
    g_autofree char *path = data_path(folder, name);
    return file_publish_once(path, file_write_bytes, part, err);
}

/* A merge reads all of the job's parts, so one after each of many short steps would take ever
 * longer. Their report is brought up to date now and then, and at the job's end. */
static bool merge_can_wait(const struct folder *folder, const struct part_step *step)
{
    struct stat status;
    gint64 earlier_steps = g_ascii_strtoll(step->step, NULL, 10);
    g_autofree char *path = g_build_filename(folder->path, "summary.json", NULL);
    return earlier_steps >= MANY_STEPS && stat(path, &status) == 0 &&
           ABS(time(NULL) - status.st_mtime) <= earlier_steps / STEPS_PER_SECOND_OF_DELAY;
}

static int merge_if_whole(const struct folder *folder, const struct part_step *step,
                          struct error *err)
{
    if (merge_can_wait(folder, step) || !data_has_whole_step(folder, step))
        return 0;
    g_autoptr(json_t) summary = publish_report(folder, err);
    return summary ? 0 : -1;
}

/* The report comes first, since the home may hang. */
static int merge_and_index(const struct folder *folder, const struct part_step *step,
                           struct error *err)
{
    int result = merge_if_whole(folder, step, err);
    /* A tracer is the first to use a folder, and leaves the index to us. */
    if (folder->is_first_use || ((step->modes & MODE_TRACE) && step->node_index == 0))
        index_add(folder);
    return result;
}

int deliver_step(struct folder *folder, const struct request *request, const char *step_spool,
                 notify_function *notify, struct error *err)
{
    g_autoptr(GBytes) part = collect(request, step_spool, err);
    if (!part || deliver_part(folder, request, part, notify, err) < 0)
        return -1;
    return merge_and_index(folder, &request->step, err);
}

static void remove_records(const char *step_spool)
{
    g_autofree char *begun = g_strconcat(step_spool, BEGUN_SUFFIX, NULL);
    unlink(begun);
    folder_empty(step_spool);
    rmdir(step_spool);
}

static int keep_part(const char *user_spool, const struct request *request, GBytes *part,
                     const char *step_spool, struct error *err)
{
    int result = waiting_add(user_spool, request, part, err);
    /* The records themselves may have filled the spool. */
    if (result < 0) {
        folder_empty(step_spool);
        result = waiting_add(user_spool, request, part, err);
    }
    if (result == 0)
        remove_records(step_spool);
    return result;
}

/* The part goes to the spool first, since the job may end while we wait for the file system. */
int end_step(struct request *request, const char *user_spool, notify_function *notify,
             struct error *err)
{
    request_add_user(request);
    g_autofree char *step_spool =
        g_strdup_printf("%s/" STEP_SPOOL_FORMAT, user_spool, request->step.step);
    g_autoptr(GBytes) part = waiting_find(user_spool, request);
    if (!part && !(part = collect(request, step_spool, err)))
        return -1;
    if (request->step.flags & STEP_ALSO_BY_DEFAULT) {
        struct request by_default = *request;
        by_default.step.flags |= STEP_BY_DEFAULT;
        by_default.folder_pattern[0] = '\0';
        waiting_add(user_spool, &by_default, part, err);
    }
    int result = keep_part(user_spool, request, part, step_spool, err);
    if (request->step.flags & (STEP_BY_DEFAULT | STEP_END_UNSEEN))
        return result;
    struct folder folder;
    umask(request->umask);
    if (deliver_part(&folder, request, part, notify, err) < 0)
        return -1;
    waiting_remove(user_spool, request);
    remove_records(step_spool);
    return merge_and_index(&folder, &request->step, err);
}

int end_abandoned_steps(const char *user_spool, notify_function *notify, struct error *err)
{
    int result = 0;
    g_autoptr(GPtrArray) names = folder_list(user_spool, "*" BEGUN_SUFFIX, err);
    for (guint i = 0; names && i < names->len; i++) {
        struct request request;
        g_autofree char *path = g_build_filename(user_spool, names->pdata[i], NULL);
        if (waiting_read_request(path, &request, &(struct error){""}) < 0)
            continue;
        g_autofree char *step_spool = g_strndup(path, strlen(path) - strlen(BEGUN_SUFFIX));
        g_autofree struct watch_file *last = watch_read(step_spool);
        uint64_t end_unix_ns = last->watch.unix_ns ? last->watch.unix_ns : clock_ns(CLOCK_REALTIME);
        struct part_step *step = &request.step;
        step->flags |= STEP_END_UNSEEN;
        step->elapsed_ns = MAX(end_unix_ns, step->start_unix_ns) - step->start_unix_ns;
        step->cpu_ns = NOT_MEASURED;
        if (end_step(&request, user_spool, notify, err) < 0)
            result = -1;
    }
    return result;
}

int end_launch(struct request *request, struct error *err)
{
    request_add_user(request);
    struct folder folder;
    if (!folder_find(&folder, request) || merge_can_wait(&folder, &request->step))
        return 0;
    g_autoptr(GPtrArray) parts = data_list(&folder, err);
    /* The nodes have told the user why there is nothing. */
    if (!parts || parts->len == 0)
        return 0;
    g_autoptr(json_t) summary = current_summary(&folder, err);
    return summary ? 0 : -1;
}
