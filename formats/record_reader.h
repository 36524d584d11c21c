/* Reads records. A record may be damaged, or change while it is read. */
#ifndef JOBPROF_FORMATS_RECORD_READER_H
#define JOBPROF_FORMATS_RECORD_READER_H

#include <glib.h>
#include <stdbool.h>

#include "common/error.h"
#include "formats/record.h"

/* Private copies, with their text terminated. */
struct record {
    int pid; /* on the node; 0 if that is not known */
    struct record_process process;
    struct record_rank rank;   /* all zeros without MPI */
    struct log_head log;       /* all zeros if it has no call log */
    struct record_trace trace; /* likewise */
    GArray *threads;           /* struct record_thread */
    GArray *functions;         /* struct record_function */
    GArray *pairs;             /* struct record_pairs */
    GArray *modules;           /* struct record_module */
    GArray *call_sites;        /* struct record_call_site */
    GArray *requests;          /* struct record_request: those that are active */
};

/* Adds a copy of any section to an array of its structure, and returns that. */
void *section_append(GArray *array, const struct section *section);

/* The paths of the records in a spool folder, without a segment's number. */
GPtrArray *record_list(const char *spool, struct error *err);

struct record *record_read(const char *path, struct error *err);

void record_free(struct record *record);

#endif
