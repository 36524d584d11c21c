#include <inttypes.h>

#include "server/store/driver.h"

static const char *migration(const struct db *db, int64_t version)
{
    g_autofree char *name = g_strdup_printf("%03" PRId64 "-%s.sql", version, db->driver->name);
    return sql_file(name);
}

static int read_version(struct db *db, int64_t *version, struct error *err)
{
    if (db_read_integer(db, "count_version_tables", DB_NO_VALUES, version, err) < 0 ||
        (*version && db_read_integer(db, "read_version", DB_NO_VALUES, version, err) < 0))
        return -1;
    if (*version && !migration(db, *version))
        return fail(err,
                    "the database has version %" PRId64 " of the schema, from a later jobprof than "
                    "this " PACKAGE_VERSION ": upgrade jobprof-server",
                    *version);
    return 0;
}

static int apply_missing(struct db *db, struct error *err)
{
    int64_t version = 0;
    if (read_version(db, &version, err) < 0)
        return -1;
    for (const char *sql; (sql = migration(db, ++version));) {
        if (db->driver->script(db->connection, sql, err) < 0 ||
            db_run(db, "add_version", DB_VALUES(db_integer(version)), err) < 0)
            return fail(err, "cannot bring the database to version %" PRId64 ": %s", version,
                        err->text);
    }
    return 0;
}

int db_migrate(struct db *db, bool may_create, struct error *err)
{
    int64_t version = 0;
    if (read_version(db, &version, err) < 0)
        return -1;
    if (!version && !may_create)
        return fail(err, "the database has none of jobprof's tables; check --db");
    if (!migration(db, version + 1))
        return 0;
    if (db_begin(db, DB_LOCK_SCHEMA | DB_LOCK_CELLS | DB_LOCK_ALL_JOBS, err) < 0)
        return -1;
    return db_end(db, apply_missing(db, err), err);
}
