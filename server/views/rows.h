/* What the views share. */
#ifndef JOBPROF_SERVER_VIEWS_ROWS_H
#define JOBPROF_SERVER_VIEWS_ROWS_H

#include "server/views/views.h"

/* Taking jobs away may leave a sum a little below 0, or beside a whole number. */
json_t *amount_json(double sum);
json_t *count_json(double sum);

/* Adds the members for a line of enum usage_figure, and returns the object. */
json_t *with_usage(json_t *object, const struct line *line);

/* An object with the first and the last day that the filter touches. */
json_t *view_start(const struct filter *filter);

typedef double line_weight(const struct line *line);
typedef json_t *line_row(const struct line *line);

/* A view with the heaviest of the lines as its rows; equal ones stay in their order. */
json_t *view_of_lines(const struct question *question, GPtrArray *lines, line_weight *weigh,
                      line_row *make_row);

/* The same for all the lines of a topic. */
json_t *view_of_topic(struct db *db, const struct question *question, enum topic topic,
                      line_weight *weigh, line_row *make_row, struct error *err);

#endif
