/* libpfm.c has this and libpfm_source, or no_libpfm.c in a build without the library. */
#ifndef JOBPROF_COLLECTORS_EVENTS_SOURCES_LIBPFM_H
#define JOBPROF_COLLECTORS_EVENTS_SOURCES_LIBPFM_H

#include "collectors/events/sources/source.h"

/* Whether libpfm4 finds the PMU of this name, like "skx", in this CPU. */
bool libpfm_has_pmu(const char *name);

#endif
