/* A report folder's data/. All is found by listing, because NFS remembers for a while that a name
 * was not there. */
#ifndef JOBPROF_RUNNER_DATA_H
#define JOBPROF_RUNNER_DATA_H

#include "runner/folder.h"

#define PART_GLOB "*.part"

/* File names, for g_free. */
char *data_part_name(const struct part_step *step);
char *data_trace_stem(const struct part_step *step); /* without its suffix */
char *data_ending_name(uint32_t attempt);

char *data_path(const struct folder *folder, const char *name);

/* The paths of all files of parts, sorted. */
GPtrArray *data_list(const struct folder *folder, struct error *err);

/* A short text that differs between any two lists of files. */
char *data_list_id(const GPtrArray *paths);

/* True if all of the step's nodes have delivered. */
bool data_has_whole_step(const struct folder *folder, const struct part_step *step);

/* True if that is so for each of the attempt's steps that any node has delivered. */
bool data_has_whole_steps(const struct folder *folder, uint32_t attempt);

bool data_has_ending(const struct folder *folder, uint32_t attempt);

/* Joins the parts into one file, if there are more than a handful, and likewise the traces. */
int data_pack(const struct folder *folder, struct error *err);

#endif
