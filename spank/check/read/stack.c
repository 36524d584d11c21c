#include "spank/check/read/stack.h"

#include <glob.h>

#include "spank/check/check.h"
#include "spank/check/read/paths.h"

#define MAX_DEPTH 16

/* Those before a comment. A carriage return is part of a word. */
static char **words_of(const char *line)
{
    g_autofree char *bare = g_strndup(line, strcspn(line, "#"));
    GPtrArray *words = g_ptr_array_new();
    char *rest = bare;
    for (const char *word; (word = strtok_r(rest, " \t", &rest));)
        g_ptr_array_add(words, g_strdup(word));
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, FALSE);
}

static bool loads_a_plugin(char **words)
{
    return words[0] && words[1] &&
           (g_str_equal(words[0], "optional") || g_str_equal(words[0], "required"));
}

static bool is_ours(const char *word)
{
    return word && strstr(basename(word), PLUGIN_STEM);
}

static void note_line(GPtrArray *lines, const char *file, unsigned number, const char *text)
{
    bool is_comment = text[strspn(text, " \t")] == '#';
    g_auto(GStrv) words = words_of(text + strspn(text, "# \t"));
    if (loads_a_plugin(words)
            ? !is_ours(words[1])
            : is_comment || !words[0] || !(is_ours(words[0]) || is_ours(words[1])))
        return;
    enum line_kind kind = loads_a_plugin(words) ? LINE_ACTIVE : LINE_INVALID;
    struct stack_line *line = g_new(struct stack_line, 1);
    *line = (struct stack_line){is_comment ? LINE_COMMENTED : kind, g_strdup(file), number,
                                g_steal_pointer(&words)};
    g_ptr_array_add(lines, line);
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it
static int read_matches(GPtrArray *lines, const char *pattern, int depth, struct error *err);

static int read_file(GPtrArray *lines, const char *path, int depth, struct error *err)
{
    if (depth > MAX_DEPTH)
        return fail(err, "cannot read %s: its include lines form a loop", path);
    g_autoptr(GPtrArray) texts = read_pieces(path, '\n', err);
    for (guint i = 0; texts && i < texts->len; i++) {
        g_auto(GStrv) words = words_of(texts->pdata[i]);
        if (g_strcmp0(words[0], "include") != 0 || !words[1]) {
            note_line(lines, path, i + 1, texts->pdata[i]);
            continue;
        }
        g_autofree char *pattern = path_beside(path, words[1]);
        if (read_matches(lines, pattern, depth + 1, err) < 0)
            return -1;
    }
    return texts ? 0 : -1;
}

static int read_matches(GPtrArray *lines, const char *pattern, int depth, struct error *err)
{
    glob_t matches = {0};
    glob(pattern, 0, NULL, &matches);
    int outcome = 0;
    for (size_t i = 0; outcome == 0 && i < matches.gl_pathc; i++) {
        if (g_file_test(matches.gl_pathv[i], G_FILE_TEST_IS_REGULAR))
            outcome = read_file(lines, matches.gl_pathv[i], depth, err);
    }
    globfree(&matches);
    return outcome;
}
// NOLINTEND(misc-no-recursion)

static void free_line(void *data)
{
    struct stack_line *line = data;
    g_free(line->file);
    g_strfreev(line->words);
    g_free(line);
}

GPtrArray *stack_read(const char *pattern, struct error *err)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(free_line);
    return read_matches(lines, pattern, 0, err) == 0 ? g_steal_pointer(&lines) : NULL;
}
