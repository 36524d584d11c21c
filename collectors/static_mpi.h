/* Finds programs that have an MPI linked in, whose calls nothing has recorded. */
#ifndef JOBPROF_COLLECTORS_STATIC_MPI_H
#define JOBPROF_COLLECTORS_STATIC_MPI_H

#include "collectors/collect.h"
#include "common/library.h"

/* Even if it is stripped. */
bool has_mpi_linked_in(const library *program);

/* Writes a gap if one of the step's busiest programs is such, as when only a script names it. Just
 * their names are known, so they are looked for in PATH and in the step's directory. */
void write_static_mpi_of_busiest(const struct collection *collection, struct part_writer *writer);

#endif
