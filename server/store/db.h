/* A connection to SQLite or PostgreSQL, for one thread at a time. */
#ifndef JOBPROF_SERVER_STORE_DB_H
#define JOBPROF_SERVER_STORE_DB_H

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "common/error.h"

enum db_type {
    DB_END,
    DB_INTEGER,
    DB_REAL,
    DB_TEXT,
    DB_BLOB
};

/* A parameter or a column. It does not own its bytes. */
struct db_value {
    enum db_type type;
    bool is_null;
    int64_t integer;
    double real;
    const char *text; /* or a blob's bytes */
    size_t size;
};

static inline struct db_value db_integer(int64_t integer)
{
    return (struct db_value){.type = DB_INTEGER, .integer = integer};
}

/* Null for 0. */
static inline struct db_value db_integer_or_null(int64_t integer)
{
    return (struct db_value){.type = DB_INTEGER, .is_null = !integer, .integer = integer};
}

/* Null for NAN. */
static inline struct db_value db_real(double real)
{
    return (struct db_value){.type = DB_REAL, .is_null = isnan(real), .real = real};
}

static inline struct db_value db_text(const char *text)
{
    return (struct db_value){
        .type = DB_TEXT, .is_null = !text, .text = text, .size = text ? strlen(text) : 0};
}

static inline struct db_value db_blob(GBytes *bytes)
{
    struct db_value value = {.type = DB_BLOB, .is_null = !bytes, .text = ""};
    if (bytes && g_bytes_get_size(bytes))
        value.text = g_bytes_get_data(bytes, &value.size);
    return value;
}

#define DB_VALUES(...) ((const struct db_value[]){__VA_ARGS__, {DB_END}})
#define DB_NO_VALUES ((const struct db_value[]){{DB_END}})

/* Bits that a transaction holds against all other connections. SQLite has one lock for them all. */
#define DB_JOB_LOCKS 48
#define DB_LOCK_ALL_JOBS ((UINT64_C(1) << DB_JOB_LOCKS) - 1)
#define DB_LOCK_CELLS (UINT64_C(1) << DB_JOB_LOCKS)
#define DB_LOCK_SCHEMA (DB_LOCK_CELLS << 1)
#define DB_LOCK_READERS (DB_LOCK_SCHEMA << 1)

struct db;

/* The columns last for the call, which must not use the connection. */
typedef void db_row_reader(void *context, const struct db_value *columns);

/* The location is a file or a postgresql:// URL. Brings the schema up to date. */
struct db *db_open(const char *location, bool may_create, struct error *err);
void db_close(struct db *db);
bool db_is_postgres(const char *location);

/* False once an idle connection has been lost. */
bool db_is_alive(struct db *db);

/* These run the statement of that name in the .sql files, and return how many rows it gave. */
int db_run(struct db *db, const char *name, const struct db_value *values, struct error *err);
int db_read(struct db *db, const char *name, const struct db_value *values, db_row_reader *read,
            void *context, struct error *err);
int db_read_integer(struct db *db, const char *name, const struct db_value *values,
                    int64_t *integer, struct error *err);

/* Takes all its locks first and in one order, so servers that share a database cannot deadlock. */
int db_begin(struct db *db, uint64_t locks, struct error *err);

/* Commits durably, unless the transaction's result is -1. */
int db_end(struct db *db, int result, struct error *err);

/* Writes a consistent copy to a file that is there and empty. */
int db_backup(struct db *db, const char *path, struct error *err);

/* Fails unless the database could grow. It changes nothing, and waits for no lock. */
int db_try_space(struct db *db, struct error *err);

/* A statement whose conditions depend on the request. */
struct query;

/* Starts with the statement of that name. */
struct query *query_create(struct db *db, const char *name);
void query_destroy(struct query *query);

/* Each "?" stands for the next value, which must outlast the query. */
void query_add(struct query *query, const char *sql, const struct db_value *values);
int query_read(struct query *query, db_row_reader *read, void *context, struct error *err);

typedef struct query query_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(query_t, query_destroy)

#endif
