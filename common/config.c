#include "common/config.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/settings.h"
#include "common/utf8.h"

#define NO_BREAK_SPACE "\xc2\xa0"

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

static bool starts_comment(const char *text)
{
    return *text == '#' || *text == ';';
}

/* Takes off quotes, and a comment that follows them or a space. */
static char *bare_value(char *text, struct error *err)
{
    char *value = trim(text);
    if (*value != '"' && *value != '\'') {
        for (char *next = text; *next; next++) {
            if (isspace((unsigned char)*next) && starts_comment(next + 1))
                next[1] = '\0';
        }
        return trim(value);
    }
    char *closing = strchr(value + 1, *value);
    const char *rest = closing ? trim(closing + 1) : "";
    if (!closing || (*rest && !starts_comment(rest))) {
        fail(err, closing ? "there is text after the closing quote" : "a quote is not closed");
        return NULL;
    }
    *closing = '\0';
    return value + 1;
}

static int split(char *line, char **key, char **value, struct error *err)
{
    char *equals = strchr(line, '=');
    if (!equals)
        return fail(err, "expected key=value, not \"%.100s\"", line);
    *equals = '\0';
    *key = trim(line);
    *value = bare_value(equals + 1, err);
    if (!*value)
        return -1;
    /* It comes with text that is copied from a web page, and looks like any other. */
    if (strstr(*key, NO_BREAK_SPACE) || strstr(*value, NO_BREAK_SPACE))
        return fail(err, "there is a no-break space; type a plain one");
    return 0;
}

static int read_line(struct config *config, char *line, size_t length, struct error *err)
{
    if (length > CONFIG_MAX_LINE_BYTES)
        return fail(err, "the line is longer than %d bytes", CONFIG_MAX_LINE_BYTES);
    if (strlen(line) != length)
        return fail(err, "the line has a zero byte; save the file as UTF-8, not UTF-16");
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    line = trim(line);
    if (strchr(line, '\r'))
        return fail(err, "lines end in a carriage return alone; save the file with LF or CRLF");
    if (!*line || starts_comment(line))
        return 0;
    char *key = "";
    char *value = "";
    return split(line, &key, &value, err) < 0 ? -1 : settings_apply(config, key, value, err);
}

static void read_file(struct config *config, const char *path, bool must_exist,
                      notify_function *notify)
{
    struct error err;
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length = 0;
    for (int number = 1; file && (length = getline(&line, &capacity, file)) >= 0; number++) {
        if (number > CONFIG_MAX_LINES) {
            fail(&err, "%s: lines after the first %d are ignored", path, CONFIG_MAX_LINES);
            notify(err.text);
            break;
        }
        if (read_line(config, line, (size_t)length, &err) < 0) {
            fail(&err, "%s:%d: %s; the line is ignored", path, number, err.text);
            notify(err.text);
        }
    }
    if (file ? ferror(file) : must_exist || errno != ENOENT) {
        fail(&err, "cannot read %s: %m", path);
        notify(err.text);
    }
    free(line);
    if (file)
        fclose(file);
}

static bool names_file(const char *argument)
{
    return strncasecmp(argument, "config=", strlen("config=")) == 0;
}

/* Applies a setting, or for config= puts the file's name in path. */
static void read_argument(struct config *config, char path[PATH_MAX], const char *argument,
                          notify_function *notify)
{
    struct error err = {"out of memory"};
    char *copy = strdup(argument);
    char *key = "";
    char *value = "";
    if (!copy || split(copy, &key, &value, &err) < 0 ||
        (path ? settings_read_path(path, value, &err) : settings_apply(config, key, value, &err)) <
            0) {
        fail(&err, "plugstack.conf: %s; \"%.200s\" is ignored", err.text, argument);
        notify(err.text);
    }
    free(copy);
}

static void ignore(const char *message)
{
    (void)message;
}

void config_load(struct config *config, const char *default_path, int argc, char **argv,
                 notify_function *notify)
{
    settings_reset(config);
    if (!notify)
        notify = ignore;
    char path[PATH_MAX] = "";
    for (int i = 0; i < argc; i++) {
        if (names_file(argv[i]))
            read_argument(config, path, argv[i], notify);
    }
    read_file(config, *path ? path : default_path, *path != '\0', notify);
    for (int i = 0; i < argc; i++) {
        if (!names_file(argv[i]))
            read_argument(config, NULL, argv[i], notify);
    }
}
