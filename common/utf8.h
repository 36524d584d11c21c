#ifndef JOBPROF_COMMON_UTF8_H
#define JOBPROF_COMMON_UTF8_H

/* What Windows' editors put at the start of a text file. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#endif
