#include "common/filter.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

void filter_simplify(char simple[SPELLING_SIZE], const char *name)
{
    snprintf(simple, SPELLING_SIZE, "%s", name);
    for (char *next = simple; *next; next++) {
        if (*next >= 'A' && *next <= 'Z')
            *next += 'a' - 'A';
        else if (*next == '-')
            *next = '_';
    }
}

static void drop_ending(char *name, const char *ending)
{
    size_t length = strlen(name);
    if (length > strlen(ending) && strcmp(name + length - strlen(ending), ending) == 0)
        name[length - strlen(ending)] = '\0';
}

bool filter_next_word(const char **list, struct filter_word *word)
{
    char simple[SPELLING_SIZE];
    *list += strspn(*list, FILTER_SEPARATORS);
    if (!**list)
        return false;
    word->leaves_out = **list == '-';
    *list += strspn(*list, "- \t");
    size_t length = strcspn(*list, FILTER_SEPARATORS);
    snprintf(word->typed, sizeof word->typed, "%.*s", (int)length, *list);
    *list += length;
    filter_simplify(simple, word->typed);
    bool has_prefix = strncmp(simple, "mpi_", strlen("mpi_")) == 0;
    snprintf(word->name, sizeof word->name, "%s", simple + (has_prefix ? strlen("mpi_") : 0));
    drop_ending(word->name, "_c");
    if (strcmp(word->name, "collectives") == 0)
        drop_ending(word->name, "s");
    return true;
}

bool filter_word_matches(const struct filter_word *word, const struct mpi_function *function)
{
    char name[SPELLING_SIZE];
    filter_simplify(name, function->name);
    return strcmp(word->name, function->group) == 0 || fnmatch(word->name, name, 0) == 0;
}

bool filter_keeps(const char *filter, const struct mpi_function *function)
{
    struct filter_word word;
    const char *first = filter;
    bool keeps = !filter_next_word(&first, &word) || word.leaves_out;
    while (filter_next_word(&filter, &word))
        keeps = filter_word_matches(&word, function) ? !word.leaves_out : keeps;
    return keeps;
}
