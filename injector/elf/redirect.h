/* Sends the calls of a loaded library's functions to others. */
#ifndef JOBPROF_INJECTOR_ELF_REDIRECT_H
#define JOBPROF_INJECTOR_ELF_REDIRECT_H

#include "injector/elf/object.h"

struct redirection {
    const struct object *library;
    bool initials[UINT8_MAX + 1]; /* of the names so far; most others are told by that alone */
};

/* Makes the library's symbol table writable. Returns false if the system forbids that. */
bool redirect_begin(struct redirection *redirection, const struct object *library);

/* From now on the loader and dlsym answer the name with target. Does nothing if the library does
 * not define the name. */
void redirect_symbol(struct redirection *redirection, const char *name, void *target);

/* Protects the symbol table again, and corrects the references to redirected symbols that the
 * loader has already resolved, in every loaded object. */
void redirect_end(const struct redirection *redirection);

/* Points one object's own calls of a function that it imports at `target`. */
void redirect_import(const struct object *object, const char *name, void *target);

#endif
