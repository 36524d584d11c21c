/* Hands out sections of this process's record. They stay mapped until the process ends. */
#ifndef JOBPROF_INJECTOR_MPI_RECORD_WRITER_H
#define JOBPROF_INJECTOR_MPI_RECORD_WRITER_H

#include <stddef.h>

#include "formats/record.h"

void record_set_spool(const char *spool);
const char *record_spool(void);

/* Returns a zeroed section that readers skip until it is published. Returns NULL, and says why in
 * the spool, if the record cannot grow. Keeps errno. */
void *record_reserve(size_t bytes);

/* The same for a section of the call log, but it says why in the head. It gives a number too, which
 * is new each time. */
void *record_reserve_in_log(size_t bytes, struct log_head *head, uint32_t *number);

/* The type is an enum record_section or log_section. */
void record_publish(struct section *section, unsigned type);

#endif
