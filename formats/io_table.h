/* The io mode's table, which a step's processes share in a segment of System V shared memory. Every
 * process must be able to write to the table, so any could truncate a file that held it, and all
 * that had it mapped would die of SIGBUS. A segment cannot shrink, and one that is removed stays
 * whole for those that have it.
 */
#ifndef JOBPROF_FORMATS_IO_TABLE_H
#define JOBPROF_FORMATS_IO_TABLE_H

#include "formats/io.h"

/* In the spool, with its number: a table as it was when the step ended. */
#define IO_TABLE_NAME "io-table"

/* Empty files, left by a process that could not have the table, and by one that confines itself. */
#define IO_NO_TABLE_NOTE "io-no-table"
#define IO_CONFINED_NOTE "io-confined"

#define IO_ROWS 2048
#define IO_INDEX_SIZE (4 * IO_ROWS)
#define IO_NAMES_BYTES (1U << 18)
#define IO_RANKS 1024
#define IO_LAUNCHES 15
#define IO_CACHES 256
#define IO_SLOTS 16

struct io_row {
    uint64_t device;       /* 0 if only the path is known */
    uint64_t found_device; /* then where that path has led, links and all; 0 until it is asked */
    uint64_t mapped_bytes;
    uint32_t hash;
    uint32_t kind;
    uint32_t name_offset;
    uint32_t name_length;
    uint64_t figures[IO_FIGURES];
};

/* What a rank has read from files and written to them. */
struct io_rank {
    uint64_t rank_plus_1;
    uint64_t bytes;
    uint64_t time;
};

/* Figures that have yet to be added to a row. */
struct io_slot {
    uint64_t row;
    uint64_t figures[IO_FIGURES];
};

/* One busy thread's own slots for the rows that it uses. It adds to these with no atomic
 * instruction, and a slot goes to its row when another row needs it. */
struct io_row_cache {
    _Alignas(64) uint64_t owner; /* its pid namespace and its id */
    uint64_t rank_entry;         /* in `ranks`, plus 1; or 0 */
    struct io_slot slots[IO_SLOTS];
};

/* With its spool and otherwise zeros it is empty, so any process may make it. A step has table 0,
 * and one more for each launch of an MPI program, so that a run has only its own files. */
struct io_table {
    char spool[IO_PATH_SIZE];
    uint32_t tick_source_plus_1;
    uint32_t gaps;
    struct clock_reading start;
    uint32_t named_rows;
    uint32_t files;
    uint32_t directories;
    uint32_t name_bytes;
    uint32_t next_cache;
    uint32_t has_static_program;
    char static_program[IO_PROGRAM_SIZE]; /* the name of the first that a process has started */
    uint64_t launches[IO_LAUNCHES];       /* in table 0: whose the further tables are */
    uint64_t launch;                      /* in one of those: whose it is */
    uint16_t index[IO_INDEX_SIZE];        /* of rows, by their hashes */
    struct io_row rows[IO_ROWS];
    struct io_rank ranks[IO_RANKS];
    struct io_row_cache caches[IO_CACHES];
    char names[IO_NAMES_BYTES];
};

/* In the step's spool folder: a symbolic link whose text is the segment's id. That of a launch's
 * table has one more digit. */
#define IO_SEGMENT_LINK "io-segment"

/* The id that the link names, or -1. Here and below, nothing takes a lock or allocates, and NULL
 * says that there is no such table. */
int io_segment_id(const char *spool, unsigned number);

/* Only if the segment is this user's, and the table of that spool. In another IPC namespace, or
 * once it has been removed, its id may be anything else's. */
struct io_table *io_table_attach(int id, const char *spool);

/* Attaches the step's table of that number, which the first process makes. The second path is the
 * spool's on the node, which differs in a container. */
struct io_table *io_table_join(const char *spool, const char *outer_spool, unsigned number);

#endif
