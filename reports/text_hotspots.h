#ifndef JOBPROF_REPORTS_TEXT_HOTSPOTS_H
#define JOBPROF_REPORTS_TEXT_HOTSPOTS_H

#include <glib.h>
#include <jansson.h>

/* Adds nothing if the run has no samples. */
void add_hotspot_tables(GString *page, const json_t *run);

/* What a person is told for one of summary.json's kinds of library. */
const char *kind_words(const char *kind);

/* Fits it into that many columns by dropping the templates' arguments, its scopes, and then its
 * middle. For g_free. */
char *function_fitted(const char *name, int columns);

#endif
