#ifndef JOBPROF_COMMON_COMPARE_H
#define JOBPROF_COMMON_COMPARE_H

/* -1, 0 or 1, for a sort. */
#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

#endif
