/* The settings in slurm.conf and the files that it includes. */
#ifndef JOBPROF_SPANK_CHECK_READ_SLURM_CONF_H
#define JOBPROF_SPANK_CHECK_READ_SLURM_CONF_H

#include <glib.h>
#include <stdbool.h>

#include "common/error.h"

GHashTable *slurm_conf_read(const char *path, struct error *err);

/* In both, the key is in lower case, and settings may be NULL. */
const char *slurm_setting(GHashTable *settings, const char *key, const char *otherwise);
bool slurm_setting_has(GHashTable *settings, const char *key, const char *word);

#endif
