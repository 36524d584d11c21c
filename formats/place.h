/* A place in the code, as summary.json has it. */
#ifndef JOBPROF_FORMATS_PLACE_H
#define JOBPROF_FORMATS_PLACE_H

#include "formats/part.h"
#include "formats/summary.h"

/* With `caller`, `file`, `line`, `module` and `offset`. The place may be NULL. */
json_t *place_summary(const struct part_place *place);

/* Like "exchange (halo.c:88)" or "solver+0x12f4", for g_free. */
char *place_name(const struct part_place *place);

#endif
