#include "runner/waiting.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "formats/clock.h"
#include "formats/trace_chunk.h"
#include "runner/data.h"

/* Each report folder has a room of its own, with one of its steps' requests in it. */
#define ROOM_PREFIX "waiting-"
#define REQUEST_FILE "request"

/* There if a step was, or may have been, ended by a signal, or the job's own step has failed. The
 * epilog's exit code is 0 for a cancelled job, and the extern step is told none. */
#define SIGNALLED_FILE "signalled"

#define OTHER_NODES_SECONDS 5

static int write_request(FILE *stream, const void *request, struct error *err)
{
    (void)err;
    struct request kept = *(const struct request *)request;
    memset(kept.words, 0, sizeof kept.words);
    fwrite(&kept, sizeof kept, 1, stream);
    return 0;
}

int waiting_read_request(const char *path, struct request *request, struct error *err)
{
    g_autoptr(FILE) file = file_open_regular(path, err);
    return file ? request_read(fileno(file), request, err) : -1;
}

static char *room_for(const char *user_spool, const struct request *request)
{
    g_autofree char *place = g_strdup_printf(
        "%u %u %s %s %s", request->step.attempt, request->step.flags & STEP_BY_DEFAULT,
        request->work_dir, request->report_dir, request->folder_pattern);
    g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, place, -1);
    return g_strdup_printf("%s/" ROOM_PREFIX "%s", user_spool, id);
}

static bool went_badly(const struct part_step *step)
{
    return WIFSIGNALED(step->wait_status) || (step->flags & STEP_END_UNSEEN) ||
           (step->wait_status && (step->flags & STEP_ENDS_JOB));
}

static char *part_path(const char *user_spool, const struct request *request)
{
    g_autofree char *room = room_for(user_spool, request);
    g_autofree char *name = data_part_name(&request->step);
    return g_build_filename(room, name, NULL);
}

char *waiting_make_place(const char *user_spool, const struct request *request, const char *name,
                         struct error *err)
{
    g_autofree char *room = room_for(user_spool, request);
    if (mkdir(room, 0700) == 0 || errno == EEXIST)
        return g_build_filename(room, name, NULL);
    fail(err, "cannot make %s: %m", room);
    return NULL;
}

int waiting_add(const char *user_spool, const struct request *request, GBytes *part,
                struct error *err)
{
    g_autofree char *request_path = waiting_make_place(user_spool, request, REQUEST_FILE, err);
    g_autofree char *signalled = waiting_make_place(user_spool, request, SIGNALLED_FILE, err);
    g_autofree char *path = part_path(user_spool, request);
    if (!request_path || !signalled ||
        file_publish_once(request_path, write_request, request, err) < 0 ||
        (went_badly(&request->step) && file_publish_text(signalled, "", err) < 0))
        return -1;
    return file_publish_once(path, file_write_bytes, part, err);
}

GBytes *waiting_find(const char *user_spool, const struct request *request)
{
    struct error err;
    g_autofree char *path = part_path(user_spool, request);
    g_autoptr(FILE) file = file_open_regular(path, &err);
    g_autoptr(GMappedFile) mapped =
        file ? g_mapped_file_new_from_fd(fileno(file), FALSE, NULL) : NULL;
    return mapped ? g_mapped_file_get_bytes(mapped) : NULL;
}

void waiting_remove(const char *user_spool, const struct request *request)
{
    g_autofree char *path = part_path(user_spool, request);
    unlink(path);
}

static bool is_too_short(const char *room, const struct request *request,
                         const struct job_ending *ending)
{
    g_autofree char *signalled = g_build_filename(room, SIGNALLED_FILE, NULL);
    uint64_t now_s = clock_ns(CLOCK_REALTIME) / NS_PER_SECOND;
    return ending->exited_zero && access(signalled, F_OK) != 0 && ending->min_seconds > 0 &&
           now_s < request->job_start_unix_s + ending->min_seconds;
}

/* Another node may have seen a signal that this one has not, or have ended just past the limit. We
 * look once, since NFS would remember that the folder was not there. */
static bool is_kept_by_another_node(const struct request *request, const struct job_ending *ending)
{
    if (!ending->has_other_nodes)
        return false;
    struct folder folder;
    sleep(OTHER_NODES_SECONDS);
    return folder_find(&folder, request);
}

static int copy_files(const char *room, const GPtrArray *names, const struct folder *folder,
                      struct error *err)
{
    int result = 0;
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *waiting = g_build_filename(room, names->pdata[i], NULL);
        g_autofree char *delivered = data_path(folder, names->pdata[i]);
        if (file_publish_once(delivered, file_copy, waiting, err) < 0)
            result = -1;
    }
    return result;
}

static int deliver_room(const char *room, const struct job_ending *ending,
                        struct destination *destination, notify_function *notify, struct error *err)
{
    struct request request;
    g_autofree char *request_path = g_build_filename(room, REQUEST_FILE, NULL);
    g_autoptr(GPtrArray) names = folder_list(room, PART_GLOB, err);
    /* A helper that was killed may have left the room empty. */
    if (!names || waiting_read_request(request_path, &request, err) < 0)
        return names && names->len == 0 ? 0 : -1;
    if (request.step.flags & STEP_BY_DEFAULT) {
        if (ending->work_dir[0] == '/')
            SET_TEXT(request.work_dir, ending->work_dir);
        destination->is_temporary = ending->discards_reports;
        /* Under a report_dir, the usual folder may also hold a report that was asked for. */
        if (destination->is_temporary)
            SET_TEXT(request.folder_pattern, ".jobprof/%j-upload");
        destination->is_too_short =
            is_too_short(room, &request, ending) && !is_kept_by_another_node(&request, ending);
        if (destination->is_too_short || (destination->is_temporary && !ending->outbox[0]))
            return 0;
    }
    destination->is_within_default =
        (request.step.flags & (STEP_BY_DEFAULT | STEP_ALSO_BY_DEFAULT)) == STEP_ALSO_BY_DEFAULT;
    destination->attempt = request.step.attempt;
    destination->umask = request.umask;
    /* A folder that the user has moved or deleted since is not made again. */
    if (names->len == 0) {
        destination->has_folder = folder_find(&destination->folder, &request);
        return 0;
    }
    umask(request.umask);
    if (folder_make(&destination->folder, &request, notify, err) < 0)
        return -1;
    destination->has_folder = true;
    /* These first, since another node merges once all parts are there. */
    g_autoptr(GPtrArray) traces = folder_list(room, TRACE_GLOB, err);
    int result = traces ? copy_files(room, traces, &destination->folder, err) : -1;
    return copy_files(room, names, &destination->folder, err) < 0 ? -1 : result;
}

int waiting_deliver(const char *user_spool, const struct job_ending *ending, GArray *destinations,
                    notify_function *notify, struct error *err)
{
    int result = 0;
    struct error cause;
    g_autoptr(GPtrArray) rooms = folder_list(user_spool, ROOM_PREFIX "*", err);
    for (guint i = 0; rooms && i < rooms->len; i++) {
        g_autofree char *room = g_build_filename(user_spool, rooms->pdata[i], NULL);
        struct destination destination = {0};
        if (deliver_room(room, ending, &destination, notify, &cause) < 0)
            result = fail(err, "%s", cause.text);
        /* Last, in case its folder is also the default one, which has the upload. */
        if (destination.is_within_default)
            g_array_append_val(destinations, destination);
        else
            g_array_prepend_val(destinations, destination);
    }
    return rooms ? result : -1;
}
