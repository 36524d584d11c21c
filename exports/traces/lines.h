/* Lines of text by the hundred million. With printf, they would take most of an export's time. */
#ifndef JOBPROF_EXPORTS_TRACES_LINES_H
#define JOBPROF_EXPORTS_TRACES_LINES_H

#include <glib.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "common/error.h"

static inline void put_bytes(GString *text, const char *bytes, size_t length)
{
    if (text->len + length >= text->allocated_len) {
        g_string_append_len(text, bytes, (gssize)length);
        return;
    }
    memcpy(text->str + text->len, bytes, length);
    text->len += length;
    text->str[text->len] = '\0';
}

static inline void put_text(GString *text, const char *more)
{
    put_bytes(text, more, strlen(more));
}

/* With that many of its digits after a point. */
void put_decimal(GString *text, uint64_t number, unsigned decimals);

static inline void put_number(GString *text, const char *before, uint64_t number)
{
    put_text(text, before);
    put_decimal(text, number, 0);
}

/* The same in every locale. */
void put_double(GString *text, double number);

/* Writes the text, and empties it. */
int lines_flush(GString *text, FILE *stream, struct error *err);

/* The same, once there is enough for a write. */
static inline int lines_drain(GString *text, FILE *stream, struct error *err)
{
    return text->len < (1 << 18) ? 0 : lines_flush(text, stream, err);
}

#endif
