/* --profile-mpi-filter: a list of functions, globs of them and groups, in any letter case and with
 * or without "MPI_". One with a "-" in front is left out. */
#ifndef JOBPROF_COMMON_FILTER_H
#define JOBPROF_COMMON_FILTER_H

#include <stdbool.h>

#include "common/error.h"
#include "common/spelling.h"

struct mpi_function {
    const char *name; /* without "MPI_" */
    const char *group;
};

/* All that jobprof counts, but for the _c forms. Generated; the last has no name. */
extern const struct mpi_function mpi_functions[];

/* The last word that matches decides. If none does, the function is kept only by a list that begins
 * by leaving something out. */
bool filter_keeps(const char *filter, const struct mpi_function *function);

/* Refuses a word that matches nothing, and a filter that keeps nothing. It has a file of its own,
 * which the injector does not link. The rest here is for that. */
int filter_check(const char *filter, struct error *err);

#define FILTER_SEPARATORS ", \t\r\n"

struct filter_word {
    bool leaves_out;
    char typed[SPELLING_SIZE];
    char name[SPELLING_SIZE];
};

/* In lower case whatever the locale, and with "_" for "-". */
void filter_simplify(char simple[SPELLING_SIZE], const char *name);

bool filter_next_word(const char **list, struct filter_word *word);
bool filter_word_matches(const struct filter_word *word, const struct mpi_function *function);

#endif
