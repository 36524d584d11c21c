#include "server/store/names.h"

#include "server/calendar.h"

#define QUOTA_DAYS 30
#define MAX_REMEMBERED 20000

static const struct quota {
    enum topic topic;
    int64_t names;
} quotas[] = {
    {TOPIC_APP, 200},    {TOPIC_FUNCTION, 500},  {TOPIC_LIBRARY, 100},
    {TOPIC_FINDING, 50}, {TOPIC_SLOW_NODE, 200},
};

/* Names that have been admitted. One whose transaction failed stays, which only loosens a quota by
 * that one; so does a race between servers, and the table needs no lock. */
static GHashTable *remembered;
G_LOCK_DEFINE_STATIC(remembered);

static bool is_remembered(const char *key)
{
    G_LOCK(remembered);
    bool found = remembered && g_hash_table_contains(remembered, key);
    G_UNLOCK(remembered);
    return found;
}

static void remember(const char *key)
{
    G_LOCK(remembered);
    if (!remembered)
        remembered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (g_hash_table_size(remembered) >= MAX_REMEMBERED)
        g_hash_table_remove_all(remembered);
    g_hash_table_add(remembered, g_strdup(key));
    G_UNLOCK(remembered);
}

/* 1 if the name is known or has been added, and 0 if the quota is used up. */
static int find_or_add(struct db *db, const char *user, const struct quota *quota, const char *name,
                       struct error *err)
{
    struct db_value topic = db_integer(quota->topic);
    int found = db_run(db, "find_name", DB_VALUES(topic, db_text(name)), err);
    if (found != 0)
        return found;
    int64_t brought = 0;
    if (db_read_integer(db, "count_new_names",
                        DB_VALUES(topic, db_text(user), db_integer(today() - QUOTA_DAYS)), &brought,
                        err) < 0)
        return -1;
    if (brought >= quota->names)
        return 0;
    const struct db_value *row =
        DB_VALUES(topic, db_text(name), db_text(user), db_integer(today()));
    return db_run(db, "add_name", row, err) < 0 ? -1 : 1;
}

static int admit_topic(struct db *db, const char *user, const struct quota *quota, tally_t *tally,
                       struct error *err)
{
    g_autoptr(GPtrArray) lines = tally_lines(tally, quota->topic);
    for (guint i = 0; i < lines->len; i++) {
        struct line *line = lines->pdata[i];
        if (is_remembered(line_key(line)))
            continue;
        int admitted = find_or_add(db, user, quota, line->name, err);
        if (admitted < 0)
            return -1;
        if (admitted)
            remember(line_key(line));
        else
            tally_move_to_other(tally, line);
    }
    return 0;
}

int names_admit(struct db *db, const char *user, tally_t *tally, struct error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(quotas); i++) {
        if (admit_topic(db, user, &quotas[i], tally, err) < 0)
            return -1;
    }
    return 0;
}
