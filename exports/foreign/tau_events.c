#include "exports/foreign/tau_events.h"

#include <stdbool.h>
#include <string.h>

#include "common/utf8.h"

#define BLANKS " \t\r\n"
#define HEADING "dynamic_trace_events"
#define SEND_TAG (-7)
#define RECEIVE_TAG (-8)

/* The names of C++ templates reach tens of thousands. */
#define MAX_LINE_BYTES (1 << 20)

struct lines {
    FILE *file;
    const char *path;
    char *buffer;
    unsigned long number;
    bool is_unended; /* the last line had no line end */
};

/* Returns 1 with a line that is neither blank nor a comment, and 0 at the end. */
static int next_line(struct lines *lines, char **line, struct error *err)
{
    *line = lines->buffer;
    while (fgets(lines->buffer, MAX_LINE_BYTES, lines->file)) {
        lines->number++;
        lines->is_unended = !strchr(lines->buffer, '\n');
        if (lines->is_unended && !feof(lines->file))
            return fail(err, "cannot read %s: line %lu is not text, or is longer than 1 MiB",
                        lines->path, lines->number);
        bool is_marked = lines->number == 1 && g_str_has_prefix(lines->buffer, BYTE_ORDER_MARK);
        *line = g_strstrip(lines->buffer + (is_marked ? strlen(BYTE_ORDER_MARK) : 0));
        if (**line && **line != '#')
            return 1;
    }
    return ferror(lines->file) ? fail(err, "cannot read %s: %m", lines->path) : 0;
}

/* Its count is of no use: TAU with GPU support writes one event fewer. */
static int read_heading(struct lines *lines, struct error *err)
{
    char *line = NULL;
    int status = next_line(lines, &line, err);
    if (status == 0)
        return fail(err, "cannot read %s: it is empty", lines->path);
    if (status < 0 && ferror(lines->file))
        return -1;
    if (status > 0 && g_ascii_isdigit(*line) &&
        strcmp(line + strspn(line, "0123456789" BLANKS), HEADING) == 0)
        return 0;
    return fail(
        err, "cannot read %s: it is not a TAU event file, which begins with \"COUNT " HEADING "\"",
        lines->path);
}

static enum tau_kind kind_of(const char *word, int64_t tag, const char *name)
{
    if (strcmp(word, "EntryExit") == 0)
        return TAU_STATE;
    if (strcmp(word, "TriggerValue") == 0)
        return TAU_COUNTER;
    if (tag == SEND_TAG || tag == RECEIVE_TAG)
        return tag == SEND_TAG ? TAU_SEND : TAU_RECEIVE;
    return strcmp(name, "FLUSH_CLOSE") == 0 ? TAU_CLOSE : TAU_IGNORED;
}

static bool parse_number(const char *word, gint64 *number)
{
    return g_ascii_string_to_signed(word, 10, G_MININT64, G_MAXINT64, number, NULL);
}

/* ID GROUP TAG "NAME" KIND. A group may have spaces, and a name quotes. */
static struct tau_event *parse_event(char *line)
{
    char *opening = strchr(line, '"');
    char *closing = strrchr(line, '"');
    if (opening == closing)
        return NULL;
    *opening = *closing = '\0';
    g_strchomp(g_strdelimit(line, BLANKS, ' '));
    const char *tag_word = strrchr(line, ' ');
    const char *kind_word = g_strchug(closing + 1);
    line[strcspn(line, " ")] = '\0';
    gint64 id = 0;
    gint64 tag = 0;
    if (!tag_word || !*kind_word || !parse_number(line, &id) || !parse_number(tag_word + 1, &tag))
        return NULL;

    /* "MPI_Send() C" is named as in every other trace. */
    char *name = g_strstrip(opening + 1);
    enum tau_kind kind = kind_of(kind_word, tag, name);
    if (kind == TAU_STATE && g_str_has_prefix(name, "MPI_"))
        name[strcspn(name, "(")] = '\0';
    struct tau_event *event = g_malloc0(sizeof *event + strlen(name) + 1);
    event->id = id;
    event->kind = kind;
    memcpy(event->name, name, strlen(name) + 1);
    return event;
}

GHashTable *tau_events_parse(FILE *file, const char *path, struct error *err)
{
    g_autoptr(GString) buffer = g_string_sized_new(MAX_LINE_BYTES);
    struct lines lines = {file, path, buffer->str, 0, false};
    if (read_heading(&lines, err) < 0)
        return NULL;
    g_autoptr(GHashTable) events = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    char *line = NULL;
    int status = 0;
    while ((status = next_line(&lines, &line, err)) > 0) {
        struct tau_event *event = parse_event(line);
        if (!event) {
            fail(err, "cannot read %s: line %lu is %s", path, lines.number,
                 lines.is_unended ? "truncated" : "not of the form ID GROUP TAG \"NAME\" KIND");
            return NULL;
        }
        g_hash_table_add(events, event);
    }
    return status < 0 ? NULL : g_steal_pointer(&events);
}
