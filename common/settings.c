#include "common/settings.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/modes.h"

#define SECONDS_IN_A_YEAR (366UL * 24 * 3600)

/* Slurm drains a node whose hook takes some 90 s. */
#define MAX_HOOK_SECONDS 60

#define MAX_UPLOAD_SECONDS 600
#define MAX_URL_BYTES 500
#define MAX_GRAMS_PER_KWH 5000
#define MAX_SPOOL_MIB (1024UL * 1024)

int settings_read_path(void *path, const char *value, struct error *err)
{
    if (value[0] != '/')
        return fail(err, "\"%.200s\" is not an absolute path", value);
    /* The rest is for the names that go below it. */
    if (strlen(value) > PATH_MAX / 2)
        return fail(err, "the path is longer than %d bytes", PATH_MAX / 2);
    snprintf(path, PATH_MAX, "%s", value);
    return 0;
}

static int read_optional_path(void *path, const char *value, struct error *err)
{
    if (*value)
        return settings_read_path(path, value, err);
    *(char *)path = '\0';
    return 0;
}

int settings_read_switch(void *field, const char *value, struct error *err)
{
    static const char *const words[] = {"no", "yes", "off", "on", "false", "true", "0", "1"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *(bool *)field = i % 2;
            return 0;
        }
    }
    return fail(err, "\"%.100s\" is neither yes nor no", value);
}

/* The number may be followed by its unit. */
static int read_number(unsigned *field, const char *value, const char *unit, unsigned long least,
                       unsigned long most, struct error *err)
{
    size_t digits = strspn(value, "0123456789");
    const char *rest = value + digits + strspn(value + digits, " ");
    unsigned long number = strtoul(value, NULL, 10);
    if (!digits || (*rest && strcasecmp(rest, unit) != 0) || number < least || number > most)
        return fail(err, "\"%.100s\" is not a whole number from %lu to %lu", value, least, most);
    *field = (unsigned)number;
    return 0;
}

static int read_percent(void *field, const char *value, struct error *err)
{
    return read_number(field, value, "%", 0, 100, err);
}

static int read_seconds(void *field, const char *value, struct error *err)
{
    return read_number(field, value, "s", 0, SECONDS_IN_A_YEAR, err);
}

static int read_hook_seconds(void *field, const char *value, struct error *err)
{
    return read_number(field, value, "s", 1, MAX_HOOK_SECONDS, err);
}

static int read_upload_seconds(void *field, const char *value, struct error *err)
{
    return read_number(field, value, "s", 1, MAX_UPLOAD_SECONDS, err);
}

int settings_read_mebibytes(void *field, const char *value, struct error *err)
{
    return read_number(field, value, "MiB", 0, MAX_SPOOL_MIB, err);
}

static int read_grams(void *field, const char *value, struct error *err)
{
    return read_number(field, value, "g", 0, MAX_GRAMS_PER_KWH, err);
}

static int read_level(void *field, const char *value, struct error *err)
{
    if (strcmp(value, "-1") != 0 && (strlen(value) != 1 || !strchr("012", *value)))
        return fail(err, "\"%.100s\" is not -1, 0, 1 or 2", value);
    *(int *)field = (int)strtol(value, NULL, 10);
    return 0;
}

