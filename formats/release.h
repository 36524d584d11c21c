/* A program that is linked with `jobprof link-flags` has one release's code in it for good. It
 * records only if the launcher's variable shows that what reads the record is of the same. */
#ifndef JOBPROF_FORMATS_RELEASE_H
#define JOBPROF_FORMATS_RELEASE_H

#include "formats/record.h"
#include "formats/ring.h"

#define RELEASE_VARIABLE "JOBPROF_RELEASE"

#define RELEASE_OF(record, ring) PACKAGE_VERSION "/" #record "/" #ring
#define RELEASE_WITH_FORMATS(record, ring) RELEASE_OF(record, ring)
#define RELEASE RELEASE_WITH_FORMATS(RECORD_FORMAT, RING_FORMAT)

#endif
