/* All that runs inside a user's process. A source is a folder that records one subject, and a row
 * of the table here. front/ is preloaded into every process, and attaches a source when its library
 * is loaded. core/ has what the sources share, and elf/ the means to get between a program and the
 * functions that it calls. */
#ifndef JOBPROF_INJECTOR_SOURCES_H
#define JOBPROF_INJECTOR_SOURCES_H

#include "common/modes.h"
#include "injector/core/launch.h"
#include "injector/core/spool.h"
#include "injector/elf/object.h"

enum source_number {
    SOURCE_OF_MPI,
    SOURCE_OF_OPENMP,
    SOURCE_OF_IO
};

/* Names are arrays: pointers would need relocating in every process. */
static const struct source {
    /* Its back end is backend-NAME.so, unless common/abis.h has several for it to choose from. */
    char name[8];
    unsigned modes; /* any of these turns it on; 0 if it is always on */

    /* Its library has this in its file's name, and defines that function, which the back end must
     * redirect. Both are empty for a source that stands before libc. That is itself preloaded, and
     * starts at the first call, which may come before the front library's start. */
    char file_name_part[8];
    char marker[24];

    enum gap unknown_gap; /* for a library that no back end fits */
    enum gap second_gap;  /* for one that comes beside another, and may be a layer over it */

    /* Its one back end takes any number of libraries, and unknown_gap is for any failure. */
    bool takes_copies;
} sources[] = {
    /* Stub MPIs and most PMPI tools define MPI_Init alone. */
    [SOURCE_OF_MPI] = {"mpi", 0, "mpi", "PMPI_Init", GAP_UNKNOWN_MPI, GAP_SECOND_MPI},
    [SOURCE_OF_OPENMP] = {"openmp", 0, "omp", "GOMP_ordered_start", GAP_OPENMP_RUNTIME,
                          .takes_copies = true},
    [SOURCE_OF_IO] = {.name = "io", .modes = MODE_IO},
};

#define SOURCE_ROWS (sizeof sources / sizeof *sources)

/* The spool folder if the source is on in this process, and else NULL. */
static inline const char *source_spool(const struct source *source)
{
    return !source->modes || (launch_modes() & source->modes) ? spool_from_environment() : NULL;
}

/* A back end exports these two. The first sends the library's calls through it, or returns false
 * with the library as it was. The name changes with the arguments' layout, since an upgrade can put
 * a new back end beside a front library that is already loaded. */
#define BACKEND_ATTACH_NAME "jobprof_attach_1"
typedef bool backend_attach(const struct object *library, const char *spool);

/* Says that a library has been loaded since another was closed, and so may lie where that one did.
 * None of its code has run yet. */
#define BACKEND_RELOAD_NAME "jobprof_reload_1"
typedef void backend_reload(void);

/* The front library exports this for static/. It attaches an ABI's back end to an MPI that is
 * linked into the program, or leaves the reason in the spool. */
#define FRONT_ATTACH_NAME "jobprof_attach_linked_1"
typedef bool front_attach(const struct object *library, const char *abi, const char *spool);

#endif
