/* From the sampler's addresses to functions and lines. */
#ifndef JOBPROF_COLLECTORS_SAMPLES_NAMING_H
#define JOBPROF_COLLECTORS_SAMPLES_NAMING_H

#include "collectors/samples/reader.h"

struct naming;

/* Looks the addresses up, the hottest first, for a bounded time. It adds to the file's flags if
 * some are left with their symbols' names alone. */
struct naming *naming_create(struct samples_file *file);

/* Sets the frames of `named`, which has room for MAX_SAMPLE_DEPTH, to indices of naming_frames. */
void naming_translate(struct naming *naming, const struct sampled_stack *sampled,
                      struct sampled_stack *named);

/* Those that have been needed so far: struct part_frame, each once. */
const GPtrArray *naming_frames(const struct naming *naming);

void naming_free(struct naming *naming);

#endif
