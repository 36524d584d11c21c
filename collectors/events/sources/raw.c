/* The CPU's own codes, in hexadecimal: 0x1c4, or as perf writes them, r01c4 and r0x1c4. */
#include <linux/perf_event.h>

#include "collectors/events/sources/source.h"

static bool resolve(const char *name, const struct machine *machine, struct event *event)
{
    const char *digits = name + (g_ascii_tolower(*name) == 'r');
    if (g_ascii_strncasecmp(digits, "0x", 2) == 0)
        digits += 2;
    if (digits == name)
        return false;
    guint64 config;
    if (!g_ascii_string_to_unsigned(digits, 16, 0, G_MAXUINT64, &config, NULL))
        return *name == '0' && event_refuse(event, "it is not a hexadecimal number of 64 bits",
                                            "Write a raw code like 0x1c4 or r01c4.");
    event_set_codes(event, (struct event_code){.type = PERF_TYPE_RAW, .config = config},
                    &machine->core_types);
    return true;
}

const struct source raw_source = {
    .title = "Raw codes",
    .resolve = resolve,
};
