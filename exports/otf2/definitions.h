/* Writes an archive's global definitions. Regions and metrics have the trace's indexes. Errors are
 * left for otf2_first_error. */
#ifndef JOBPROF_EXPORTS_OTF2_DEFINITIONS_H
#define JOBPROF_EXPORTS_OTF2_DEFINITIONS_H

#include "exports/otf2/roster.h"

enum {
    ATTRIBUTE_CALLS,
    ATTRIBUTE_CALL_SITE
};
enum {
    PARAMETER_BYTES_SENT,
    PARAMETER_BYTES_RECEIVED
};

/* Each call site is a string with its index, and they come first. */
void otf2_write_definitions(OTF2_GlobalDefWriter *writer, const struct roster *roster,
                            const uint64_t *events_by_location, uint64_t length_ns);

#endif
