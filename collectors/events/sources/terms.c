#include "collectors/events/sources/terms.h"

#include <stdio.h>

#include "collectors/events/sources/folders.h"
#include "collectors/events/sources/source.h"

/* The ranges are like "0-7,32-35", and take the value's bits from the lowest up. Returns false if
 * some are left over. */
static bool place_bits(const char *ranges, uint64_t value, uint64_t *config)
{
    g_auto(GStrv) each = g_strsplit(ranges, ",", -1);
    for (char **range = each; *range; range++) {
        unsigned first = 0;
        unsigned last = 0;
        if (sscanf(*range, "%u-%u", &first, &last) < 2)
            last = first;
        for (unsigned bit = first; bit <= last && bit < 64; bit++, value >>= 1)
            *config = (*config & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
    }
    return value == 0;
}

static bool parse_value(const char *text, guint64 *value)
{
    bool is_hexadecimal = g_ascii_strncasecmp(text, "0x", 2) == 0;
    return g_ascii_string_to_unsigned(is_hexadecimal ? text + 2 : text, is_hexadecimal ? 16 : 10, 0,
                                      G_MAXUINT64, value, NULL);
}

/* Like "config:0-7", or NULL. perf has a term for the whole of each register. */
static char *format_of(const char *pmu_folder, const char *key)
{
    g_autofree char *formats = g_build_filename(pmu_folder, "format", NULL);
    if (g_pattern_match_simple("config?", key) || g_str_equal(key, "config"))
        return g_strconcat(key, ":0-63", NULL);
    return folder_read(formats, key);
}

static const char *encode_term(const char *pmu_folder, const char *term, uint64_t *config)
{
    const char *equals = strchr(term, '=');
    g_autofree char *key = g_ascii_strdown(term, equals ? equals - term : -1);
    /* They matter only to perf's own output and sampling. */
    if (g_str_equal(key, "name") || g_str_equal(key, "period"))
        return NULL;
    g_autofree char *format = format_of(pmu_folder, key);
    guint64 value = 1;
    if (!format)
        return "it has a term that this CPU does not know";
    if (equals && !parse_value(equals + 1, &value))
        return "a term's value is not a number";
    if (!g_str_has_prefix(format, "config:"))
        return value ? NEEDS_CONFIG1 : NULL;
    return place_bits(strchr(format, ':') + 1, value, config) ? NULL
                                                              : "a term's value is too large";
}

static const char *encode_plain_terms(const char *pmu_folder, const char *terms, uint64_t *config)
{
    g_auto(GStrv) each = g_strsplit(terms, ",", -1);
    const char *why = NULL;
    for (char **term = each; *term && !why; term++)
        why = encode_term(pmu_folder, *term, config);
    return why;
}

const char *terms_encode(const char *pmu_folder, const char *terms, uint64_t *config)
{
    g_autofree char *events = g_build_filename(pmu_folder, "events", NULL);
    g_auto(GStrv) each = g_strsplit(terms, ",", -1);
    const char *why = *each ? NULL : "it has no terms";
    for (char **term = each; *term && !why; term++) {
        g_autofree char *meaning = folder_read(events, g_strstrip(*term));
        g_autofree char *scale_name = g_strconcat(*term, ".scale", NULL);
        g_autofree char *scale = folder_read(events, scale_name);
        if (scale && g_ascii_strtod(scale, NULL) != 1)
            return "its count needs a scale, which jobprof does not apply";
        why = meaning ? encode_plain_terms(pmu_folder, meaning, config)
                      : encode_term(pmu_folder, *term, config);
    }
    return why;
}
