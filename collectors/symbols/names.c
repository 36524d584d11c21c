#include "collectors/symbols/names.h"

#include <glib.h>
#include <stdlib.h>

/* Of libiberty, whose header is in another folder on each distribution. */
char *cplus_demangle_v3(const char *mangled, int options);

/* Those of gfortran, Intel's compilers and flang. */
#define MODULE_PROCEDURE                                                                           \
    "^(?|__([a-z]\\w*?)_MOD_(\\w+)|([a-z][a-z0-9_]*?)_mp_([a-z]\\w*)_|_QM([a-z0-9_]+)P(\\w+))$"

char *demangled(const char *symbol)
{
    static GRegex *fortran;
    char *name = cplus_demangle_v3(symbol, 0);
    if (name) {
        char *copy = g_strdup(name);
        free(name);
        return copy;
    }
    if (!fortran)
        fortran = g_regex_new(MODULE_PROCEDURE, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(fortran, symbol, 0, &match)
               ? g_match_info_expand_references(match, "\\1::\\2", NULL)
               : NULL;
}
