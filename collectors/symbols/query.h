/* jobprof-symbols reads these from its stdin, and for each writes one struct part_place or more. It
 * is a program of its own, so that a damaged or huge file costs no more than the names. */
#ifndef JOBPROF_COLLECTORS_SYMBOLS_QUERY_H
#define JOBPROF_COLLECTORS_SYMBOLS_QUERY_H

#include "formats/part.h"
#include "formats/record.h"

/* A hook waits 10 s by default, for this and all else. */
#define SYMBOLS_SECONDS 4

struct symbol_query {
    struct module_file file;
    struct part_place place; /* with its number, module and offset */
};

#endif
