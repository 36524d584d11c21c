/* Slurm's --container. Slurm writes a copy of the bundle's config.json for each task, and then runs
 * the site's command for an OCI runtime. The plugin has left that command our variables. */
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/preload.h"
#include "formats/containers.h"
#include "injector/containers/entry.h"
#include "injector/containers/hooks.h"
#include "injector/core/spool.h"

/* The runtime makes the folders for its mounts. In the image it might not be able to, and they
 * would stay. */
#define FOLDER "/dev" USUAL_FOLDER

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* The last one counts. May be NULL. */
static const char *own_preload(const json_t *variables)
{
    const char *own = NULL;
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const char *variable = json_string_value(json_array_get(variables, i));
        if (variable && strncmp(variable, PRELOAD_PREFIX, strlen(PRELOAD_PREFIX)) == 0)
            own = variable + strlen(PRELOAD_PREFIX);
    }
    return own;
}

/* Returns whether the container has a /dev of its own that can be written to. */
static bool take_mounts(struct entry *entry, const json_t *mounts)
{
    bool has_own_dev = false;
    for (size_t i = 0; i < json_array_size(mounts); i++) {
        const json_t *mount = json_array_get(mounts, i);
        const json_t *options = json_object_get(mount, "options");
        if (*text_at(mount, "source") == '/')
            entry_note_mount(entry, text_at(mount, "destination"), text_at(mount, "source"));
        if (strcmp(text_at(mount, "destination"), "/dev") != 0)
            continue;
        has_own_dev = strcmp(text_at(mount, "type"), "tmpfs") == 0;
        for (size_t j = 0; j < json_array_size(options); j++) {
            const char *option = json_string_value(json_array_get(options, j));
            has_own_dev &= option && strcmp(option, "ro") != 0;
        }
    }
    return has_own_dev;
}

/* Without "ro", which a user's runtime may fail to set. */
static bool add_mount(json_t *mounts, const char *inside, const char *outside)
{
    return json_array_append_new(mounts, json_pack("{s:s, s:s, s:s, s:[s]}", "destination", inside,
                                                   "source", outside, "type", "bind", "options",
                                                   "rbind")) == 0;
}

static bool set_variable(json_t *variables, const char *variable)
{
    for (size_t i = json_array_size(variables); i-- > 0;) {
        const char *other = json_string_value(json_array_get(variables, i));
        if (other && strncmp(other, variable, strcspn(variable, "=") + 1) == 0)
            json_array_remove(variables, i);
    }
    return json_array_append_new(variables, json_string(variable)) == 0;
}

static bool change(struct entry *entry, json_t *mounts, json_t *variables)
{
    /* Our parent is the task: the shell that goes on as the runtime. */
    entry_settle(entry, FOLDER INNER_SPOOL, FOLDER INNER_LIBRARIES, getppid());
    bool is_whole =
        add_mount(mounts, entry->inner_spool, entry->spool) &&
        add_mount(mounts, entry->inner_library_dir, entry->library_dir) &&
        set_variable(variables, entry_format(entry, PRELOAD_PREFIX "%s",
                                             entry_preload(entry, own_preload(variables))));
    for (char **variable = entry->variables; is_whole && *variable; variable++)
        is_whole = set_variable(variables, *variable);
    return is_whole && !entry->lacks_memory;
}

static bool replace(struct entry *entry, const char *path, const json_t *config)
{
    const char *draft = entry_format(entry, "%s.jobprof", path);
    if (json_dump_file(config, draft, JSON_COMPACT) == 0 && rename(draft, path) == 0)
        return true;
    unlink(draft);
    return false;
}

static void enter(const char *path, json_t *config, const char *folder, const char *library_dir)
{
    struct entry entry;
    json_t *mounts = json_object_get(config, "mounts");
    json_t *variables = json_object_get(json_object_get(config, "process"), "env");
    if (!entry_begin(&entry, "Slurm's --container", library_dir))
        return;
    spool_note(entry.spool, HOOK_RAN_NOTE);
    const char *root = text_at(json_object_get(config, "root"), "path");
    root = *root == '/' ? root : entry_format(&entry, "%s/%s", folder, root);
    if (!entry_suits_image(&entry, root))
        return;
    entry_note_mount(&entry, "/", root);
    if (!take_mounts(&entry, mounts) || !change(&entry, mounts, variables) ||
        !replace(&entry, path, config))
        entry_refuse(&entry, GAP_CONTAINER_MOUNT, NULL);
}

void enter_bundle(const char *folder, const char *library_dir)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/config.json", folder);
    /* It has the job's variables, and its copy must be as private. */
    umask(077);
    json_t *config = json_load_file(path, 0, NULL);
    if (config)
        enter(path, config, folder, library_dir);
    json_decref(config);
}
