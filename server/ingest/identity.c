#include "server/ingest/identity.h"

#include <string.h>

#include "common/text.h"
#include "server/server.h"

/* An array or an object takes about as much memory as this many numbers. */
#define CONTAINER_VALUES 5

#define MAX_CPUS 100000000
#define MAX_NODES 1000000
#define MAX_DAYS 1500
#define MAX_SECONDS (MAX_DAYS * SECONDS_PER_DAY)

static int check_shape(const char *text, size_t size, struct error *err)
{
    int depth = 0;
    size_t values = 0;
    for (size_t i = 0; i < size; i++) {
        char byte = text[i];
        if (byte == '"') {
            for (i++; i < size && text[i] != '"'; i++)
                i += text[i] == '\\';
            values++;
        } else if (byte == '{' || byte == '[') {
            values += CONTAINER_VALUES;
            if (++depth > MAX_JSON_DEPTH)
                return fail(err, "is nested more than %d deep", MAX_JSON_DEPTH);
        } else {
            depth -= byte == '}' || byte == ']';
            values += byte == ',';
        }
    }
    return values > MAX_JSON_VALUES ? fail(err, "has more than %d values", MAX_JSON_VALUES) : 0;
}

json_t *object_parse(const char *text, size_t size, struct error *err)
{
    if (check_shape(text, size, err) < 0)
        return NULL;
    json_error_t problem;
    g_autoptr(json_t) object = json_loadb(size ? text : "", size, 0, &problem);
    if (json_is_object(object))
        return g_steal_pointer(&object);
    if (object)
        fail(err, "is not a JSON object");
    else
        fail(err, "is not JSON: %s", problem.text);
    return NULL;
}

char *bounded_name(const char *text)
{
    size_t plain = 0;
    while (g_ascii_isprint(text[plain]) && plain < MAX_NAME_CHARACTERS)
        plain++;
    if (!text[plain])
        return g_strdup(text);
    g_autofree char *start = g_strndup(text, (size_t)4 * (MAX_NAME_CHARACTERS + 1));
    g_autofree char *printable = text_printable(start);
    if (g_utf8_strlen(printable, -1) <= MAX_NAME_CHARACTERS)
        return g_steal_pointer(&printable);
    *g_utf8_offset_to_pointer(printable, MAX_NAME_CHARACTERS - 3) = '\0';
    return g_strconcat(printable, "...", NULL);
}

static bool has_control_character(const char *text)
{
    while (*text && !g_ascii_iscntrl(*text))
        text++;
    return *text;
}

bool is_key_text(const char *text)
{
    return text[strspn(text, ".")] && strlen(text) <= MAX_IDENTITY_BYTES && !strchr(text, '/') &&
           !has_control_character(text) && g_utf8_validate(text, -1, NULL);
}

static int read_text(const json_t *object, const char *key, size_t most, const char **text,
                     struct error *err)
{
    const json_t *member = json_object_get(object, key);
    *text = json_string_length(member) ? json_string_value(member) : NULL;
    if (member && !json_is_null(member) && !json_is_string(member))
        return fail(err, "%s is not a string", key);
    if (json_string_length(member) > most)
        return fail(err, "%s is longer than %zu bytes", key, most);
    return 0;
}

static int read_count(const json_t *object, const char *key, int64_t most, int64_t *count,
                      struct error *err)
{
    const json_t *member = json_object_get(object, key);
    if (!member || json_is_null(member))
        return 0;
    *count = json_integer_value(member);
    if (!json_is_integer(member) || *count < 0 || *count > most)
        return fail(err, "%s is not a whole number from 0 to %lld", key, (long long)most);
    return 0;
}

static int read_names(struct identity *identity, const json_t *job, struct error *err)
{
    const size_t most = MAX_IDENTITY_BYTES;
    if (read_text(job, "cluster", most, &identity->cluster, err) < 0 ||
        read_text(job, "id", most, &identity->id, err) < 0 ||
        read_text(job, "array_id", most, &identity->array_id, err) < 0 ||
        read_text(job, "user", most, &identity->user, err) < 0 ||
        read_text(job, "name", MAX_ENVELOPE_BYTES, &identity->name, err) < 0 ||
        read_text(job, "account", most, &identity->account, err) < 0 ||
        read_text(job, "partition", most, &identity->partition, err) < 0 ||
        read_text(job, "state", most, &identity->state, err) < 0)
        return -1;
    if (!identity->cluster || !is_key_text(identity->cluster))
        return fail(err, "cluster is missing, or cannot be part of a URL");
    if (!identity->id || !is_key_text(identity->id))
        return fail(err, "id is missing, or cannot be part of a URL");
    if (!identity->user || has_control_character(identity->user))
        return fail(err, "user is missing, or has a control character");
    return 0;
}

