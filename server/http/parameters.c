#include "server/http/parameters.h"

#include <string.h>

#include "server/calendar.h"

#define MAX_VALUE_BYTES 512

struct check {
    struct request *request;
    const char *names;
};

static mhd_result check_one(void *context, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *name,
                            const char *value)
{
    const struct check *check = context;
    struct request *request = check->request;
    g_auto(GStrv) names = g_strsplit(check->names, " ", -1);
    if (!*name)
        return MHD_YES;
    if (!g_strv_contains((const char *const *)names, name))
        reply_error(request, MHD_HTTP_BAD_REQUEST, "unknown parameter \"%.64s\"; this takes: %s",
                    name, *names ? check->names : "none");
    else if (g_hash_table_contains(request->parameters, name))
        reply_error(request, MHD_HTTP_BAD_REQUEST, "%s is given twice", name);
    else if (value && (strlen(value) > MAX_VALUE_BYTES || !g_utf8_validate(value, -1, NULL)))
        reply_error(request, MHD_HTTP_BAD_REQUEST, "%s must be UTF-8, of %d bytes at most", name,
                    MAX_VALUE_BYTES);
    else
        g_hash_table_insert(request->parameters, (char *)name,
                            g_strstrip(g_strdup(value ? value : "")));
    return request->status ? MHD_NO : MHD_YES;
}

int parameters_check(struct request *request, const char *names)
{
    request->parameters = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, check_one,
                              &(struct check){request, names});
    return request->status ? -1 : 0;
}

const char *parameter(struct request *request, const char *name)
{
    const char *value = g_hash_table_lookup(request->parameters, name);
    return value && *value ? value : NULL;
}

int parameter_count(struct request *request, const char *name, int most, int *count)
{
    const char *text = parameter(request, name);
    gint64 value = *count;
    if (text && !g_ascii_string_to_signed(text, 10, 1, most, &value, NULL))
        return reply_error(request, MHD_HTTP_BAD_REQUEST, "%s must be a number from 1 to %d", name,
                           most);
    *count = (int)value;
    return 0;
}

int parameter_choice(struct request *request, const char *name, const char *const *choices,
                     int *index)
{
    const char *text = parameter(request, name);
    if (!text)
        return 0;
    for (*index = 0; choices[*index]; ++*index) {
        if (g_ascii_strcasecmp(text, choices[*index]) == 0)
            return 0;
    }
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return reply_error(request, MHD_HTTP_BAD_REQUEST, "%s must be one of: %s", name, list);
}

/* Takes the letters in either case, and no seconds, as sacct does. */
static bool typed_time_parse(const char *typed, int64_t *time)
{
    const size_t to_minutes = strlen("2026-01-05T10:00");
    g_autoptr(GString) text = g_string_ascii_up(g_string_new(typed));
    /* An offset's "+" that was not escaped has become a space. */
    char *space = strrchr(text->str, ' ');
    if (space && space > text->str + strlen("2026-01-05"))
        *space = '+';
    if (time_parse(text->str, time))
        return true;
    return text->len >= to_minutes &&
           time_parse(g_string_insert(text, (gssize)to_minutes, ":00")->str, time);
}

int parameter_time(struct request *request, const char *name, bool at_end_of_day, int64_t *time)
{
    const char *text = parameter(request, name);
    int64_t day = 0;
    if (!text)
        return 0;
    if (day_parse(text, &day)) {
        *time = (day + at_end_of_day) * SECONDS_PER_DAY - at_end_of_day;
        return 0;
    }
    if (typed_time_parse(text, time))
        return 0;
    return reply_error(request, MHD_HTTP_BAD_REQUEST,
                       "%s must be like 2026-01-05 or 2026-01-05T10:00:00Z, from 1970 to 2105",
                       name);
}

int parameters_filter(struct request *request, int default_days, struct filter *filter)
{
    *filter = (struct filter){.from = -1, .to = -1};
    for (int label = 0; label < LABELS; label++)
        filter->labels[label] = parameter(request, label_infos[label].name);
    const char **user = &filter->labels[LABEL_USER];
    /* No job's user is "". */
    if (request->caller.token.role != ROLE_ADMIN)
        *user = !*user || strcmp(*user, request->caller.user) == 0 ? request->caller.user : "";
    if (parameter_time(request, "from", false, &filter->from) < 0 ||
        parameter_time(request, "to", true, &filter->to) < 0)
        return -1;
    if (filter->to < 0)
        filter->to =
            default_days ? MAX((today() + 1) * SECONDS_PER_DAY - 1, filter->from) : LAST_TIME;
    int64_t first_day = default_days ? filter->to / SECONDS_PER_DAY + 1 - default_days : 0;
    if (filter->from < 0)
        filter->from = MAX(first_day, 0) * SECONDS_PER_DAY;
    if (filter->from > filter->to)
        return reply_error(request, MHD_HTTP_BAD_REQUEST, "from is later than to");
    return 0;
}
