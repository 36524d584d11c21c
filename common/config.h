/* The site's settings: jobprof.conf and the arguments on the plugstack line. jobprof.conf(5) says
 * what they mean. */
#ifndef JOBPROF_COMMON_CONFIG_H
#define JOBPROF_COMMON_CONFIG_H

#include <limits.h>
#include <stdbool.h>

#include "common/error.h"

#define CONFIG_MAX_LINE_BYTES 65536
#define CONFIG_MAX_LINES 10000

/* Lists of names or globs, with commas or spaces between them. NULL if not set. */
struct selection {
    char *include;
    char *exclude;
};

enum perf_access {
    PERF_ACCESS_OFF,
    PERF_ACCESS_CAPABILITY,
    PERF_ACCESS_SYSCTL
};

/* The lists are as those of a selection. */
struct perf_policy {
    enum perf_access access;
    char *users;
    char *accounts;
    char *partitions;
    char *reservations;
    int level;
    bool shared;
};

struct config {
    bool enabled;
    unsigned default_modes;
    unsigned default_percent;
    struct selection users;
    struct selection accounts;
    struct selection partitions;
    struct selection programs;
    unsigned allowed_modes;
    unsigned min_seconds;
    unsigned hook_timeout_seconds;
    unsigned spool_max_mib; /* 0 for a plain folder */
    unsigned trace_max_mib; /* 0 for no limit */
    bool keep_reports;
    bool hardware_counters;
    unsigned carbon_g_per_kwh; /* 0 if it is not set */
    struct perf_policy perf;
    char system_root[PATH_MAX]; /* what comes before /sys; empty on a real node */
    bool record_arguments;
    char *disabled_findings;   /* a list; may be NULL */
    char help_url[PATH_MAX];   /* may be empty */
    char report_dir[PATH_MAX]; /* empty for the job's directory */
    char spool_dir[PATH_MAX];
    char outbox_dir[PATH_MAX];
    char server_url[PATH_MAX]; /* may be empty, as may the next two */
    char token_file[PATH_MAX];
    char ca_file[PATH_MAX];
    unsigned outbox_max_mib; /* 0 for no limit */
    unsigned upload_timeout_seconds;
};

/* Reads the file that a config= argument names, else default_path if it exists, and then the other
 * arguments, which win. A bad setting is passed to notify, with its place and cause, and skipped.
 * notify may be NULL. */
void config_load(struct config *config, const char *default_path, int argc, char **argv,
                 notify_function *notify);

void config_release(struct config *config);

#endif
