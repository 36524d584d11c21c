#include "common/names.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define SEPARATORS ", \t"

static bool matches(const char *list, const char *name, int flags)
{
    for (list += strspn(list, SEPARATORS); *list; list += strspn(list, SEPARATORS)) {
        char glob[NAME_MAX + 1];
        size_t length = strcspn(list, SEPARATORS);
        snprintf(glob, sizeof glob, "%.*s", (int)length, list);
        if (fnmatch(glob, name, flags) == 0)
            return true;
        list += length;
    }
    return false;
}

bool name_is_listed(const char *list, const char *name)
{
    return matches(list, name, FNM_CASEFOLD);
}

bool name_is_listed_exactly(const char *list, const char *name)
{
    return matches(list, name, 0);
}
