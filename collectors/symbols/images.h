/* The files of a step's containers, which may have gone. They are read from the images and from
 * the folders that were bound, as the step's spool has those on note. */
#ifndef JOBPROF_COLLECTORS_SYMBOLS_IMAGES_H
#define JOBPROF_COLLECTORS_SYMBOLS_IMAGES_H

#include <glib.h>

/* From now on, files are looked for in this step's containers. */
void images_set_spool(const char *step_spool);

/* NULL before that. */
const char *images_spool(void);

/* Descriptors of the files that a container may have had at that path, which the array closes.
 * Those of a deeper mount come first. With `only_deepest` there are no others. */
GArray *images_open(const char *path, gboolean only_deepest);

#endif
