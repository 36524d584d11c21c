#include "server/store/cells.h"

#include <string.h>

#include "server/calendar.h"

#define IN_CLUSTER(label) (1U << LABEL_CLUSTER | 1U << (label))

const struct sheet_info sheet_infos[SHEETS] = {
    {"totals", TOPICS(TOPIC_TOTAL, TOPIC_CLUSTER)},
    {"details", TOPICS(TOPIC_STATE, TOPIC_FUNCTION, TOPIC_SIZE, TOPIC_LIBRARY, TOPIC_FINDING,
                       TOPIC_SLOW_NODE)},
    {"rankings", TOPICS(TOPIC_USER, TOPIC_ACCOUNT, TOPIC_PARTITION, TOPIC_APP)},
    {"history", TOPICS(TOPIC_HISTORY)},
};

const unsigned scope_kinds[SCOPE_KINDS] = {1U << LABEL_CLUSTER, IN_CLUSTER(LABEL_PARTITION),
                                           IN_CLUSTER(LABEL_ACCOUNT), IN_CLUSTER(LABEL_APP),
                                           (1U << LABELS) - 1};

struct reading {
    struct db *db;
    const struct filter *filter;
    const char *topics;
    tally_chooser *choose;
    void *context;
};

static unsigned widest_scope_for(const struct filter *filter)
{
    unsigned needed = 0;
    for (int label = 0; label < LABELS; label++)
        needed |= filter->labels[label] ? 1U << label : 0;
    const unsigned *kind = scope_kinds;
    while (needed & ~*kind)
        kind++;
    return *kind;
}

static void add_cell(void *context, const struct db_value *columns)
{
    const struct reading *reading = context;
    tally_add_encoded(reading->choose(reading->context, columns[0].integer), columns[1].text,
                      columns[1].size, reading->topics, 1);
}

/* The cells that start on `first` or later, and before `end`. */
static int read_range(struct reading *reading, enum span span, int64_t first, int64_t end,
                      struct error *err)
{
    if (first >= end)
        return 0;
    const struct sheet_info *sheet = sheet_infos;
    while (!strchr(sheet->topics, reading->topics[0]))
        sheet++;
    g_autoptr(query_t) query = query_create(reading->db, "list_cells");
    query_add(query, sheet->column, NULL);
    query_add(query, "FROM cells WHERE span = ? AND day >= ? AND day < ?",
              DB_VALUES(db_integer(span), db_integer(first), db_integer(end)));
    query_add(query, "AND scope IN (SELECT id FROM scopes WHERE labels = ?",
              DB_VALUES(db_integer(widest_scope_for(reading->filter))));
    for (int label = 0; label < LABELS; label++) {
        g_autofree char *condition = g_strdup_printf("AND %s = ?", label_infos[label].column);
        if (reading->filter->labels[label])
            query_add(query, condition, DB_VALUES(db_text(reading->filter->labels[label])));
    }
    query_add(query, ")", NULL);
    return query_read(query, add_cell, reading, err);
}

int cells_read(struct db *db, const struct filter *filter, const char *topics, enum span longest,
               tally_chooser *choose, void *context, struct error *err)
{
    struct reading reading = {db, filter, topics, choose, context};
    int64_t first = filter->from / SECONDS_PER_DAY;
    int64_t end = filter->to / SECONDS_PER_DAY + 1;
    int64_t first_month = next_month_start(first - 1);
    int64_t end_month = month_start(end);
    if (longest == SPAN_DAY || first_month >= end_month)
        return read_range(&reading, SPAN_DAY, first, end, err);
    if (read_range(&reading, SPAN_DAY, first, first_month, err) < 0 ||
        read_range(&reading, SPAN_MONTH, first_month, end_month, err) < 0)
        return -1;
    return read_range(&reading, SPAN_DAY, end_month, end, err);
}

static tally_t *the_only_one(void *tally, int64_t day G_GNUC_UNUSED)
{
    return tally;
}

int cells_add(struct db *db, const struct filter *filter, const char *topics, tally_t *sum,
              struct error *err)
{
    return cells_read(db, filter, topics, SPAN_MONTH, the_only_one, sum, err);
}

tally_t *cells_sum(struct db *db, const struct filter *filter, const char *topics,
                   struct error *err)
{
    g_autoptr(tally_t) sum = tally_create();
    if (cells_add(db, filter, topics, sum, err) < 0)
        return NULL;
    return g_steal_pointer(&sum);
}
