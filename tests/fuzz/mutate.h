/* Changes to a bundle that mostly keep its shape, so that they reach the code behind the checks. */
#ifndef JOBPROF_TESTS_FUZZ_MUTATE_H
#define JOBPROF_TESTS_FUZZ_MUTATE_H

#include <glib.h>
#include <stdint.h>

/* Changes some bytes in place, and returns their new number, which is at most `room`. */
typedef size_t byte_mutator(uint8_t *bytes, size_t size, size_t room);

/* The same seed gives the same changes. `further` is used for some of them, and may be NULL. */
void bundle_mutate(GPtrArray *bundle, guint32 seed, byte_mutator *further);

#endif
