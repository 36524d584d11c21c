/* The site's server, as root deals with it: through a child that has given up root. */
#ifndef JOBPROF_UPLOADER_SERVER_H
#define JOBPROF_UPLOADER_SERVER_H

#include <sys/uio.h>

#include "common/config.h"
#include "uploader/answer.h"

struct server {
    char *url; /* of the route */
    char *token;
    char *authorities; /* the text of ca_file, or NULL for the system's */
    unsigned timeout_s;
    int64_t settings_hash;
};

/* Reads the files that the settings name. It does not touch the network. Close it also after a
 * failure. */
int server_open(struct server *server, const struct config *config, struct error *err);
void server_close(struct server *server);

/* Makes one request, of at most BATCH_MAX_ENTRIES. The child gets no hold on the lock. The answer
 * is for g_free, and its texts are terminated but not printable. */
struct answer *server_post(const struct server *server, const struct iovec *entries, unsigned count,
                           int lock);

#endif
