#include "common/hostlist.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME_SIZE 128
#define MAX_BRACKETS 8

/* One pair of brackets, at one of its numbers. */
struct counter {
    const char *opening;
    const char *next; /* what follows the current range */
    unsigned long value;
    unsigned long last;
    int digits;
};

/* Starts on the range after the "[" or "," at `at`. */
static bool enter_range(struct counter *counter, const char *at)
{
    char *end = NULL;
    if (!isdigit((unsigned char)at[1]))
        return false;
    counter->value = strtoul(at + 1, &end, 10);
    counter->digits = (int)(end - at - 1);
    counter->last = *end == '-' ? strtoul(end + 1, &end, 10) : counter->value;
    counter->next = end;
    return counter->last >= counter->value && (*end == ',' || *end == ']');
}

/* Like an odometer. Returns false after the last name. */
static bool advance(struct counter *counters, int count)
{
    for (struct counter *counter = counters + count; counter-- > counters;) {
        if (counter->value++ < counter->last)
            return true;
        if (*counter->next == ',')
            return enter_range(counter, counter->next);
        enter_range(counter, counter->opening);
    }
    return false;
}

static bool spell(char name[NAME_SIZE], const char *text, const char *end,
                  const struct counter *counter)
{
    int used = 0;
    for (; text < end && used < NAME_SIZE - 1; text++) {
        if (*text != '[') {
            name[used++] = *text;
            continue;
        }
        used += snprintf(name + used, (size_t)(NAME_SIZE - used), "%0*lu", counter->digits,
                         counter->value);
        text = strchr(text, ']');
        counter++;
    }
    if (used >= NAME_SIZE - 1)
        return false;
    name[used] = '\0';
    return true;
}

/* Sets up the counters of the entry at text. Returns its end, or NULL for a mistake. */
static const char *read_entry(const char *text, struct counter *counters, int *count)
{
    for (*count = 0; *text && *text != ','; text++) {
        if (*text != '[')
            continue;
        if (*count == MAX_BRACKETS || !strchr(text, ']') || !enter_range(&counters[*count], text))
            return NULL;
        counters[(*count)++].opening = text;
        text = strchr(text, ']');
    }
    return text;
}

void hostlist_walk(const char *list, host_visitor *visit, void *context)
{
    int names_left = HOSTLIST_MAX_NAMES;
    for (const char *end = list; *(list = end + strspn(end, ","));) {
        struct counter counters[MAX_BRACKETS] = {0};
        int count = 0;
        char name[NAME_SIZE];
        if (!(end = read_entry(list, counters, &count)))
            return;
        do {
            if (names_left-- == 0 || !spell(name, list, end, counters) || !visit(context, name))
                return;
        } while (advance(counters, count));
    }
}
