/* The OTF2 library trusts the counts and lengths in a file. A damaged one makes it allocate and go
 * through gigabytes, or crash. */
#ifndef JOBPROF_EXPORTS_FOREIGN_LIBRARY_GUARD_H
#define JOBPROF_EXPORTS_FOREIGN_LIBRARY_GUARD_H

#include <stdint.h>

/* From now on the process may grow by as much as reading a sound file of that size can take. A
 * crash ends it with status 1, and a line on stderr that names the file. */
void library_guard_file(const char *path, uint64_t file_bytes);

void library_guard_end(void);

#endif
