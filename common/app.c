#include "common/app.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/app_runners.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

#define NO_NAME "(unnamed)"

/* A word, or the end of one, and what it is taken for. The word is NULL if there is none. */
struct found {
    const char *word;
    enum target target;
};

/* Returns what follows the name in its entry, which is one of the marks, or else 0. */
static int mark_of(const char *list, const char *name, size_t length, const char *marks)
{
    for (const char *next = list; list && length && (next = strchr(next, ' ')); next++) {
        if (strncmp(next + 1, name, length) == 0 && next[length + 1] &&
            strchr(marks, next[length + 1]))
            return (unsigned char)next[length + 1];
    }
    return 0;
}

static bool is_listed(const char *list, const char *name, size_t length)
{
    return !memchr(name, ' ', length) && mark_of(list, name, length, " ");
}

static int option_mark(const struct runner *runner, const char *name, size_t length)
{
    return memchr(name, ' ', length) ? 0 : mark_of(runner->options, name, length, " :+*>^");
}

static const char *next_word(const char *word)
{
    return word + strlen(word) + (*word != '\0');
}

/* The length of the start that has nothing of a shell's or a language's syntax. */
static size_t plain_length(const char *word)
{
    size_t length = 0;
    while (word[length] &&
           ((unsigned char)word[length] > 127 || strchr(LETTERS DIGITS "/._+-@,~", word[length])))
        length++;
    return length;
}

static bool is_plain(const char *word)
{
    return !word[plain_length(word)];
}

/* The last part of the path's first `length` bytes, of which it sets the length. */
static const char *base_name(const char *path, size_t *length)
{
    while (*length > 1 && path[*length - 1] == '/')
        --*length;
    const char *slash = memrchr(path, '/', *length ? *length - 1 : 0);
    *length -= slash ? (size_t)(slash + 1 - path) : 0;
    return slash ? slash + 1 : path;
}

static bool is_named(const char *names, const char *path)
{
    size_t length = strlen(path);
    const char *name = base_name(path, &length);
    while (length && strchr(DIGITS ".", name[length - 1]))
        length--;
    return is_listed(names, name, length);
}

/* A user's own ./node or ./time takes other arguments than the installed one. */
static bool is_installed(struct found found)
{
    const char *slash = strrchr(found.word, '/');
    if (!slash)
        return found.target != SCRIPT;
    size_t length = (size_t)(slash - found.word);
    const char *folder = base_name(found.word, &length);
    return is_listed(" bin exec ", folder, length);
}

/* Reads the option at *word, or several letters of them, and moves on past its value. Returns the
 * last one's mark, or 0 if anything about it is in doubt. */
static int read_option(const struct runner *runner, const char **word, const char **value)
{
    const char *option = *word;
    bool is_long = option[1] == '-';
    size_t length = is_long ? strcspn(option, "=") : strlen(option);
    int mark = option_mark(runner, option, length);
    const char *attached = option[length] ? option + length + 1 : NULL;
    for (size_t i = 1; !is_long && option[i] && !mark; i++) {
        int letters = option_mark(runner, (char[]){'-', option[i]}, 2);
        attached = option[i + 1] ? option + i + 1 : NULL;
        if (!letters)
            return 0;
        if (letters != ' ' || !attached)
            mark = letters;
    }
    *word = next_word(option);
    *value = attached;
    if (attached || mark == ' ' || mark == '*')
        return attached && (mark == ' ' || mark == '+') ? 0 : mark;
    *value = *word;
    *word = next_word(*word);
    return **value == '-' && !strspn(*value + 1, DIGITS) ? 0 : mark;
}

/* The priority of chrt may be left out, and what stands there is then the program. */
static bool is_number(const char *word)
{
    return strspn(word, DIGITS) && !word[strspn(word, DIGITS "abcdefxsmh,.:-")];
}

static const char *past_lead(enum lead lead, const char *word)
{
    while (lead == ASSIGNMENTS && strchr(word, '='))
        word = next_word(word);
    if (lead == NUMBER && !is_number(word))
        return NULL;
    if (lead == NUMBER || lead == IMAGE)
        word = next_word(word);
    return lead == IMAGE && strcmp(word, "--") == 0 ? next_word(word) : word;
}

