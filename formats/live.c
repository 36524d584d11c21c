#include "formats/live.h"

#define LIVE_ROW 1

void live_row_write(FILE *stream, const struct live_row *row)
{
    struct live_row copy = *row;
    copy.section = (struct section){LIVE_ROW, SECTION_VERSION, sizeof copy};
    g_autofree char *line = g_base64_encode((const guchar *)&copy, sizeof copy);
    fprintf(stream, "%s\n", line);
}

bool live_row_read(struct live_row *row, const char *line)
{
    gsize size = 0;
    g_autofree struct section *section = (void *)g_base64_decode(line, &size);
    if (size < sizeof *section || section->type != LIVE_ROW ||
        section->version != SECTION_VERSION || section->size != size)
        return false;
    section_copy(row, sizeof *row, section);
    TERMINATE(row->call);
    TERMINATE(row->app);
    TERMINATE(row->step);
    TERMINATE(row->node);
    return true;
}
