/* A request's query. What returns -1 has replied with the cause. */
#ifndef JOBPROF_SERVER_HTTP_PARAMETERS_H
#define JOBPROF_SERVER_HTTP_PARAMETERS_H

#include "server/http/request.h"
#include "server/store/filter.h"

/* Refuses names that are not in the list or come twice, and values that are too long or not UTF-8.
 * A filter that was silently ignored would look like an answer. */
int parameters_check(struct request *request, const char *names);

/* Without spaces round it. NULL if it is absent or empty, as a form's unused field is. */
const char *parameter(struct request *request, const char *name);

/* These two leave the value alone if the parameter is absent. The choices end with NULL, and are
 * taken in any letter case. */
int parameter_count(struct request *request, const char *name, int most, int *count);
int parameter_choice(struct request *request, const char *name, const char *const *choices,
                     int *index);

/* Leaves it alone likewise. A date means that day's first second, or its last. */
int parameter_time(struct request *request, const char *name, bool at_end_of_day, int64_t *time);

/* The only way to a filter, so that a user behind a proxy is confined on every route. Without
 * `from` it covers that many days up to `to` or today, or all time if that is 0. */
int parameters_filter(struct request *request, int default_days, struct filter *filter);

#endif
