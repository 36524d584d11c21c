/* Writes the files of a format that is a folder, or only finds out whether they would fit. */
#ifndef JOBPROF_EXPORTS_TREE_H
#define JOBPROF_EXPORTS_TREE_H

#include "common/files.h"

struct tree {
    const char *folder; /* if NULL, nothing is written, and it fails past these limits: */
    size_t bytes_left;
    unsigned files_left;
};

/* The name may have folders in it. A writer that has much to write should stop at ferror. */
int tree_add(struct tree *tree, file_writer *write, const void *data, struct error *err,
             const char *name_format, ...) G_GNUC_PRINTF(5, 6);

#endif
