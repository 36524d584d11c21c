/* The node's InfiniBand and Ethernet ports. Uses libc alone. */
#ifndef JOBPROF_COLLECTORS_NETWORK_PORTS_H
#define JOBPROF_COLLECTORS_NETWORK_PORTS_H

#include <stddef.h>

#include "formats/meters.h"

/* Reads those that are up, so that no byte is in two of them. root is what comes before /sys.
 * Returns how many there are. A port drops out when it goes down or its counter saturates, so match
 * readings by name. */
size_t ports_read(const char *root, struct port_reading ports[MAX_PORTS]);

#endif
