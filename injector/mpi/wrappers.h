/* What the generated wrappers.c provides. */
#ifndef JOBPROF_INJECTOR_MPI_WRAPPERS_H
#define JOBPROF_INJECTOR_MPI_WRAPPERS_H

#include "formats/section.h"
#include "injector/mpi/abi.h"

struct function_info {
    char profiling_name[FUNCTION_NAME_SIZE]; /* PMPI_..., so the plain name starts at [1] */
    uint8_t group;
    bool polls;
    bool runs_attribute_callbacks;
    bool has_messages; /* it may begin or end one */

    /* For a collective that the call log can keep. */
    uint16_t series; /* its plain form, with which it is numbered; else NO_FUNCTION */
    bool is_nonblocking;
    bool has_rows;
};

/* By enum function. Row 0, NO_FUNCTION, is empty. */
extern const struct function_info function_infos[FUNCTION_COUNT];
extern void *const wrappers[FUNCTION_COUNT];
extern void *const site_wrappers[FUNCTION_COUNT]; /* choose the site, and go on to those */

/* These two record a traced function's calls. The second takes no short way, and chooses sites. */
extern void *const trace_wrappers[FUNCTION_COUNT];
extern void *const general_wrappers[FUNCTION_COUNT];

extern const char *const group_names[GROUP_COUNT];

/* The filter may be NULL. */
bool function_passes(const struct function_info *info, const char *filter);

/* The names of the members of `real`, in order: first the wrapped functions, then these. */
extern const char query_names[QUERY_COUNT][FUNCTION_NAME_SIZE];

/* Functions that move data and that the table lists, but this back end's mpi.h does not have. The
 * list ends with an empty name. */
extern const char undeclared_names[][FUNCTION_NAME_SIZE];

#endif
