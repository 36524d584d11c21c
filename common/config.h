/* The site's settings: jobprof.conf and the arguments on the plugstack line. jobprof.conf(5) says
 * what they mean. A new one is a member here and a row in config.c, and root never reads it. */
#ifndef JOBPROF_COMMON_CONFIG_H
#define JOBPROF_COMMON_CONFIG_H

#include "common/root/settings.h"

struct config {
    struct node_config node; /* those that root reads too */
    unsigned default_modes;
    unsigned allowed_modes;
    unsigned min_seconds;
    unsigned trace_max_mib; /* 0 for no limit */
    bool keep_reports;
    bool hardware_counters;
    bool summary_samples;
    bool containers;
    unsigned carbon_g_per_kwh; /* 0 if it is not set */
    bool record_arguments;
    char *disabled_findings;   /* a list; may be NULL */
    char help_url[PATH_MAX];   /* may be empty */
    char report_dir[PATH_MAX]; /* empty for the job's directory */
    char server_url[PATH_MAX]; /* may be empty */
    unsigned outbox_max_mib;   /* 0 for no limit */
    unsigned upload_timeout_seconds;
    char dashboard_url[PATH_MAX]; /* these four may be empty */
    char mail_token_file[PATH_MAX];
    char mail_from[PATH_MAX];
    char sendmail[PATH_MAX];
    unsigned mail_wait_seconds;
};

/* Reads the file that a config= argument names, else default_path if it exists, and then the other
 * arguments, which win. A bad setting is passed to notify, with its place and cause, and skipped.
 * notify may be NULL. */
void config_load(struct config *config, const char *default_path, int argc, char **argv,
                 notify_function *notify);

/* The same, from facts that have those of settings_gather among them. */
void config_take(struct config *config, const struct facts *lines, notify_function *notify);

/* The key may be in any letter case. After a failure the setting is as it was. */
int config_apply(struct config *config, const char *key, const char *value, struct error *err);

/* Reads the modes that a user asks for, and refuses those that the site does not allow. */
int config_read_modes(const struct config *config, const char *text, unsigned *modes,
                      struct error *err);

void config_release(struct config *config);

#endif
