/* Enroot runs its hooks as the user, in the container's new namespaces, before it changes its root.
 * Pyxis then gives each task the container's variables. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/preload.h"
#include "formats/containers.h"
#include "injector/containers/entry.h"
#include "injector/containers/hooks.h"
#include "injector/core/spool.h"

/* The container's own, or else the job's. May be NULL. */
static const char *own_preload(struct entry *entry, FILE *variables)
{
    const char *own = getenv(JOB_PRELOAD_VARIABLE);
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, variables) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, PRELOAD_PREFIX, strlen(PRELOAD_PREFIX)) == 0)
            own = entry_format(entry, "%s", line + strlen(PRELOAD_PREFIX));
    }
    free(line);
    return own;
}

/* We mount it ourselves, since enroot would end the job if it could not. */
static bool add_mount(struct entry *entry, const char *root, const char *inside,
                      const char *outside)
{
    char *path = entry_format(entry, "%s%s", root, inside);
    for (char *slash = path + strlen(root); *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    mkdir(path, 0755);
    return mount(outside, path, NULL, MS_BIND | MS_REC, NULL) == 0;
}

/* All of them or none. A later line wins over an earlier one. */
static bool add_variables(struct entry *entry, const char *path)
{
    struct stat before;
    FILE *file = fopen(path, "r+e");
    if (!file)
        return false;
    const char *lines = entry_format(entry, "\n" PRELOAD_PREFIX "%s\n",
                                     entry_preload(entry, own_preload(entry, file)));
    for (char **variable = entry->variables; *variable; variable++)
        lines = entry_format(entry, "%s%s\n", lines, *variable);
    bool may_write = !entry->lacks_memory && fstat(fileno(file), &before) == 0;
    bool has_written = may_write && pwrite(fileno(file), lines, strlen(lines), before.st_size) ==
                                        (ssize_t)strlen(lines);
    if (may_write && !has_written)
        (void)!ftruncate(fileno(file), before.st_size);
    fclose(file);
    return has_written;
}

void enter_enroot(const char *library_dir)
{
    struct entry entry;
    const char *root = getenv("ENROOT_ROOTFS");
    const char *variables = getenv("ENROOT_ENVIRON");
    if (!root || !variables || !entry_begin(&entry, "enroot", library_dir))
        return;
    spool_note(entry.spool, HOOK_RAN_NOTE);
    if (!entry_suits_image(&entry, root))
        return;
    entry_note_mount(&entry, "/", root);
    entry_note_binds(&entry, getenv(JOB_MOUNTS_VARIABLE));
    /* The command's process is the one that the step knows. */
    entry_settle(&entry, USUAL_FOLDER INNER_SPOOL, USUAL_FOLDER INNER_LIBRARIES, 0);
    if (!add_mount(&entry, root, entry.inner_spool, entry.spool) ||
        !add_mount(&entry, root, entry.inner_library_dir, library_dir) ||
        !add_variables(&entry, variables))
        entry_refuse(&entry, GAP_CONTAINER_MOUNT, NULL);
}
