#include "common/call_range.h"

#include <stdbool.h>
#include <string.h>

/* Skips the spaces round it. A number that is too large ends above UINT32_MAX. */
static bool read_number(const char **text, uint64_t *number)
{
    *text += strspn(*text, " \t\r\n");
    size_t digits = strspn(*text, "0123456789");
    if (digits)
        *number = 0;
    for (size_t i = 0; i < digits && *number <= UINT32_MAX; i++)
        *number = 10 * *number + (uint64_t)((*text)[i] - '0');
    *text += digits;
    *text += strspn(*text, " \t\r\n");
    return digits > 0;
}

int call_range_parse(const char *text, struct call_range *range, struct error *err)
{
    uint64_t first = 0;
    const char *rest = text;
    bool has_first = read_number(&rest, &first);
    uint64_t last = *rest == '-' ? UINT32_MAX : first;
    if (*rest == '-') {
        rest++;
        read_number(&rest, &last);
    }
    if (!has_first || *rest)
        return fail(err, "\"%.40s\" is no range; write it like 100-199, 100- or 100", text);
    if (first >= UINT32_MAX || last > UINT32_MAX)
        return fail(err, "calls are numbered from 0 to %u", UINT32_MAX - 1);
    if (last < first)
        return fail(err, "the range %u-%u runs backward; did you mean %u-%u?", (unsigned)first,
                    (unsigned)last, (unsigned)last, (unsigned)first);
    *range = (struct call_range){(uint32_t)first, (uint32_t)last};
    return 0;
}
