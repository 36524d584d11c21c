#ifndef JOBPROF_COLLECTORS_SAMPLES_FUNCTIONS_H
#define JOBPROF_COLLECTORS_SAMPLES_FUNCTIONS_H

#include "collectors/symbols/spans.h"

/* Adds the file's functions to the spans, and sorts those. The ones that have no symbol are still
 * told apart, by the table for unwinding. The names last as long as the Elf. */
void functions_read(Elf *elf, GArray *spans);

#endif
