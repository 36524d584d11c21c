/* One entry of an outbox, on its way out. */
#ifndef JOBPROF_UPLOADER_ENTRY_H
#define JOBPROF_UPLOADER_ENTRY_H

#include <sys/uio.h>

#include "formats/outbox.h"

/* Reads all of it, for g_free. It fails unless the length is what the envelope says: in a batch,
 * a user's bytes could else be taken for the next envelope. errno is then EBADMSG. */
int entry_read(const char *path, struct iovec *bytes, struct error *err);

/* These keep the state's bytes true, and belong between outbox_begin and outbox_end. */
int entry_delete(const char *path, struct outbox_state *state, struct error *err);
int entry_move(const char *path, const char *outbox, const char *folder, struct outbox_state *state,
               struct error *err);
int entry_set_aside(const char *path, const char *outbox, const char *reason,
                    struct outbox_state *state, struct error *err);

/* Puts all that were set aside back among those that wait. */
int entries_bring_back(const char *outbox, struct error *err);

#endif
