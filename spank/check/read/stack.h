/* The lines that name jobprof in plugstack.conf and the files that it includes, as Slurm reads
 * them. */
#ifndef JOBPROF_SPANK_CHECK_READ_STACK_H
#define JOBPROF_SPANK_CHECK_READ_STACK_H

#include <glib.h>

#include "common/error.h"

enum line_kind {
    LINE_ACTIVE,
    LINE_COMMENTED,
    LINE_INVALID
};

struct stack_line {
    enum line_kind kind;
    char *file;
    unsigned number;
    char **words;
};

/* Gives an array of struct stack_line *, from all files that match a glob. As for Slurm, it is no
 * error if there are none. */
GPtrArray *stack_read(const char *pattern, struct error *err);

#endif
