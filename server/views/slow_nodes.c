/* One user's slow ranks may just have more work. A node that is slow for several is at fault. */
#include <string.h>

#include "server/views/rows.h"

#define USERS DETAIL_COUNT
#define MORE_THAN_ANY_JOBS 1e9

static double users_then_jobs(const struct line *line)
{
    return line->figures[USERS] * MORE_THAN_ANY_JOBS + line->figures[JOBS];
}

static json_t *node_row(const struct line *line)
{
    g_auto(GStrv) parts = g_strsplit(line->name, NAME_SEPARATOR, 2);
    return json_pack("{s:s, s:s, s:o, s:o, s:o}", "cluster", parts[0], "node", parts[1], "users",
                     count_json(line->figures[USERS]), "jobs", count_json(line->figures[JOBS]),
                     "cpu_hours_at_stake", amount_json(line->figures[DETAIL_HOURS]));
}

json_t *view_slow_nodes(struct db *db, const struct question *question, struct error *err)
{
    g_autoptr(tally_t) sum = cells_sum(db, &question->filter, TOPICS(TOPIC_SLOW_NODE), err);
    if (!sum)
        return NULL;
    g_autoptr(GPtrArray) by_user = tally_lines(sum, TOPIC_SLOW_NODE);
    g_autoptr(tally_t) by_node = tally_create();
    for (guint i = 0; i < by_user->len; i++) {
        const struct line *line = by_user->pdata[i];
        const char *user = strrchr(line->name, *NAME_SEPARATOR);
        if (!user)
            continue;
        g_autofree char *name = g_strndup(line->name, (size_t)(user - line->name));
        double *figures = tally_line(by_node, TOPIC_SLOW_NODE, name)->figures;
        figures[USERS]++;
        figures[JOBS] += line->figures[JOBS];
        figures[DETAIL_HOURS] += line->figures[DETAIL_HOURS];
    }
    g_autoptr(GPtrArray) nodes = tally_lines(by_node, TOPIC_SLOW_NODE);
    return view_of_lines(question, nodes, users_then_jobs, node_row);
}
