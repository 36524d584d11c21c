/* The system calls that stdio makes, which no preloaded name sees. Bytes and times are counted
 * here, so they are exact for inlined putc, fscanf, wide streams and the flush at exit alike. */
#ifndef JOBPROF_INJECTOR_IO_BELOW_STDIO_H
#define JOBPROF_INJECTOR_IO_BELOW_STDIO_H

#include <stdbool.h>

/* Points glibc's tables of stream operations at our own. Returns false if it cannot. */
bool get_below_stdio(void);

#endif
