/* An MPI that is linked into a program, in the form in which a back end takes a loaded library. */
#ifndef JOBPROF_INJECTOR_STATIC_LIBRARY_H
#define JOBPROF_INJECTOR_STATIC_LIBRARY_H

#include "injector/elf/object.h"

/* The host is the loaded object that we are a part of. Returns false, with nothing changed, if its
 * MPI is a shared library after all. */
bool linked_library_read(struct object *library, const struct object *host);

/* Once a back end is attached: sends it the calls that shared libraries make to the host's MPI. */
void linked_library_export(const struct object *host);

#endif
