/* The collectors turn what a step has left on this node into its part, as the user, once the step
 * has ended. Each topic writes its own sections. What must be read while the step runs is the job
 * of watcher/, which leaves it in the spool. */
#ifndef JOBPROF_COLLECTORS_COLLECT_H
#define JOBPROF_COLLECTORS_COLLECT_H

#include <stdbool.h>

#include "formats/part_writer.h"
#include "formats/request.h"
#include "formats/watch_reader.h"

struct collection {
    const struct request *request;
    const char *spool;              /* the step's folder */
    const struct watch_file *watch; /* collect_part fills this in */
    const GArray *stops;            /* and this, of struct stop */
    const GArray *meters;           /* and this, from meters_read() */
    /* collect_mpi notes these for later topics. */
    GHashTable *run_keys_by_launch; /* by its identity */
    GHashTable *run_keys_by_pid;    /* of a rank */
    GHashTable *ranks_by_pid;       /* plus 1 */
    GArray *failed_ranks;           /* struct failed_rank: those that have not finished well */
};

/* -1 for a process that is no rank. */
static inline int rank_of_pid(const struct collection *collection, const void *pid)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(collection->ranks_by_pid, pid)) - 1;
}

/* A file_writer for a struct collection. What a topic cannot give becomes a gap in the part. */
int collect_part(FILE *stream, const void *collection, struct error *err);

/* Call before that, and while slurmstepd still waits: then it removes the step's cgroup. */
void collect_cgroup(struct request *request);

/* One row for each topic, which is the file or folder of that name. A rank's call sites, collective
 * calls and trace follow it in the part, so `mpi` has them written. It also comes before the topics
 * that need its run keys, and before `resources`, which know the step's CPU time better. */
#define COLLECTORS(ROW)                                                                            \
    ROW(collect_job)                                                                               \
    ROW(collect_counters)                                                                          \
    ROW(collect_network)                                                                           \
    ROW(collect_gpus)                                                                              \
    ROW(collect_energy)                                                                            \
    ROW(collect_mpi)                                                                               \
    ROW(collect_gaps)                                                                              \
    ROW(collect_io)                                                                                \
    ROW(collect_waits)                                                                             \
    ROW(collect_openmp)                                                                            \
    ROW(collect_programs)                                                                          \
    ROW(collect_resources)                                                                         \
    ROW(collect_samples)                                                                           \
    ROW(collect_snapshot)                                                                          \
    ROW(collect_failure)                                                                           \
    ROW(collect_timeline)

typedef void collector(const struct collection *collection, struct part_writer *writer);

#define COLLECTOR_AS_DECLARATION(name) collector name;
COLLECTORS(COLLECTOR_AS_DECLARATION)

union meter_section {
    struct section section;
    struct part_counter counter;
    struct part_energy energy;
    struct part_port port;
    struct part_gpu gpu;
};

/* Of those. NULL if the watcher has not lasted to the step's end. */
GArray *meters_read(const char *step_spool);

/* Writes those of one type to the part. */
void meters_copy(const struct collection *collection, enum part_section type,
                 struct part_writer *writer);

/* With only the CPU time, the bytes and their flags set. */
struct part_resources step_totals(const struct collection *collection);

/* The same, with its memory. */
struct part_resources step_resources(const struct collection *collection);

/* A task that was killed has not waited for its children. */
bool step_has_orphans(const struct request *request, const struct watch *watch);

/* What the step's command is called; empty for a script. */
void step_app(char app[PROGRAM_NAME_SIZE], const struct request *request);

/* A script, `sh -c` or a launcher that was not seen through then gets the name of the program that
 * has done its work. */
void step_app_from_watch(char app[PROGRAM_NAME_SIZE], const struct watch *watch);

/* The request's, but for a command that is no file's name, as when it is in quotes with its
 * arguments. */
struct part_step step_without_arguments(const struct request *request);

/* The program that the step would run by that word, for g_free, or NULL. */
char *step_find_program(const struct request *request, const char *word);

/* What to call such a program in a message. It is not named if it may be just an argument. */
const char *step_name_of_program(const struct request *request, const char *path);

/* A process may write a title over its own name, often with its arguments in it. */
bool step_takes_for_title(const struct request *request, const char *program);

#endif
