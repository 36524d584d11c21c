/* Finds the back end that fits a library, and loads it. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/abis.h"
#include "common/environment.h"
#include "injector/core/side_stack.h"
#include "injector/front/front.h"

static struct attachment {
    backend_reload *reload; /* of the latest back end */

    /* The address alone would also fit another library, loaded after that one was closed. */
    struct refusal {
        uintptr_t start;
        const char *backend;
        bool was_second;
    } refused;
} attachments[SOURCE_ROWS];

/* NULL if the source has several, and none fits. */
static const char *backend_of(const struct source *source, const struct object *library)
{
    const char *name = source->name;
    for (size_t i = 0; i < sizeof abis / sizeof *abis; i++) {
        if (strcmp(abis[i].source, source->name) != 0)
            continue;
        if (strstr(library->soname, abis[i].soname_part) && object_names(library, abis[i].marker))
            return abis[i].name;
        name = NULL;
    }
    return name;
}

bool has_known_abi(const struct source *source, const struct object *library)
{
    return backend_of(source, library) != NULL;
}

bool find_library_dir(char folder[PATH_MAX])
{
    struct object front;
    const char *own_path = object_at(&front, (uintptr_t)attachments);
    const char *folder_end = NULL;
    for (const char *next = own_path; next && (next = strstr(next, PRELOAD_FOLDER)); next++)
        folder_end = next;
    return folder_end &&
           snprintf(folder, PATH_MAX, "%.*s", (int)(folder_end - own_path), own_path) < PATH_MAX;
}

struct paths {
    char core[PATH_MAX];
    char backend[PATH_MAX];
};

static bool find_paths(const char *backend, struct paths *paths)
{
    if (!find_library_dir(paths->core))
        return false;
    size_t length = strlen(paths->core);
    if (snprintf(paths->backend, PATH_MAX, "%s/backend-%s.so", paths->core, backend) >= PATH_MAX ||
        length + sizeof "/" CORE_LIBRARY_NAME > PATH_MAX)
        return false;
    memcpy(paths->core + length, "/" CORE_LIBRARY_NAME, sizeof "/" CORE_LIBRARY_NAME);
    return access(paths->backend, R_OK) == 0;
}

void *load_library(const char *path, const char *symbol)
{
    /* Linking to these would tie us to libdl before glibc 2.34, or to 2.34 after it. Another
     * tool's wrappers of them will not do: its constructor may not have run yet. */
    __typeof__(dlopen) *open_library = glibc_address("dlopen");
    __typeof__(dlsym) *find_symbol = glibc_address("dlsym");
    __typeof__(dlerror) *take_error = glibc_address("dlerror");
    int flags = RTLD_NOW | RTLD_LOCAL;
    /* Before glibc 2.34 a process need not have libdl. Its libc has the same under other names. */
    if (!open_library) {
        open_library = glibc_address("__libc_dlopen_mode");
        find_symbol = glibc_address("__libc_dlsym");
        flags |= INT_MIN; /* glibc's __RTLD_DLOPEN */
    }
    void *library = open_library && find_symbol ? open_library(path, flags) : NULL;
    void *found = library && symbol ? find_symbol(library, symbol) : library;
    if (!found && take_error)
        take_error();
    return found;
}

/* The core is opened first, by its path. Otherwise the loader would search for it, in each folder
 * of LD_LIBRARY_PATH and so on the shared file system. */
static backend_attach *load_backend(const struct paths *paths, backend_reload **reload)
{
    *reload =
        load_library(paths->core, NULL) ? load_library(paths->backend, BACKEND_RELOAD_NAME) : NULL;
    return *reload ? load_library(paths->backend, BACKEND_ATTACH_NAME) : NULL;
}

int attach(unsigned source_number, uintptr_t address, bool another_is_attached)
{
    const struct source *source = &sources[source_number];
    struct refusal *refused = &attachments[source_number].refused;
    const char *spool = source_spool(source);
    struct object library;
    if (!spool || !object_at(&library, address))
        return 0;
    const char *backend = backend_of(source, &library);
    if (refused->start == library.start && refused->backend == backend &&
        refused->was_second == another_is_attached)
        return 0;
    if (launch_excludes_program()) {
        spool_note_gap(spool, GAP_EXCLUDED, program_invocation_short_name);
        return 0;
    }

    struct paths paths;
    enum gap gap = GAP_CANNOT_ATTACH;
    if (!backend) {
        gap = source->unknown_gap;
    } else if (another_is_attached && !source->takes_copies) {
        gap = source->second_gap;
    } else if (!find_paths(backend, &paths)) {
        gap = GAP_NO_BACKEND;
    } else {
        backend_attach *entry = load_backend(&paths, &attachments[source_number].reload);
        if (entry && entry(&library, spool))
            return 1;
    }
    *refused = (struct refusal){library.start, backend, another_is_attached};
    spool_note_gap(spool, source->takes_copies ? source->unknown_gap : gap, library.soname);
    return 0;
}

__attribute__((visibility("default"))) front_attach jobprof_attach_linked_1;

bool jobprof_attach_linked_1(const struct object *library, const char *abi, const char *spool)
{
    struct paths paths;
    bool has_backend = find_paths(abi, &paths);
    backend_attach *entry =
        has_backend ? load_backend(&paths, &attachments[SOURCE_OF_MPI].reload) : NULL;
    if (entry && entry(library, spool))
        return true;
    spool_note_gap(spool, has_backend ? GAP_CANNOT_ATTACH : GAP_NO_BACKEND, library->soname);
    return false;
}

void tell_of_reload(void)
{
    for (size_t i = 0; i < SOURCE_ROWS; i++) {
        if (attachments[i].reload)
            ASIDE(attachments[i].reload);
    }
}
