#include "server/store/readers.h"

#include <time.h>

#include "server/auth.h"

/* Less two hours, or a weekly cron job would skip the week in which the clocks go forward, and any
 * in which it reached a user a second sooner. */
#define WEEK_S (7 * SECONDS_PER_DAY - 2 * INT64_C(3600))

static int add_reader(struct db *db, const char *user, struct error *err)
{
    g_autofree char *secret = make_secret(err);
    return secret ? db_run(db, "add_reader", DB_VALUES(db_text(user), db_text(secret)), err) : -1;
}

static void read_turn(void *context, const struct db_value *columns)
{
    struct turn *turn = context;
    turn->has_opted_out = columns[1].integer;
    turn->last_sent = columns[2].integer;
    if (!turn->has_opted_out && time(NULL) - turn->last_sent >= WEEK_S)
        turn->secret = g_strdup(columns[0].text);
}

static int note_sent(struct db *db, const char *user, int64_t time, struct error *err)
{
    return db_run(db, "note_digest", DB_VALUES(db_text(user), db_integer(time)), err);
}

static int take_turn(struct db *db, const char *user, bool is_trial, struct turn *turn,
                     struct error *err)
{
    if (add_reader(db, user, err) < 0 ||
        db_read(db, "read_reader", DB_VALUES(db_text(user)), read_turn, turn, err) < 0)
        return -1;
    return turn->secret && !is_trial ? note_sent(db, user, time(NULL), err) : 0;
}

int reader_claim(struct db *db, const char *user, bool is_trial, struct turn *turn,
                 struct error *err)
{
    if (db_begin(db, DB_LOCK_READERS, err) < 0)
        return -1;
    return db_end(db, take_turn(db, user, is_trial, turn, err), err);
}

int reader_release(struct db *db, const char *user, const struct turn *turn, struct error *err)
{
    return note_sent(db, user, turn->last_sent, err);
}

void turn_clear(struct turn *turn)
{
    g_clear_pointer(&turn->secret, g_free);
}

int reader_choose(struct db *db, const char *user, bool opts_out, struct error *err)
{
    if (add_reader(db, user, err) < 0)
        return -1;
    return db_run(db, "choose_by_name", DB_VALUES(db_text(user), db_integer(opts_out)), err);
}
