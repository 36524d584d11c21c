#ifndef JOBPROF_COMMON_CSV_H
#define JOBPROF_COMMON_CSV_H

#include <stdio.h>

/* Writes one cell that stays text in a terminal and in a spreadsheet. */
void csv_write_text(FILE *stream, const char *text);

#endif
