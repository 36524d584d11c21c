/* The slurmd processes on this node, from /proc. */
#ifndef JOBPROF_SPANK_CHECK_READ_DAEMONS_H
#define JOBPROF_SPANK_CHECK_READ_DAEMONS_H

#include <glib.h>

struct daemon {
    char *title;       /* like "slurmd n1 (pid 812)" */
    char *slurm_conf;  /* NULL if it was given none */
    GPtrArray *mapped; /* the lines of its maps, or NULL if we may not see them */
};

/* Gives an array of struct daemon *. */
GPtrArray *daemons_find(void);

#endif
