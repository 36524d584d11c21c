/* A runtime's command line: to read it, and to start the runtime with a longer one. */
#ifndef JOBPROF_INJECTOR_CONTAINERS_WORDS_H
#define JOBPROF_INJECTOR_CONTAINERS_WORDS_H

#include <stdbool.h>

#define OPTION_NAME_SIZE 48

/* Begin with `next` at the first word that may be an option. */
struct options {
    char **next;
    const char *with_value;      /* the names of those that take one, as a list */
    const char *letters;         /* that remain of a word like -ec */
    char name[OPTION_NAME_SIZE]; /* these two of the last one read, such as -B or --bind */
    const char *value;           /* may be NULL */
};

/* False once `next` is at the first operand, or at the end. */
bool options_next(struct options *options);

/* A list has a space before and after each entry. */
bool is_listed(const char *list, const char *name);

/* Executes the program with the further words before argv[position], and with the further
 * variables. Those lists end with NULL. Returns only if that has failed. */
void start_anew(const char *program, char **argv, int position, char **words, char **variables);

#endif
