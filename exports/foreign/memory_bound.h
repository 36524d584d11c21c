/* The OTF2 library allocates, and then goes through, as much as a damaged count tells it to. Under
 * a bound it fails at once. */
#ifndef JOBPROF_EXPORTS_FOREIGN_MEMORY_BOUND_H
#define JOBPROF_EXPORTS_FOREIGN_MEMORY_BOUND_H

#include <stdint.h>

/* Lets the process grow by as much as reading a sound file of that size can take. */
void memory_bound_for_file(uint64_t file_bytes);

/* Back to the limit that the process had before. */
void memory_bound_lift(void);

#endif