/* The word in the place of what the runner runs. */
static struct found target_of(const struct runner *runner, const char *word)
{
    bool needs_subcommand = runner->subcommands;
    for (word = next_word(word); *word == '-' || needs_subcommand;) {
        const char *value = NULL;
        int mark = 0;
        if (needs_subcommand && is_listed(runner->subcommands, word, strlen(word))) {
            needs_subcommand = false;
            word = next_word(word);
        } else if (!needs_subcommand && strcmp(word, "--") == 0) {
            word = next_word(word);
            break;
        } else if (*word != '-' || !(mark = read_option(runner, &word, &value))) {
            return (struct found){0};
        } else if (mark == '>' || mark == '^') {
            return (struct found){value, mark == '>' ? SCRIPT : MODULE};
        }
    }
    return (struct found){past_lead(runner->lead, word), runner->target};
}

/* If a variable that should name the script is empty, the script's first argument takes its place.
 */
static bool is_credible(const struct app_location *location, const struct runner *runner,
                        struct found found)
{
    const char *word = found.word;
    if (!word || !*word || strchr("-+@", *word) || found.target == NO_TARGET)
        return false;
    if (found.target == MODULE)
        return !word[strspn(word, LETTERS DIGITS "_.")];
    const char *suffix = strrchr(word, '.');
    bool is_evident = found.target == INNER_PROGRAM ||
                      (suffix && is_listed(runner->suffixes, suffix, strlen(suffix)));
    return (is_evident && is_plain(word)) ||
           location->has_file(location->context, word, found.target == PROGRAM);
}

static struct found run_by(const struct app_location *location, struct found outer)
{
    for (size_t i = 0; i < sizeof runners / sizeof *runners && is_installed(outer); i++) {
        const struct runner *runner = &runners[i];
        /* Of modules, only mpi4py's run others. */
        if (!is_named(runner->names, outer.word) ||
            (outer.target == MODULE) != is_named(runner->names, "mpi4py"))
            continue;
        struct found inner = target_of(runner, outer.word);
        if (is_credible(location, runner, inner))
            return inner;
    }
    return (struct found){0};
}

static void set_text(char *name, size_t size, const char *text, size_t length)
{
    length = length < size ? length : size - 1;
    memcpy(name, text, length);
    name[length] = '\0';
}

static void set_base_name(char *name, size_t size, const char *path, size_t length)
{
    const char *base = base_name(path, &length);
    set_text(name, size, base, length);
}

static bool is_one_word(const struct app_location *location, const char *word)
{
    return is_plain(word) || location->has_file(location->context, word, true);
}

void app_command_at(const struct app_location *location, const char *words, char *name, size_t size)
{
    size_t length = is_one_word(location, words) ? strlen(words) : plain_length(words);
    if (*words && (!length || words[length] == '='))
        set_text(name, size, NO_NAME, strlen(NO_NAME));
    else
        set_base_name(name, size, words, length);
}

void app_name_at(const struct app_location *location, const char *given, const char *words,
                 char *app, size_t size)
{
    if (given && *given) {
        set_text(app, size, given, strlen(given));
        return;
    }
    app_command_at(location, words, app, size);
    if (!is_one_word(location, words))
        return;
    for (struct found found = {words, PROGRAM}; (found = run_by(location, found)).word;)
        set_base_name(app, size, found.word, strlen(found.word));
}

bool app_file_is_at(int folder, const char *path)
{
    struct stat status;
    /* The injector has this file too, and glibc 2.17 has no function of that name. */
    return syscall(SYS_newfstatat, folder, path, &status, 0) == 0 &&
           (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

static bool has_own_file(const void *context, const char *word, bool is_program)
{
    (void)context;
    (void)is_program;
    return app_file_is_at(AT_FDCWD, word);
}

void app_name(const char *given, const char *words, char *app, size_t size)
{
    app_name_at(&(struct app_location){has_own_file, NULL}, given, words, app, size);
}

bool app_is_go_between(const char *app)
{
    for (size_t i = 0; i < sizeof runners / sizeof *runners; i++) {
        if (runners[i].target <= INNER_PROGRAM && is_named(runners[i].names, app))
            return true;
    }
    return is_named(SHELLS, app);
}