static int read_times(struct identity *identity, const json_t *job, struct error *err)
{
    if (!time_parse(text_at(job, "start"), &identity->start))
        return fail(err, "start is not a time like 2026-01-05T10:00:00Z");
    if (!time_parse(text_at(job, "end"), &identity->end))
        return fail(err, "end is not a time like 2026-01-05T10:00:00Z");
    /* The two may be from different clocks. */
    identity->end = MAX(identity->end, identity->start);
    if (identity->end - identity->start > MAX_SECONDS)
        return fail(err, "end is more than %d days after its start", MAX_DAYS);
    return 0;
}

static enum origin origin_of(const struct identity *identity)
{
    if (is_set(identity->envelope, "from_accounting"))
        return ORIGIN_ACCOUNTING;
    if (!json_is_true(json_object_get(identity->envelope, "from_controller")))
        return ORIGIN_SPOOL;
    return identity->state && strcmp(identity->state, "REQUEUED") != 0 ? ORIGIN_CONTROLLER
                                                                       : ORIGIN_UNSETTLED;
}

int identity_read(struct identity *identity, json_t *envelope, const char *line, size_t size,
                  struct error *err)
{
    const json_t *job = json_object_get(envelope, "job");
    const json_t *allocation = json_object_get(envelope, "allocation");
    *identity =
        (struct identity){.envelope = envelope, .line = g_strndup(line, size), .uid = UNKNOWN_UID};
    if (read_names(identity, job, err) < 0 || read_times(identity, job, err) < 0 ||
        read_count(job, "uid", UNKNOWN_UID, &identity->uid, err) < 0 ||
        read_count(job, "attempt", G_MAXUINT32, &identity->attempt, err) < 0)
        return fail(err, "job.%s", err->text);
    if (read_text(allocation, "nodes", MAX_ENVELOPE_BYTES, &identity->node_list, err) < 0 ||
        read_count(allocation, "node_count", MAX_NODES, &identity->nodes, err) < 0 ||
        read_count(allocation, "cpus", MAX_CPUS, &identity->cpus, err) < 0 ||
        read_count(allocation, "suspended_s", MAX_SECONDS, &identity->suspended_s, err) < 0 ||
        read_count(allocation, "cpu_s", MAX_CPUS * MAX_SECONDS, &identity->cpu_s, err) < 0)
        return fail(err, "allocation.%s", err->text);
    identity->origin = origin_of(identity);
    return 0;
}

int identity_parse(struct identity *identity, const char *line, struct error *err)
{
    json_t *envelope = object_parse(line, strlen(line), err);
    if (!envelope)
        return fail(err, "the envelope %s", err->text);
    return identity_read(identity, envelope, line, strlen(line), err);
}

static void fill_nulls(json_t *object, const json_t *from)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        if (json_is_null(value) && json_object_get(from, key))
            json_object_set(object, key, json_object_get(from, key));
    }
}

int identity_blend(struct identity *blend, const struct identity *accounted,
                   const struct identity *other, struct error *err)
{
    json_t *envelope = json_deep_copy(accounted->envelope);
    json_t *job = json_object_get(envelope, "job");
    fill_nulls(job, json_object_get(other->envelope, "job"));
    /* A report's word on its allocation is not root's. */
    if (other->origin != ORIGIN_IMPORT)
        fill_nulls(json_object_get(envelope, "allocation"),
                   json_object_get(other->envelope, "allocation"));
    /* Either may have missed earlier attempts, and neither makes one up. */
    json_object_set_new(job, "attempt", json_integer(MAX(accounted->attempt, other->attempt)));
    g_autofree char *line = json_dumps(envelope, JSON_COMPACT);
    return identity_read(blend, envelope, line, strlen(line), err);
}

int64_t identity_elapsed_s(const struct identity *identity)
{
    return MAX(identity->end - identity->start - identity->suspended_s, 0);
}

double identity_cpu_s(const struct identity *identity)
{
    return (double)(identity->cpu_s ? identity->cpu_s
                                    : identity->cpus * identity_elapsed_s(identity));
}

void identity_clear(struct identity *identity)
{
    json_decref(identity->envelope);
    g_free(identity->line);
    *identity = (struct identity){0};
}
