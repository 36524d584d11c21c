/* Terms like "event=0xc4,umask=1", laid out as a PMU's `format` folder in sysfs says. */
#ifndef JOBPROF_COLLECTORS_EVENTS_SOURCES_TERMS_H
#define JOBPROF_COLLECTORS_EVENTS_SOURCES_TERMS_H

#include <stdint.h>

/* A term may also be one of the PMU's named events. Returns NULL, or why there is no config. */
const char *terms_encode(const char *pmu_folder, const char *terms, uint64_t *config);

#endif
