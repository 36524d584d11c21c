#include <string.h>

#include "common/filter.h"

#define MAX_FILTER_BYTES 4095
#define MAX_EDITS 2

#define GROUPS "collective, point-to-point, completion, one-sided, file, management and setup"

static int check_word(const struct filter_word *word, struct error *err)
{
    const char *nearest = NULL;
    int least = 2 * (MAX_EDITS + 1);
    if (word->typed[0] == '^' || word->typed[0] == '!')
        return fail(err, "to leave a function out, write -%.40s", word->typed + 1);
    for (const struct mpi_function *function = mpi_functions; function->name; function++) {
        char name[SPELLING_SIZE];
        if (filter_word_matches(word, function))
            return 0;
        filter_simplify(name, function->name);
        /* Of two that are as near, the one that ends alike. */
        bool ends_alike =
            *word->name && name[strlen(name) - 1] == word->name[strlen(word->name) - 1];
        int edits = 2 * edits_between(name, word->name) + !ends_alike;
        nearest = edits < least ? function->name : nearest;
        least = edits < least ? edits : least;
    }
    fail(err, "\"%.40s\" is no MPI function that jobprof counts, and no group", word->typed);
    return nearest ? fail(err, "%s; did you mean MPI_%s?", err->text, nearest)
                   : fail(err, "%s; the groups are " GROUPS, err->text);
}

int filter_check(const char *filter, struct error *err)
{
    struct filter_word word;
    if (!filter[strspn(filter, FILTER_SEPARATORS)])
        return fail(err, "no function is given; try a list like MPI_Alltoallv,MPI_Allreduce");
    if (strlen(filter) > MAX_FILTER_BYTES)
        return fail(err, "the list is longer than %d bytes", MAX_FILTER_BYTES);
    for (const char *rest = filter; filter_next_word(&rest, &word);) {
        if (check_word(&word, err) < 0)
            return -1;
    }
    for (const struct mpi_function *function = mpi_functions; function->name; function++) {
        if (filter_keeps(filter, function))
            return 0;
    }
    return fail(err, "it leaves out every function");
}
