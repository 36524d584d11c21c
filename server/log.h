#ifndef JOBPROF_SERVER_LOG_H
#define JOBPROF_SERVER_LOG_H

/* Prints one line on stderr, which cannot steer a terminal. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
