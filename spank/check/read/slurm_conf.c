#include "spank/check/read/slurm_conf.h"

#include <string.h>

#include "spank/check/read/paths.h"

#define MAX_FILES 256

static GRegex *regex(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_MULTILINE, 0, NULL);
}

static char *replace(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) compiled = regex(pattern);
    return g_regex_replace_literal(compiled, text, -1, 0, replacement, 0, NULL);
}

/* The text without comments, and with continued lines joined. */
static char *read_text(const char *path, struct error *err)
{
    g_autoptr(GPtrArray) whole = read_pieces(path, '\0', err);
    if (!whole)
        return NULL;
    g_autofree char *bare = replace(whole->len ? whole->pdata[0] : "", "(?<!\\\\)#[^\n]*", "");
    return replace(bare, "\\\\[ \t\r]*\n", "");
}

static char *included_path(GHashTable *settings, const char *file, const char *name)
{
    g_autofree char *cluster = g_ascii_strdown(slurm_setting(settings, "clustername", ""), -1);
    g_autofree char *expanded = replace(name, "%c", cluster);
    return path_beside(file, expanded);
}

// NOLINTNEXTLINE(misc-no-recursion): files_left bounds it
static int read_file(GHashTable *settings, const char *path, int *files_left, struct error *err)
{
    if (--*files_left < 0)
        return fail(err, "cannot read %s: its Include lines form a loop", path);
    g_autofree char *text = read_text(path, err);
    if (!text)
        return -1;
    g_autoptr(GRegex) setting =
        regex("(?|^\\h*(include)\\h+(\\S+)|\\b(\\w+)\\h*=\\h*(?|\"([^\"\n]*)\"|(\\S+)))");
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(setting, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *key = g_match_info_fetch(match, 1);
        g_autofree char *value = g_match_info_fetch(match, 2);
        if (g_ascii_strcasecmp(key, "include") != 0) {
            g_hash_table_insert(settings, g_ascii_strdown(key, -1), g_steal_pointer(&value));
            continue;
        }
        g_autofree char *included = included_path(settings, path, value);
        if (read_file(settings, included, files_left, err) < 0)
            return -1;
    }
    return 0;
}

GHashTable *slurm_conf_read(const char *path, struct error *err)
{
    g_autoptr(GHashTable) settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    int files_left = MAX_FILES;
    return read_file(settings, path, &files_left, err) == 0 ? g_steal_pointer(&settings) : NULL;
}

const char *slurm_setting(GHashTable *settings, const char *key, const char *otherwise)
{
    const char *value = settings ? g_hash_table_lookup(settings, key) : NULL;
    return value ? value : otherwise;
}

bool slurm_setting_has(GHashTable *settings, const char *key, const char *word)
{
    return strcasestr(slurm_setting(settings, key, ""), word) != NULL;
}
