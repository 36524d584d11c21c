/* Whether Slurm finds exactly one line that loads the plugin. */
#include "common/install.h"
#include "spank/check/check.h"
#include "spank/check/read/paths.h"
#include "spank/check/read/slurm_conf.h"
#include "spank/check/read/stack.h"

#define RESTART ", and restart slurmd."

/* The first line of a kind after `skipped` such, or NULL. */
static const struct stack_line *find_line(const GPtrArray *lines, enum line_kind kind, int skipped)
{
    for (guint i = 0; lines && i < lines->len; i++) {
        const struct stack_line *line = lines->pdata[i];
        if (line->kind == kind && skipped-- == 0)
            return line;
    }
    return NULL;
}

static bool report_unread_line(const char *stack, const char *file, const char *name)
{
    struct error err;
    g_autofree char *pattern = path_beside(file, name);
    g_autoptr(GPtrArray) lines = stack_read(pattern, &err);
    const struct stack_line *line = find_line(lines, LINE_ACTIVE, 0);
    if (!line)
        return false;
    g_autofree char *remedy =
        g_strdup_printf("Add \"include %s\" to %s" RESTART, line->file, stack);
    result(BROKEN, remedy, "The line is in %s, which Slurm does not read: nothing includes it.",
           line->file);
    return true;
}

static void report_no_line(const struct findings *found, const char *stack, const GPtrArray *lines)
{
    const struct stack_line *invalid = find_line(lines, LINE_INVALID, 0);
    const struct stack_line *commented = find_line(lines, LINE_COMMENTED, 0);
    if (invalid) {
        result(BROKEN, "Start it with \"optional\", in lower case" RESTART,
               "Slurm ignores %s:%u, which starts with \"%s\".", invalid->file, invalid->number,
               invalid->words[0]);
    } else if (report_unread_line(stack, stack, "plugstack.conf.d/*") ||
               report_unread_line(stack, found->slurm_conf, "plugstack.conf.d/*") ||
               report_unread_line(stack, found->slurm_conf, "plugstack.conf")) {
        return;
    } else if (commented) {
        result(BROKEN, "Take away the #" RESTART, "The line is commented out at %s:%u.",
               commented->file, commented->number);
    } else {
        g_autofree char *remedy = g_strdup_printf("Add \"optional %s\"" RESTART, found->own_plugin);
        result(BROKEN, remedy, "No line in %s loads jobprof.", stack);
    }
}

static void report_line(const struct stack_line *line, const struct stack_line *second)
{
    g_autofree char *closed = path_closed_to_users(line->file, S_IROTH);
    if (second)
        result(BROKEN, "Keep one of them" RESTART,
               "Both %s:%u and %s:%u load jobprof, so every srun prints errors.", line->file,
               line->number, second->file, second->number);
    else if (g_str_equal(line->words[0], "required"))
        result(WARNING, "Change \"required\" to \"optional\".",
               "%s:%u requires jobprof, so no job starts if it cannot be loaded, as after an "
               "upgrade of Slurm.",
               line->file, line->number);
    else
        result(OK, NULL, "%s:%u loads jobprof.", line->file, line->number);
    if (closed)
        result(WARNING, "Open it with chmod o+rX.",
               "Not all users can read %s, which srun needs for that line.", closed);
}

static void read_stack(struct findings *found, const char *stack)
{
    struct error err;
    g_autoptr(GPtrArray) lines = stack_read(stack, &err);
    const struct stack_line *line = find_line(lines, LINE_ACTIVE, 0);
    if (!lines) {
        result(BROKEN, "Correct the file: srun reads it too, as each user.", "%s.", err.text);
    } else if (!line) {
        report_no_line(found, stack, lines);
    } else {
        report_line(line, find_line(lines, LINE_ACTIVE, 1));
        found->line = g_strdupv(line->words);
    }
}

static char *plugin_path(const struct findings *found)
{
    if (!found->line)
        return g_strdup(found->own_plugin);
    const char *named = found->line[1];
    return g_path_is_absolute(named) ? g_strdup(named) : path_search(found->plugin_dirs, named);
}

void check_plugstack(struct findings *found)
{
    char own[PATH_MAX];
    install_locate("/proc/self/exe", PKGLIBEXECDIR, PKGLIBDIR "/" PLUGIN_STEM ".so", own);
    found->own_plugin = g_strdup(own);

    const char *named = slurm_setting(found->slurm_settings, "plugstackconfig", NULL);
    if (named && !g_path_is_absolute(named)) {
        result(BROKEN, "Make it an absolute path" RESTART,
               "Slurm looks for PlugStackConfig=%s in each command's current directory.", named);
    } else if (found->slurm_settings) {
        g_autofree char *stack = path_beside(found->slurm_conf, named ? named : "plugstack.conf");
        read_stack(found, stack);
    } else {
        result(UNKNOWN, "See the result for slurm.", "Not checked without slurm.conf.");
    }
    found->plugin = plugin_path(found);
}
