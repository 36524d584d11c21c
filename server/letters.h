/* The words of the server's mails: the digests, and what jobprof-mail adds to Slurm's. A job is a
 * row of a list from store/search.h. */
#ifndef JOBPROF_SERVER_LETTERS_H
#define JOBPROF_SERVER_LETTERS_H

#include "formats/summary.h"
#include "server/store/db.h"

#define LETTER_INDENT "    "

/* Wraps anyone's text after the lead. No line starts with that text, since mail programs take some
 * as commands or as the end. */
void letter_add_paragraph(GString *letter, const char *lead, const char *text);

/* Its wasted hours and their parts, in one line. */
void letter_add_waste(GString *letter, const char *indent, const json_t *job);

/* The costliest findings, each kind once. Returns how many. */
unsigned letter_add_findings(GString *letter, const char *lead, const json_t *summary,
                             unsigned most);

/* Its page, relative to the dashboard. For g_free. */
char *letter_link(const json_t *job);

#endif
