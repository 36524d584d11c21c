#include "injector/containers/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool is_listed(const char *list, const char *name)
{
    char spaced[OPTION_NAME_SIZE + 2];
    return !strchr(name, ' ') &&
           snprintf(spaced, sizeof spaced, " %s ", name) < (int)sizeof spaced &&
           strstr(list, spaced);
}

static void take_value(struct options *options, const char *attached)
{
    options->value = attached ? attached : *options->next ? *options->next++ : NULL;
}

static void take_letter(struct options *options)
{
    snprintf(options->name, sizeof options->name, "-%c", *options->letters++);
    const char *rest = options->letters + (*options->letters == '=');
    if (!is_listed(options->with_value, options->name))
        return;
    take_value(options, *options->letters ? rest : NULL);
    options->letters = NULL;
}

bool options_next(struct options *options)
{
    options->value = NULL;
    if (options->letters && *options->letters) {
        take_letter(options);
        return true;
    }
    const char *word = *options->next;
    if (!word || word[0] != '-' || !word[1])
        return false;
    options->next++;
    if (strcmp(word, "--") == 0)
        return false;
    if (word[1] != '-') {
        options->letters = word + 1;
        take_letter(options);
        return true;
    }
    const char *sign = strchr(word, '=');
    snprintf(options->name, sizeof options->name, "%.*s", (int)strcspn(word, "="), word);
    if (sign || is_listed(options->with_value, options->name))
        take_value(options, sign ? sign + 1 : NULL);
    return true;
}

static size_t length_of(char **list)
{
    size_t length = 0;
    while (list[length])
        length++;
    return length;
}

static char **with_inserted(char **list, size_t position, char **further)
{
    size_t length = length_of(list);
    size_t count = length_of(further);
    char **joined = calloc(length + count + 1, sizeof *joined);
    if (joined) {
        memcpy(joined, list, position * sizeof *list);
        memcpy(joined + position, further, count * sizeof *list);
        memcpy(joined + position + count, list + position, (length - position) * sizeof *list);
    }
    return joined;
}

/* By the system call, or the front library would count the runtime as two programs. */
void start_anew(const char *program, char **argv, int position, char **words, char **variables)
{
    char **all_words = with_inserted(argv, (size_t)position, words);
    char **all_variables = with_inserted(environ, length_of(environ), variables);
    if (all_words && all_variables)
        syscall(SYS_execve, program, all_words, all_variables);
    free(all_words);
    free(all_variables);
}
