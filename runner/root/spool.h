/* Root's side of a job's spool. Uses libc alone. */
#ifndef JOBPROF_RUNNER_ROOT_SPOOL_H
#define JOBPROF_RUNNER_ROOT_SPOOL_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"
#include "formats/part.h"

/* As Slurm gave it: a node's own user database may not know the user's groups. */
struct identity {
    uid_t uid;
    gid_t gid;
    int group_count;
    const gid_t *groups;
};

int spool_path(char job_spool[PATH_MAX], const char *spool_dir, const char *node, uint32_t job_id,
               struct error *err);

/* Refuses a spool_dir that anyone but root could change, as far as it exists. */
int spool_check_path(const char *spool_dir, struct error *err);

/* Makes the job's spool and the folders above it, as far as they are missing. The user's folder is
 * a tmpfs of max_mib, or a plain folder if that is 0 or mounts are refused. Several steps may do
 * this at once. */
int spool_create(const char *job_spool, const struct identity *identity, unsigned max_mib,
                 struct error *err);

/* The groups are in static memory. */
int spool_load_identity(const char *job_spool, struct identity *identity, struct error *err);

/* What only the prolog is told. Slurm 22.05 gives every step a restart count of 0. */
struct prolog_facts {
    uint32_t default_modes; /* for a job that does not ask */
    uint32_t attempt;
    uint32_t leader_id;   /* of a heterogeneous job, else 0 */
    uint32_t is_stand_in; /* the extern step wrote this, and knows none of the rest */
    uint32_t may_have_access;
    uint32_t is_exclusive; /* Slurm 22.05 does not say */
};

/* Loading fails if the prolog has saved nothing. */
int spool_save_prolog(const char *job_spool, const struct prolog_facts *facts, struct error *err);
int spool_load_prolog(const char *job_spool, struct prolog_facts *facts);

/* What the epilog tells the finisher at a site with a server. Add fields at the end. */
struct epilog_facts {
    uint32_t is_skipped; /* no step was profiled here, and this node is to say so */
    uint32_t uid;
    uint32_t starts_uploader;
    uint32_t outbox_max_mib;
    uint32_t upload_timeout_s;
    uint32_t node_count;        /* 0 if it is not known, as for a heterogeneous job */
    char nodes[NODE_LIST_SIZE]; /* may be empty */
    char server_url[PATH_MAX];
    char token_file[PATH_MAX];
    char ca_file[PATH_MAX];
};

/* They are all zero if the epilog has saved nothing. */
int spool_save_epilog(const char *job_spool, const struct epilog_facts *facts, struct error *err);
void spool_load_epilog(const char *job_spool, struct epilog_facts *facts);

/* When the first of root's files was written. */
time_t spool_start(const char *job_spool);

/* Those who work in a spool share its lock, and whoever ends it has that alone. Only root can take
 * it. Returns the descriptor that holds it, or -1 without waiting for another. */
int spool_lock(const char *job_spool, bool alone);

bool spool_is_in_use(const char *job_spool);

/* Moves the spool of an ended job out of the way of its next attempt, and puts the new path in its
 * place. */
int spool_retire(char job_spool[PATH_MAX], struct error *err);

/* Removes the spool with all that is in it, or gives up after the seconds. */
int spool_remove(const char *job_spool, unsigned seconds, struct error *err);

#endif
