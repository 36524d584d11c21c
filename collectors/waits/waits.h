/* collectors/waits/ finds out, from outside and while a step runs, why its cores do not work. It
 * uses libc alone.
 *
 * The kernel counts exactly how long each thread has run and has waited for a CPU, and the rest of
 * its time it slept. Only what it slept on is sampled: a poll that finds it asleep puts the sleep
 * since the last such poll down to that cause. A sleep costs a core only if that has nothing else
 * to run, and only if the thread is one that works. */
#ifndef JOBPROF_COLLECTORS_WAITS_WAITS_H
#define JOBPROF_COLLECTORS_WAITS_WAITS_H

#include "collectors/watcher/family.h"

struct waits;

bool kernel_counts_waits(void);

/* The spool's path must last. Returns NULL if there is no memory, or the kernel does not count. */
struct waits *waits_create(const char *step_spool, unsigned cores);

/* Returns the time until the next poll should be. */
uint64_t waits_poll(struct waits *waits, const struct family *family, uint64_t now_ns);

/* Call when the tasks have ended. */
void waits_end(struct waits *waits, uint64_t now_ns);

/* The content of WAITS_FILE, from a struct waits. */
void waits_write(const void *data, FILE *file);

void waits_destroy(struct waits *waits);

#endif
