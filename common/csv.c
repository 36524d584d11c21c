#include "common/csv.h"

#include <stdbool.h>
#include <string.h>

#include "common/text.h"

void csv_write_text(FILE *stream, const char *text)
{
    g_autofree char *printable = text_printable(text);
    char first = printable[strspn(printable, " ")];
    bool formula = first && strchr("=+-@", first);
    if (!formula && !strpbrk(printable, ",;\"")) {
        fputs(printable, stream);
        return;
    }
    g_auto(GStrv) pieces = g_strsplit(printable, "\"", -1);
    g_autofree char *doubled = g_strjoinv("\"\"", pieces);
    fprintf(stream, "\"%s%s\"", formula ? "'" : "", doubled);
}
