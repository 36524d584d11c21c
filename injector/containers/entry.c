#include "injector/containers/entry.h"

#include <glob.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/hash.h"
#include "common/modes.h"
#include "common/preload.h"
#include "formats/containers.h"
#include "formats/release.h"
#include "injector/core/guest.h"
#include "injector/core/launch.h"
#include "injector/core/spool.h"

bool entry_refuse(const struct entry *entry, enum gap reason, const char *cause)
{
    char detail[96];
    snprintf(detail, sizeof detail, "%s%s%s", entry->runtime, cause ? " " : "", cause ? cause : "");
    /* An option's value may be private, and a note's name can have no slash. */
    detail[strcspn(detail, "=/")] = '\0';
    spool_note_gap(entry->spool, GAP_CONTAINER, entry->runtime);
    spool_note_gap(entry->spool, reason, detail);
    return false;
}

bool entry_begin(struct entry *entry, const char *runtime, const char *library_dir)
{
    *entry = (struct entry){
        .runtime = runtime, .spool = spool_from_environment(), .library_dir = library_dir};
    /* MPICH's mpirun hands the variable on to nodes that have no such folder. */
    if (!entry->spool || access(entry->spool, W_OK | X_OK) != 0)
        return false;
    if (getenv(NO_CONTAINERS_VARIABLE))
        return entry_refuse(entry, GAP_CONTAINERS_OFF, NULL);
    if (getenv(OUTER_SPOOL_VARIABLE))
        return entry_refuse(entry, GAP_CONTAINER, NULL);
    if (launch_excludes_program())
        return entry_refuse(entry, GAP_EXCLUDED, NULL);
    /* Lists of mounts and of variables are split or expanded at these. */
    static const char special[] = ":,$`\"\\ \t\n";
    if (*library_dir != '/' || strpbrk(library_dir, special) || strpbrk(entry->spool, special))
        return entry_refuse(entry, GAP_CONTAINER_MOUNT, NULL);
    return true;
}

char *entry_format(struct entry *entry, const char *format, ...)
{
    static char nothing[1];
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    entry->lacks_memory |= length < 0;
    return length < 0 ? nothing : text;
}

/* The one that spool_from_environment has chosen, as the text before its value. */
static char *spool_variable(struct entry *entry)
{
    char **variable = environ;
    while (*variable + strcspn(*variable, "=") + 1 != entry->spool)
        variable++;
    return entry_format(entry, "%.*s", (int)(entry->spool - *variable), *variable);
}

void entry_settle(struct entry *entry, const char *inner_spool, const char *inner_library_dir,
                  pid_t runtime)
{
    static const char *const handed_on[] = {
        MODES_VARIABLE,    RELEASE_VARIABLE,  FILTER_VARIABLE,    CALLS_VARIABLE,
        LOG_ROOM_VARIABLE, EXCLUDED_VARIABLE, TEST_CLOCK_VARIABLE};
    char pids[PID_NAMESPACE_SIZE];
    char **next = entry->variables;
    guest_name_namespace(pids);
    entry->libraries =
        launch_modes() & MODE_IO ? FRONT_LIBRARY_NAME " " IO_LIBRARY_NAME : FRONT_LIBRARY_NAME;
    entry->inner_spool = inner_spool;
    entry->inner_library_dir = inner_library_dir;
    entry_note_mount(entry, inner_library_dir, entry->library_dir);
    *next++ = entry_format(entry, "%s%s", spool_variable(entry), inner_spool);
    *next++ = entry_format(entry, OUTER_SPOOL_VARIABLE "=%s", entry->spool);
    *next++ = entry_format(entry, OUTER_PIDS_VARIABLE "=%s", pids[0] ? pids : "unknown");
    *next++ = entry_format(entry, RUNTIME_PID_VARIABLE "=%d", runtime);
    for (size_t i = 0; i < sizeof handed_on / sizeof *handed_on; i++) {
        const char *value = getenv(handed_on[i]);
        if (value)
            *next++ = entry_format(entry, "%s=%s", handed_on[i], value);
    }
}

const char *entry_preload(struct entry *entry, const char *own)
{
    char *preload = entry_format(entry, "%s", own ? own : "");
    /* A script may have handed on all of the job's. */
    preload_remove(preload);
    char *names = entry_format(entry, "%s", entry->libraries);
    for (const char *name; (name = strsep(&names, " "));)
        preload = entry_format(entry, "%s%s%s" CONTAINER_PRELOAD_FOLDER "%s", preload,
                               *preload ? ":" : "", entry->inner_library_dir, name);
    return preload;
}

static bool has_match(const char *pattern)
{
    glob_t found;
    bool has_any = glob(pattern, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return has_any;
}

bool entry_suits_image(struct entry *entry, const char *root)
{
    /* From outside, a link to the loader may lead nowhere. */
    const char *loader = entry_format(entry, "%s" GLIBC_LOADER, root);
    bool suits = access(loader, F_OK) == 0 || readlink(loader, (char[1]){0}, 1) > 0;
    char *patterns = entry_format(entry, OLD_LOADERS);
    for (const char *pattern; suits && (pattern = strsep(&patterns, " "));)
        suits = !has_match(entry_format(entry, "%s%s", root, pattern));
    return suits || entry_refuse(entry, GAP_CONTAINER_LIBC, NULL);
}

/* All ranks make the same notes, and the first wins. */
static void note(struct entry *entry, const char *name, const char *text)
{
    (void)!symlink(text, entry_format(entry, "%s/%s", entry->spool, name));
}

void entry_note_mount(struct entry *entry, const char *inside, const char *outside)
{
    char *whole = realpath(outside, NULL);
    if (whole && *inside == '/' && strcmp(whole, inside) != 0) {
        const char *text = entry_format(entry, "%s\n%s", inside, whole);
        note(entry, entry_format(entry, MOUNT_NOTE_PREFIX "%" PRIx64, hash_text(text)), text);
    }
    free(whole);
}

void entry_note_binds(struct entry *entry, const char *list)
{
    char *rest = list ? entry_format(entry, "%s", list) : NULL;
    for (char *bind; (bind = strsep(&rest, ","));) {
        const char *outside = strsep(&bind, ":");
        entry_note_mount(entry, bind ? strsep(&bind, ":") : outside, outside);
    }
}

void entry_note_unsquashfs(struct entry *entry, const char *folders)
{
    char *rest = entry_format(entry, "%s", folders);
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        const char *program = entry_format(entry, "%s/unsquashfs", folder);
        if (*folder == '/' && access(program, X_OK) == 0) {
            note(entry, UNSQUASHFS_NOTE, program);
            return;
        }
    }
}
