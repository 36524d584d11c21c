/* What a node tells `jobprof top`: a line of base64 for each row, and then an empty one. srun keeps
 * the lines of different nodes apart only if they are short. */
#ifndef JOBPROF_FORMATS_LIVE_H
#define JOBPROF_FORMATS_LIVE_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "formats/part.h"

/* A rank, or a step that has no rank on the node. */
struct live_row {
    struct section section;
    int32_t rank;
    int32_t world_size; /* 0 for a step */
    uint32_t launch;    /* the same for the ranks of one world */
    struct awaited awaited;
    uint64_t call_ns;
    uint64_t working_ns;
    uint64_t working_mpi_ns;
    uint64_t cpu_permille; /* these two may be NOT_MEASURED */
    uint64_t memory_bytes;
    char call[FUNCTION_NAME_SIZE]; /* empty outside MPI */
    char app[PROGRAM_NAME_SIZE];
    char step[16];
    char node[72];
};

void live_row_write(FILE *stream, const struct live_row *row);

/* Returns false if the line is not a row. */
bool live_row_read(struct live_row *row, const char *line);

#endif
