#ifndef JOBPROF_COLLECTORS_SYMBOLS_NAMES_H
#define JOBPROF_COLLECTORS_SYMBOLS_NAMES_H

/* What a C++ function, or a procedure of a Fortran module, is called in the source, for g_free.
 * Parameters are left out. NULL for any other symbol. */
char *demangled(const char *symbol);

#endif
