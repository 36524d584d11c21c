#include "runner/finish.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "formats/part_writer.h"
#include "runner/data.h"
#include "runner/deliver.h"
#include "runner/index.h"
#include "runner/publish.h"
#include "runner/upload.h"
#include "runner/waiting.h"

/* How long the node with the claim waits for the others' parts. */
#define PARTS_WAIT_SECONDS 20

/* How long the others wait for it, before they take it for dead. */
#define CLAIM_SECONDS 60

/* A node that comes after a temporary folder has gone cannot add to it. */
#define STRAGGLER_SECONDS 5

#define FIRST_PAUSE_US 10000
#define LONGEST_PAUSE_US 3000000

struct finish {
    const struct destination *destination;
    const struct finisher *finisher;
    bool uploads;
    char *claim;
};

/* The pauses grow, so that a thousand nodes do not keep the file server busy. */
static bool wait_until(bool (*is_so)(const struct finish *), const struct finish *finish,
                       int seconds)
{
    gint64 deadline_us = g_get_monotonic_time() + (gint64)seconds * G_USEC_PER_SEC;
    for (gulong pause_us = FIRST_PAUSE_US; !is_so(finish); pause_us *= 2) {
        if (g_get_monotonic_time() > deadline_us)
            return false;
        pause_us = MIN(pause_us, LONGEST_PAUSE_US);
        g_usleep(pause_us);
    }
    return true;
}

static bool has_all_parts(const struct finish *finish)
{
    const struct destination *destination = finish->destination;
    return data_has_ending(&destination->folder, destination->attempt) ||
           data_has_whole_steps(&destination->folder, destination->attempt);
}

static bool claim_is_gone(const struct finish *finish)
{
    return access(finish->claim, F_OK) != 0;
}

static bool claim_is_over(const struct finish *finish)
{
    struct stat status;
    return stat(finish->claim, &status) != 0 || time(NULL) - status.st_mtime > CLAIM_SECONDS;
}

static bool is_finished(const struct finish *finish)
{
    const struct destination *destination = finish->destination;
    return data_has_ending(&destination->folder, destination->attempt) &&
           report_is_current(&destination->folder) && claim_is_gone(finish);
}

static int write_ending(FILE *stream, const void *job, struct error *err)
{
    return part_writer_close(part_writer_open_ending(stream, job), err);
}

static int add_ending(const struct finish *finish, struct error *err)
{
    const struct destination *destination = finish->destination;
    if (data_has_ending(&destination->folder, destination->attempt))
        return 0;
    /* Without an answer the part is written all the same, so that no other node asks again. */
    struct part_job job;
    finish->finisher->ask(&job);
    job.attempt = destination->attempt;
    g_autofree char *name = data_ending_name(destination->attempt);
    g_autofree char *path = data_path(&destination->folder, name);
    return file_publish(path, write_ending, &job, err);
}

static int upload(const struct finish *finish, struct error *err)
{
    const struct destination *destination = finish->destination;
    uint32_t revision = 0;
    if (!finish->uploads)
        return 0;
    char *summary = upload_make(&destination->folder, destination->attempt, &revision, err);
    if (!summary)
        return -1;
    finish->finisher->upload(summary, revision);
    free(summary);
    return 0;
}

static void remove_folder(const struct folder *folder)
{
    g_autofree char *parent = g_path_get_dirname(folder->path);
    folder_empty(folder->path);
    rmdir(folder->path);
    rmdir(parent);
}

/* Each stage is of use without the others. */
static int finish_for_all(const struct finish *finish, struct error *err)
{
    const struct folder *folder = &finish->destination->folder;
    bool is_temporary = finish->destination->is_temporary;
    if (is_temporary && finish->finisher->ending->has_other_nodes)
        sleep(STRAGGLER_SECONDS);
    wait_until(has_all_parts, finish, PARTS_WAIT_SECONDS);
    int result = add_ending(finish, err);
    struct error later;
    if (!is_temporary) {
        int packed = data_pack(folder, &later);
        g_autoptr(json_t) summary = publish_report(folder, &later);
        if (packed < 0 || !summary)
            result = fail(err, "%s", later.text);
    }
    if (upload(finish, &later) < 0)
        result = fail(err, "%s", later.text);
    if (!is_temporary)
        index_add(folder);
    else if (result == 0)
        remove_folder(folder);
    return result;
}

/* The claim only saves work: two nodes that both have it do no harm. So after a failure of ours we
 * take it at once, whoever has it. */
static int finish_folder(struct finish *finish, struct error *err)
{
    umask(finish->destination->umask);
    g_autofree char *claim = data_path(&finish->destination->folder, ".claim");
    finish->claim = claim;
    for (bool takes_over = finish->finisher->is_retry; takes_over || !is_finished(finish);) {
        if (mkdir(claim, 0777) == 0 || (errno == EEXIST && takes_over)) {
            int result = finish_for_all(finish, err);
            if (rmdir(claim) != 0 && errno != ENOENT)
                return fail(err, "cannot remove %s: %m", claim);
            return result;
        }
        if (errno != EEXIST)
            return errno == ENOENT ? 0 : fail(err, "cannot make %s: %m", claim);
        wait_until(claim_is_over, finish, CLAIM_SECONDS);
        takes_over = !claim_is_gone(finish);
    }
    return 0;
}

static void describe(struct outcome *outcome, const struct destination *destination)
{
    if (destination->is_too_short) {
        outcome->kind = OUTCOME_TOO_SHORT;
        fail(&outcome->detail, "no report, since it was short and went well");
    } else if (destination->is_temporary) {
        fail(&outcome->detail, "no report is kept");
    } else if (destination->has_folder) {
        outcome->kind = OUTCOME_DONE;
        fail(&outcome->detail, "the report is in %s", destination->folder.path);
    }
}

struct outcome finish_job(const char *user_spool, const struct finisher *finisher)
{
    struct outcome outcome = {OUTCOME_DONE, {"nothing was left to deliver"}};
    struct outcome failure = {OUTCOME_FAILED, {""}};
    struct error err;
    g_autoptr(GArray) destinations = g_array_new(FALSE, FALSE, sizeof(struct destination));
    if (end_abandoned_steps(user_spool, finisher->notify, &err) < 0)
        failure.detail = err;
    if (waiting_deliver(user_spool, finisher->ending, destinations, finisher->notify, &err) < 0)
        failure.detail = err;
    bool has_whole_report = false;
    for (guint i = 0; i < destinations->len; i++) {
        const struct destination *destination = &g_array_index(destinations, struct destination, i);
        has_whole_report |= destination->has_folder && !destination->is_within_default;
    }
    for (guint i = 0; i < destinations->len; i++) {
        const struct destination *destination = &g_array_index(destinations, struct destination, i);
        bool uploads =
            finisher->ending->outbox[0] && !(destination->is_within_default && has_whole_report);
        if (destination->has_folder &&
            finish_folder(&(struct finish){destination, finisher, uploads, NULL}, &err) < 0)
            failure.detail = err;
        if (!destination->is_too_short || destinations->len == 1)
            describe(&outcome, destination);
    }
    return failure.detail.text[0] ? failure : outcome;
}
