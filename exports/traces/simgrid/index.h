/* What smpirun needs besides the actions: list.txt, and a platform to begin with. */
#ifndef JOBPROF_EXPORTS_TRACES_SIMGRID_INDEX_H
#define JOBPROF_EXPORTS_TRACES_SIMGRID_INDEX_H

#include "exports/export.h"
#include "exports/traces/simgrid/script.h"

int index_write(const struct script *script, const struct export_source *source, struct error *err);

/* The command that replays the folder. For g_free. */
char *index_command(const char *path, const struct playback *playback);

#endif
