/* injector/containers/ carries the recorder into a container. Each runtime has a file, which adds
 * two mounts, for our libraries and the spool, and the variables that name them. A mount that fails
 * ends a job, and a preload that fails prints an error. So at any doubt it changes nothing, and
 * leaves the reason in the spool.
 *
 * This header is what they share. It all runs once in a process that is about to be replaced or to
 * end, so nothing is freed. */
#ifndef JOBPROF_INJECTOR_CONTAINERS_ENTRY_H
#define JOBPROF_INJECTOR_CONTAINERS_ENTRY_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "formats/section.h"

/* An image suits us if it has this, and no file that one of the patterns fits. Those are the names
 * of the loader before glibc 2.17. */
#ifdef __x86_64__
#define GLIBC_LOADER "/lib64/ld-linux-x86-64.so.2"
#else
#define GLIBC_LOADER "/lib/ld-linux-aarch64.so.1"
#endif
#define OLD_LOADERS "/lib64/ld-2.?.*so /lib64/ld-2.1[0-6].*so /lib/*-gnu/ld-2.1[0-6].*so"

/* Where a runtime that can make folders gets ours. */
#define USUAL_FOLDER "/.jobprof"

/* Below the folder of the two mounts. The sampler knows our libraries by the second. */
#define INNER_SPOOL "/spool"
#define INNER_LIBRARIES "/lib/jobprof"

#define MAX_ENTRY_VARIABLES 24

struct entry {
    const char *runtime; /* as the report names it */
    const char *spool;   /* these two outside */
    const char *library_dir;
    const char *inner_spool; /* these four once entry_settle has been called */
    const char *libraries;   /* the names of those to preload, with spaces */
    const char *inner_library_dir;
    char *variables[MAX_ENTRY_VARIABLES + 1]; /* but LD_PRELOAD, as NAME=VALUE; then NULL */
    bool lacks_memory;                        /* some text of entry_format's is missing */
};

/* False if the process has no profile, or may not enter, which is then noted. */
bool entry_begin(struct entry *entry, const char *runtime, const char *library_dir);

/* Notes why the container is left alone, and returns false. The cause, such as an option, may be
 * NULL. */
bool entry_refuse(const struct entry *entry, enum gap reason, const char *cause);

/* Empty if there is no memory for it. */
__attribute__((format(printf, 2, 3))) char *entry_format(struct entry *entry, const char *format,
                                                         ...);

/* Says where the mounts are inside, and which process will end as the container's command does. */
void entry_settle(struct entry *entry, const char *inner_spool, const char *inner_library_dir,
                  pid_t runtime);

/* LD_PRELOAD's value, after the one that the container would have had. That may be NULL. */
const char *entry_preload(struct entry *entry, const char *own);

/* For the image whose files are in that folder, which is "" from inside. Notes a refusal. */
bool entry_suits_image(struct entry *entry, const char *root);

/* Notes where the files at a path of the container can be read once it has gone. */
void entry_note_mount(struct entry *entry, const char *inside, const char *outside);

/* The same for a list of OUTSIDE[:INSIDE[:OPTIONS]] with commas, which may be NULL. */
void entry_note_binds(struct entry *entry, const char *list);

/* Notes the first unsquashfs of those folders, which have colons between them. */
void entry_note_unsquashfs(struct entry *entry, const char *folders);

#endif
