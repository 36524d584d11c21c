/* The values for the dashboard's menus. */
#include "server/calendar.h"
#include "server/store/search.h"
#include "server/views/rows.h"

static json_t *name_row(const struct line *line)
{
    return json_string(line->name);
}

static double jobs(const struct line *line)
{
    return line->figures[JOBS];
}

static void add_menu(json_t *answer, const char *name, const struct question *question,
                     tally_t *sum, enum topic topic)
{
    g_autoptr(GPtrArray) lines = tally_lines(sum, topic);
    g_autoptr(json_t) menu = view_of_lines(question, lines, jobs, name_row);
    json_object_set(answer, name, json_object_get(menu, "rows"));
}

json_t *view_filters(struct db *db, const struct question *question, struct error *err)
{
    const struct filter *filter = &question->filter;
    const char *sheets[] = {TOPICS(TOPIC_CLUSTER), sheet_infos[SHEET_RANKINGS].topics,
                            TOPICS(TOPIC_STATE, TOPIC_FINDING)};
    g_autoptr(tally_t) sum = tally_create();
    for (size_t i = 0; i < G_N_ELEMENTS(sheets); i++) {
        if (cells_add(db, filter, sheets[i], sum, err) < 0)
            return NULL;
    }
    int64_t first = 0;
    int64_t last = 0;
    int found = search_extent(db, filter, &first, &last, err);
    if (found < 0)
        return NULL;
    json_t *answer = json_pack("{s:o, s:o}", "first_day",
                               found ? day_json(first / SECONDS_PER_DAY) : json_null(), "last_day",
                               found ? day_json(last / SECONDS_PER_DAY) : json_null());
    for (int label = 0; label < LABELS; label++)
        add_menu(answer, label_infos[label].plural, question, sum, label_infos[label].topic);
    add_menu(answer, "states", question, sum, TOPIC_STATE);
    add_menu(answer, "findings", question, sum, TOPIC_FINDING);
    return answer;
}
