#include "common/config.h"

#include <argz.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/modes.h"

#define SECONDS_IN_A_YEAR (366 * 24 * 3600)
#define MAX_UPLOAD_SECONDS 600
#define MAX_WAIT_SECONDS 3600
#define MAX_URL_BYTES 500
#define MAX_GRAMS_PER_KWH 5000

static int read_seconds(void *field, const char *value, struct error *err)
{
    return settings_read_number(field, value, "s", 0, SECONDS_IN_A_YEAR, err);
}

static int read_upload_seconds(void *field, const char *value, struct error *err)
{
    return settings_read_number(field, value, "s", 1, MAX_UPLOAD_SECONDS, err);
}

static int read_wait_seconds(void *field, const char *value, struct error *err)
{
    return settings_read_number(field, value, "s", 0, MAX_WAIT_SECONDS, err);
}

static int read_address(void *field, const char *value, struct error *err)
{
    if (*value &&
        (!strchr(value, '@') || strpbrk(value, " \t\r\n") || strlen(value) > MAX_URL_BYTES))
        return fail(err, "\"%.200s\" is not an address like hpc@example.org", value);
    snprintf(field, PATH_MAX, "%s", value);
    return 0;
}

static int read_grams(void *field, const char *value, struct error *err)
{
    return settings_read_number(field, value, "g", 0, MAX_GRAMS_PER_KWH, err);
}

static int read_url(void *field, const char *value, struct error *err)
{
    size_t scheme = strncasecmp(value, "https://", 8) == 0  ? 8
                    : strncasecmp(value, "http://", 7) == 0 ? 7
                                                            : 0;
    if (*value &&
        (!scheme || !value[scheme] || strpbrk(value, " \t") || strlen(value) > MAX_URL_BYTES))
        return fail(
            err,
            "\"%.200s\" is not a URL of at most 500 bytes that starts with https:// or http://",
            value);
    snprintf(field, PATH_MAX, "%s", value);
    return 0;
}

static int read_modes(void *field, const char *value, struct error *err)
{
    return modes_parse(value, field, err);
}

static int read_allowed_modes(void *field, const char *value, struct error *err)
{
    if (strcasecmp(value, "all") != 0)
        return modes_parse(value, field, err);
    *(unsigned *)field = ~0U;
    return 0;
}

#define FIELD(name) offsetof(struct config, name)

/* Those that root reads are in common/root/settings.c. */
static const struct setting settings[] = {
    {"default", read_modes, FIELD(default_modes), "none"},
    {"allowed_modes", read_allowed_modes, FIELD(allowed_modes), "all"},
    {"min_seconds", read_seconds, FIELD(min_seconds), "60"},
    {"report_dir", settings_read_optional_path, FIELD(report_dir), ""},
    {"keep_reports", settings_read_switch, FIELD(keep_reports), "yes"},
    {"record_arguments", settings_read_switch, FIELD(record_arguments), "no"},
    {"disabled_findings", settings_read_list, FIELD(disabled_findings), ""},
    {"help_url", read_url, FIELD(help_url), ""},
    {"trace_max_mib", settings_read_mebibytes, FIELD(trace_max_mib), "1024"},
    {"server_url", read_url, FIELD(server_url), ""},
    {"upload_timeout_seconds", read_upload_seconds, FIELD(upload_timeout_seconds), "30"},
    {"outbox_max_mib", settings_read_mebibytes, FIELD(outbox_max_mib), "512"},
    {"hardware_counters", settings_read_switch, FIELD(hardware_counters), "yes"},
    {"summary_samples", settings_read_switch, FIELD(summary_samples), "yes"},
    {"containers", settings_read_switch, FIELD(containers), "yes"},
    {"carbon_g_per_kwh", read_grams, FIELD(carbon_g_per_kwh), "0"},
    {"mail_token_file", settings_read_optional_path, FIELD(mail_token_file), ""},
    {"mail_wait_seconds", read_wait_seconds, FIELD(mail_wait_seconds), "60"},
    {"mail_from", read_address, FIELD(mail_from), ""},
    {"dashboard_url", read_url, FIELD(dashboard_url), ""},
    {"sendmail", settings_read_optional_path, FIELD(sendmail), "/usr/sbin/sendmail"},
    {0},
};

