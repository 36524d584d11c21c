/* The keys of jobprof.conf, their defaults and their kinds of value. */
#ifndef JOBPROF_COMMON_SETTINGS_H
#define JOBPROF_COMMON_SETTINGS_H

#include "common/config.h"

void settings_reset(struct config *config);

/* The key may be in any letter case. After a failure the setting is as it was. */
int settings_apply(struct config *config, const char *key, const char *value, struct error *err);

/* The path has PATH_MAX bytes. */
int settings_read_path(void *path, const char *value, struct error *err);

/* Reads yes or no, or their like, into a bool. */
int settings_read_switch(void *field, const char *value, struct error *err);

/* Into an unsigned. */
int settings_read_mebibytes(void *field, const char *value, struct error *err);

#endif
