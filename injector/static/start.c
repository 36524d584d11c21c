/* Runs as a relinked program starts. Without a profile it only looks through the environment. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "common/abis.h"
#include "formats/release.h"
#include "injector/sources.h"
#include "injector/static/library.h"
#include "injector/static/symbols.h"

/* The archive's own copy of the back end. */
backend_attach jobprof_attach_1;

extern void gcc_parallel(void) __asm__("GOMP_parallel") __attribute__((weak));
extern void llvm_parallel(void) __asm__("__kmpc_fork_call") __attribute__((weak));

static void note_gap(const char *spool, enum gap gap)
{
    spool_note_gap(spool, gap, program_invocation_short_name);
}

/* The flags may be of an earlier release, or for another MPI than the program has. */
static bool flags_fit(const struct object *library)
{
    const char *release = getenv(RELEASE_VARIABLE);
    const struct abi *abi = abis;
    while (strcmp(abi->name, linked_abi) != 0)
        abi++;
    return release && strcmp(release, RELEASE) == 0 && object_symbol(library, abi->marker);
}

static int find_front(struct dl_phdr_info *info, size_t size, void *entry)
{
    (void)size;
    struct object object;
    *(void **)entry =
        object_read(&object, info) ? object_address(&object, FRONT_ATTACH_NAME) : NULL;
    return *(void **)entry != NULL;
}

/* Nothing is preloaded into a program without a loader, so no other source is at work there. */
static void attach_own_backend(const struct object *library, const char *spool)
{
    if (!jobprof_attach_1(library, spool))
        spool_note_gap(spool, GAP_CANNOT_ATTACH, library->soname);
    if (gcc_parallel || llvm_parallel)
        note_gap(spool, GAP_STATIC_OPENMP);
    if (launch_modes() & MODE_IO)
        note_gap(spool, GAP_STATIC_IO);
}

/* Where it can, it takes the installed back end, which shares one record with the other sources. */
static void attach(const char *spool)
{
    struct object host;
    struct object library;
    if (!object_at(&host, (uintptr_t)linked_symbols) || !linked_library_read(&library, &host))
        return;
    front_attach *front = NULL;
    if (launch_excludes_program())
        note_gap(spool, GAP_EXCLUDED);
    else if (!flags_fit(&library))
        note_gap(spool, GAP_OTHER_RELEASE);
    else if (!dl_iterate_phdr(find_front, (void *)&front) && getauxval(AT_BASE))
        note_gap(spool, GAP_NEVER_SEEN);
    else if (!front)
        attach_own_backend(&library, spool);
    else if (front(&library, linked_abi, spool))
        linked_library_export(&host);
}

/* Before the program's own constructors, which may start MPI. A setuid program must make no file
 * where its caller says. */
__attribute__((constructor(101))) static void start(void)
{
    int saved_errno = errno;
    const char *spool = getauxval(AT_SECURE) ? NULL : source_spool(&sources[SOURCE_OF_MPI]);
    if (spool)
        attach(spool);
    errno = saved_errno;
}
