/* Return addresses, turned into what still means something outside this process. */
#ifndef JOBPROF_INJECTOR_CORE_FRAMES_H
#define JOBPROF_INJECTOR_CORE_FRAMES_H

#include <stdbool.h>
#include <stdint.h>

#include "common/script.h"

/* Gives the calling thread's return addresses, the innermost first, and their number. */
typedef int unwinder(void **addresses, int most);

/* NULL, with a gap noted, if the node has no libunwind. */
unwinder *frames_load_unwinder(void);

/* Slower, but it notices when a library has taken another's place. */
unwinder *frames_glibc_unwinder(void);

/* The bytes between two of the calling thread's frames, which are told by the addresses that they
 * go on at. The outer one's is kept in the last word before it. 0 if that cannot be found, as on
 * Arm. */
unsigned frames_distance(const void *inner_address, const void *outer_address);

/* The frame as a record has it. Puts its module on record if that is new. One thread at a time. */
uint64_t frame_on_record(const void *address);

/* The same for a script's line. A mere caller's gets 0 once half of the modules' room is taken. */
uint64_t script_frame_on_record(const struct script_line *line, bool is_caller);

/* True if a module on record is no longer where it was. Call inside the loader. */
bool frames_have_moved(void);

#endif