static int read_access(void *field, const char *value, struct error *err)
{
    static const char *const words[] = {"off", "capability", "sysctl"};
    bool is_on = true;
    if (settings_read_switch(&is_on, value, err) == 0 && !is_on)
        value = words[PERF_ACCESS_OFF];
    for (enum perf_access access = PERF_ACCESS_OFF; access <= PERF_ACCESS_SYSCTL; access++) {
        if (strcasecmp(value, words[access]) == 0) {
            *(enum perf_access *)field = access;
            return 0;
        }
    }
    return fail(err, "\"%.100s\" is not off, capability or sysctl", value);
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

static int read_list(void *field, const char *value, struct error *err)
{
    if (strpbrk(value, "\"';"))
        return fail(err, "put only commas or spaces between the names");
    char *list = NULL;
    if (*value && !(list = strdup(value)))
        return fail(err, "%m");
    free(*(char **)field);
    *(char **)field = list;
    return 0;
}

#define FIELD(name) offsetof(struct config, name)

static const struct setting {
    const char *key;
    int (*read)(void *field, const char *value, struct error *err);
    size_t offset;
    const char *initially;
} settings[] = {
    {"enabled", settings_read_switch, FIELD(enabled), "yes"},
    {"default", read_modes, FIELD(default_modes), "none"},
    {"default_percent", read_percent, FIELD(default_percent), "100"},
    {"include_users", read_list, FIELD(users.include), ""},
    {"exclude_users", read_list, FIELD(users.exclude), ""},
    {"include_accounts", read_list, FIELD(accounts.include), ""},
    {"exclude_accounts", read_list, FIELD(accounts.exclude), ""},
    {"include_partitions", read_list, FIELD(partitions.include), ""},
    {"exclude_partitions", read_list, FIELD(partitions.exclude), ""},
    {"include_programs", read_list, FIELD(programs.include), ""},
    {"exclude_programs", read_list, FIELD(programs.exclude), ""},
    {"allowed_modes", read_allowed_modes, FIELD(allowed_modes), "all"},
    {"min_seconds", read_seconds, FIELD(min_seconds), "60"},
    {"report_dir", read_optional_path, FIELD(report_dir), ""},
    {"keep_reports", settings_read_switch, FIELD(keep_reports), "yes"},
    {"record_arguments", settings_read_switch, FIELD(record_arguments), "no"},
    {"disabled_findings", read_list, FIELD(disabled_findings), ""},
    {"help_url", read_url, FIELD(help_url), ""},
    {"spool_dir", settings_read_path, FIELD(spool_dir), "/run/jobprof"},
    {"spool_max_mib", settings_read_mebibytes, FIELD(spool_max_mib), "256"},
    {"trace_max_mib", settings_read_mebibytes, FIELD(trace_max_mib), "1024"},
    {"server_url", read_url, FIELD(server_url), ""},
    {"token_file", read_optional_path, FIELD(token_file), ""},
    {"ca_file", read_optional_path, FIELD(ca_file), ""},
    {"upload_timeout_seconds", read_upload_seconds, FIELD(upload_timeout_seconds), "30"},
    {"outbox_dir", settings_read_path, FIELD(outbox_dir), "/var/spool/jobprof"},
    {"outbox_max_mib", settings_read_mebibytes, FIELD(outbox_max_mib), "512"},
    {"hook_timeout_seconds", read_hook_seconds, FIELD(hook_timeout_seconds), "10"},
    {"hardware_counters", settings_read_switch, FIELD(hardware_counters), "yes"},
    {"carbon_g_per_kwh", read_grams, FIELD(carbon_g_per_kwh), "0"},
    {"system_root", read_optional_path, FIELD(system_root), ""},
    {"perf_access", read_access, FIELD(perf.access), "off"},
    {"perf_access_users", read_list, FIELD(perf.users), ""},
    {"perf_access_accounts", read_list, FIELD(perf.accounts), ""},
    {"perf_access_partitions", read_list, FIELD(perf.partitions), ""},
    {"perf_access_reservations", read_list, FIELD(perf.reservations), ""},
    {"perf_access_level", read_level, FIELD(perf.level), "-1"},
    {"perf_access_shared", settings_read_switch, FIELD(perf.shared), "no"},
};

#define SETTING_COUNT (sizeof settings / sizeof *settings)

void settings_reset(struct config *config)
{
    struct error err;
    *config = (struct config){0};
    for (size_t i = 0; i < SETTING_COUNT; i++)
        settings[i].read((char *)config + settings[i].offset, settings[i].initially, &err);
}

int settings_apply(struct config *config, const char *key, const char *value, struct error *err)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (strcasecmp(key, settings[i].key) != 0)
            continue;
        if (settings[i].read((char *)config + settings[i].offset, value, err) < 0)
            return fail(err, "%s: %s", settings[i].key, err->text);
        return 0;
    }
    if (strcasecmp(key, "config") == 0)
        return fail(err, "config= belongs on the plugstack line");
    return fail(err, "unknown setting \"%.100s\"", key);
}

void config_release(struct config *config)
{
    struct error err;
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (settings[i].read == read_list)
            read_list((char *)config + settings[i].offset, "", &err);
    }
}
