/* Where a node's programs may get an MPI library from. */
#ifndef JOBPROF_SPANK_CHECK_READ_MPI_SEARCH_H
#define JOBPROF_SPANK_CHECK_READ_MPI_SEARCH_H

#include <glib.h>

/* The real paths of the files named libmpi* in LD_LIBRARY_PATH, beside each launcher in PATH, and
 * in the loader's cache, each once. */
GPtrArray *mpi_search(void);

#endif
