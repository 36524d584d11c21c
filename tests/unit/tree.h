/* System trees in the test's folder, whose root is ".". */
#ifndef JOBPROF_TESTS_TREE_H
#define JOBPROF_TESTS_TREE_H

#include "tests/unit/fixtures.h"

#define assert_near(value, expected) ck_assert_double_eq_tol(value, expected, 1e-6)

/* Writes a line over what the file had, so that those who have it open see it. */
void tree_put(const char *folder, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);

#endif