/* The offsets of both tables hold in a struct config. */
_Static_assert(offsetof(struct config, node) == 0, "root's settings come first");
static const struct setting *const tables[] = {node_settings, settings, NULL};

int config_apply(struct config *config, const char *key, const char *value, struct error *err)
{
    for (const struct setting *const *table = tables; *table; table++) {
        for (const struct setting *setting = *table; setting->key; setting++) {
            if (strcasecmp(key, setting->key) != 0)
                continue;
            if (setting->read((char *)config + setting->offset, value, err) < 0)
                return fail(err, "%s: %s", setting->key, err->text);
            return 0;
        }
    }
    if (strcasecmp(key, "config") == 0)
        return fail(err, "config= belongs on the plugstack line");
    return fail(err, "unknown setting \"%.100s\"", key);
}

/* What follows the prefix, or NULL. */
static const char *after(const char *entry, const char *prefix)
{
    return strncmp(entry, prefix, strlen(prefix)) == 0 ? entry + strlen(prefix) : NULL;
}

/* Fails if the fact is a mistake, or a setting that has one. */
static int take_fact(struct config *config, const char *entry, bool is_argument, struct error *err)
{
    const char *setting = after(entry, "setting.");
    if (after(entry, "config.mistake="))
        return fail(err, "%s", after(entry, "config.mistake="));
    if (!setting || !strchr(setting, '='))
        return 0;
    char key[NAME_BYTES];
    const char *value = strchr(setting, '=') + 1;
    snprintf(key, sizeof key, "%.*s", (int)(value - 1 - setting), setting);
    if (!is_argument || strcmp(key, "config") != 0)
        return config_apply(config, key, value, err);
    return *value == '/' ? 0 : fail(err, "\"%.200s\" is not an absolute path", value);
}

void config_take(struct config *config, const struct facts *lines, notify_function *notify)
{
    struct error err;
    *config = (struct config){0};
    for (const struct setting *const *table = tables; *table; table++) {
        for (const struct setting *setting = *table; setting->key; setting++)
            setting->read((char *)config + setting->offset, setting->initially, &err);
    }
    const char *line = "";
    const char *argument = NULL;
    for (const char *entry = NULL; (entry = argz_next(lines->bytes, lines->size, entry));) {
        if (after(entry, "config.line=")) {
            line = after(entry, "config.line=");
            argument = NULL;
        } else if (after(entry, "config.argument=")) {
            argument = after(entry, "config.argument=");
        } else if (after(entry, "config.fault=") && notify) {
            notify(after(entry, "config.fault="));
        } else if (take_fact(config, entry, argument, &err) < 0 && notify) {
            if (argument)
                fail(&err, "plugstack.conf: %s; \"%.200s\" is ignored", err.text, argument);
            else
                fail(&err, "%s: %s; the line is ignored", line, err.text);
            notify(err.text);
        }
    }
}

void config_load(struct config *config, const char *default_path, int argc, char **argv,
                 notify_function *notify)
{
    struct facts lines = {0};
    settings_gather(&lines, default_path, argc, argv);
    config_take(config, &lines, notify);
    facts_clear(&lines);
}

int config_read_modes(const struct config *config, const char *text, unsigned *modes,
                      struct error *err)
{
    if (modes_parse_allowed(text, config->allowed_modes, modes, err) < 0)
        return -1;
    if (!(*modes & ~config->allowed_modes))
        return 0;
    fail(err, "this site allows only the modes none");
    for (const struct mode_info *info = mode_infos; info->name; info++) {
        if (info->mode & config->allowed_modes)
            fail(err, "%s, %s", err->text, info->name);
    }
    return -1;
}

void config_release(struct config *config)
{
    for (const struct setting *const *table = tables; *table; table++) {
        for (const struct setting *setting = *table; setting->key; setting++) {
            if (setting->read == settings_read_list)
                settings_read_list((char *)config + setting->offset, "", &(struct error){""});
        }
    }
}
