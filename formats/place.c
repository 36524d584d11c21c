#include "formats/place.h"

static char *offset_text(const struct part_place *place)
{
    return g_strdup_printf("0x%" G_GINT64_MODIFIER "x", place->offset);
}

json_t *place_summary(const struct part_place *place)
{
    static const struct part_place unknown;
    place = place ? place : &unknown;
    g_autofree char *offset = place->module[0] ? offset_text(place) : NULL;
    return json_pack("{s:o, s:o, s:o, s:o, s:s?}", "caller", summary_text_or_null(place->caller),
                     "file", summary_text_or_null(place->file), "line",
                     place->line && place->file[0] ? json_integer(place->line) : json_null(),
                     "module", summary_text_or_null(place->module), "offset", offset);
}

char *place_name(const struct part_place *place)
{
    g_autoptr(json_t) summary = place_summary(place);
    return summary_place_name(summary);
}
