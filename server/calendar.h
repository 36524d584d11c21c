/* Times are seconds, and days whole days, since 1970 in UTC. */
#ifndef JOBPROF_SERVER_CALENDAR_H
#define JOBPROF_SERVER_CALENDAR_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define SECONDS_PER_HOUR 3600.0
#define SECONDS_PER_DAY INT64_C(86400)
#define LAST_TIME INT64_C(4294967295)

/* ISO 8601, in UTC unless it names an offset. */
bool time_parse(const char *text, int64_t *time);

/* "2026-01-05". */
bool day_parse(const char *text, int64_t *day);
json_t *day_json(int64_t day);

int64_t today(void);
int64_t week_start(int64_t day); /* a Monday */
int64_t month_start(int64_t day);
int64_t next_month_start(int64_t day);

#endif
