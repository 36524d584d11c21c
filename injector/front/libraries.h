#ifndef JOBPROF_INJECTOR_FRONT_LIBRARIES_H
#define JOBPROF_INJECTOR_FRONT_LIBRARIES_H

/* Leaves a note in the spool if the file is an MPI, BLAS or GPU library. Keeps errno. */
void note_library(const char *file_name);

#endif
