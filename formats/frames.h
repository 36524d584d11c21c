/* What kind of code a stack's frames are in, and which of them are the user's own. */
#ifndef JOBPROF_FORMATS_FRAMES_H
#define JOBPROF_FORMATS_FRAMES_H

#include "common/script.h"
#include "formats/samples.h"
#include "formats/summary.h"

/* Frames that are no function. */
#define FRAME_MARKS (FRAME_PROGRAM | FRAME_CUT | FRAME_KERNEL)

enum kind {
    KIND_PROGRAM, /* with all libraries that are of no other kind */
    KIND_MPI,
    KIND_OPENMP,
    KIND_BLAS,
    KIND_GPU,
    KIND_INTERPRETER,
    KIND_SYSTEM,
    KIND_KERNEL,
    KIND_PACKAGE,
    KIND_DISTRIBUTED,
    KIND_COUNT
};

/* As summary.json has it. */
const char *kind_name(enum kind kind);

/* By the name of its module, or in a static program by its own. The flags are a frame's. */
enum kind kind_of_code(const char *function, const char *module, uint32_t flags);

/* What time in a function counts as, given what that of its caller does: MPI's memcpy is MPI. */
enum kind kind_when_called(enum kind caller, enum kind own);

/* Whether time in it is spent waiting for others, and so says nothing of its caller's work. */
bool is_runtime(enum kind kind);

/* By its path: whether the file is of Python's or R's own library, or of an installed package. */
bool is_package_file(const char *path);

/* Its module is the file's name, or for a package's the name that imports it. */
struct part_frame frame_of_script(const struct script_line *line);

bool is_jobprofs(const char *module);

/* Whether it is a function of the program, or of a library that is of no other kind. */
bool is_users_frame(const struct part_frame *frame, enum kind kind);

/* A place in the user's code, as findings have it; NULL if the function has no name. The file may
 * be empty. */
json_t *source_place(const char *function, const char *file, unsigned line);

/* Such a place, like "update (halo.c:88)" or "update", for g_free. */
char *source_place_name(const json_t *place);

#endif
