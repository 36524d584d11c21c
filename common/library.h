/* A shared library or a program, read without running any of it. */
#ifndef JOBPROF_COMMON_LIBRARY_H
#define JOBPROF_COMMON_LIBRARY_H

#include <elf.h>
#include <glib.h>
#include <stdbool.h>

#include "common/error.h"

typedef struct library library;

library *library_open(const char *path, struct error *err);
void library_close(library *file);

bool library_exports(const library *file, const char *symbol);

/* Whether it exports the symbol, or imports it. */
bool library_names(const library *file, const char *symbol);

/* Whether it imports the symbol, and cannot do without it. */
bool library_needs(const library *file, const char *symbol);

/* Whether it has the symbol, even if it does not export it. */
bool library_contains(const library *file, const char *symbol);

bool library_is_stripped(const library *file);

/* Whether the text is among its constants. Of those it reads at most 32 MiB, or else none. */
bool library_has_text(const library *file, const char *text);

/* False for a program that is linked statically. */
bool library_uses_loader(const library *file);

/* The first value of an exported uint32_t, or 0, and of an exported char *, or NULL. */
uint32_t library_number(const library *file, const char *symbol);
const char *library_string(const library *file, const char *symbol);

/* The text of DT_SONAME or its like, or NULL. */
const char *library_tag(const library *file, int tag);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(library, library_close)

#endif
