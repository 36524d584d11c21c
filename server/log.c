#include "server/log.h"

#include <stdio.h>

#include "common/text.h"

void log_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(g_strchomp(g_strdelimit(message, "\t\n", ' ')));
    fprintf(stderr, "jobprof-server: %s\n", printable);
}
