/* The kernel's rings of records, one for each CPU. */
#ifndef JOBPROF_COLLECTORS_SAMPLES_RINGS_H
#define JOBPROF_COLLECTORS_SAMPLES_RINGS_H

#include <linux/perf_event.h>
#include <stdbool.h>

#include "formats/samples.h"

struct rings;

/* As large as the kernel allows. Returns NULL if that is too little. */
struct rings *rings_map(const struct sampler_order *order);

/* The same, from at most that size down. */
struct rings *rings_map_up_to(const struct sampler_order *order, uint64_t most_bytes);

void rings_free(struct rings *rings);

uint64_t rings_bytes_each(const struct rings *rings);

/* Call once. The next then also returns at a SIGIO. */
void rings_heed_signals(void);

/* Whether there has been one. */
bool rings_were_signalled(void);

/* Until a ring is half full, or the time is up. Returns true if the descriptor can be read. */
bool rings_wait(struct rings *rings, int descriptor, int timeout_ms);

/* Takes the records that have come, in the order of their times. Returns how many they are. */
size_t rings_gather(struct rings *rings);

/* The time of the last of them. There must be one. */
uint64_t rings_latest_ns(const struct rings *rings);

/* Whether one had no room for more just then. The kernel says so only with its next record. */
bool rings_were_full(const struct rings *rings);

/* Only its header, which costs less. */
struct perf_event_header rings_header(const struct rings *rings, size_t index);

/* It lasts until the next call. */
const struct perf_event_header *rings_record(struct rings *rings, size_t index);

/* Gives their room back to the kernel. */
void rings_release(struct rings *rings);

#endif
