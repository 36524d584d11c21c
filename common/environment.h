/* How a launcher tells the injector what to do. */
#ifndef JOBPROF_COMMON_ENVIRONMENT_H
#define JOBPROF_COMMON_ENVIRONMENT_H

/* JOBPROF_SPOOL_<n> names the folder for records, and the highest n wins. One name would not do:
 * MPICH's mpirun copies its own environment, from another node, over that of each step it starts.
 */
#define SPOOL_VARIABLE_PREFIX "JOBPROF_SPOOL_"

/* The enum mode bits, in decimal. */
#define MODES_VARIABLE "JOBPROF_MODES"

/* --profile-mpi-filter and --profile-mpi-calls, as they were typed. */
#define FILTER_VARIABLE "JOBPROF_FILTER"
#define CALLS_VARIABLE "JOBPROF_CALLS"

/* "SPOOL MEMORY": the KiB that the step's call logs may take on a node, as each of those allows. */
#define LOG_ROOM_VARIABLE "JOBPROF_LOG_ROOM"

/* For tests: "OFFSET_S,PPM" makes a rank's clock another machine's. */
#define TEST_CLOCK_VARIABLE "JOBPROF_TEST_CLOCK"

/* The user's own limit for a trace. Under Slurm it can only lower the site's. */
#define TRACE_LIMIT_VARIABLE "JOBPROF_TRACE_MAX_MIB"

/* Programs to leave alone, as common/names.h reads them. */
#define EXCLUDED_VARIABLE "JOBPROF_EXCLUDED_PROGRAMS"

/* Set if the site wants containers left alone. */
#define NO_CONTAINERS_VARIABLE "JOBPROF_NO_CONTAINERS"

/* For the hook of a container that Pyxis starts, which hides these two from it: the job's own
 * LD_PRELOAD, and --container-mounts. */
#define JOB_PRELOAD_VARIABLE "JOBPROF_JOB_PRELOAD"
#define JOB_MOUNTS_VARIABLE "JOBPROF_JOB_MOUNTS"

/* In a container: the spool as the node names it, by which the watcher knows a daemon; what
 * /proc/self/ns/pid leads to on the node; and the runtime's pid, until a process has taken it. */
#define OUTER_SPOOL_VARIABLE "JOBPROF_OUTER_SPOOL"
#define OUTER_PIDS_VARIABLE "JOBPROF_OUTER_PIDS"
#define RUNTIME_PID_VARIABLE "JOBPROF_RUNTIME_PID"

/* The front library, below the install's library folder. The loader expands $LIB, so that 32-bit
 * programs find an empty library and not one of the wrong class. A shared ASan refuses to start
 * behind a preload unless that has "libasan.so" in its name, and a static one if a mapped file has.
 * So this is a link, to libjobprof.so. */
#define PRELOAD_FOLDER "/preload/"
#define FRONT_LIBRARY_NAME "libjobprof-before-libasan.so"
#define FRONT_LIBRARY_PATH PRELOAD_FOLDER "$LIB/" FRONT_LIBRARY_NAME

/* Beside it, and preloaded only in the io mode. */
#define IO_LIBRARY_NAME "libjobprof-io-before-libasan.so"
#define IO_LIBRARY_PATH PRELOAD_FOLDER "$LIB/" IO_LIBRARY_NAME

/* In a container, where $LIB may be any system's: one has 32-bit libraries in lib, and another
 * 64-bit ones. */
#define CONTAINER_PRELOAD_FOLDER PRELOAD_FOLDER "$PLATFORM/"

/* Beside the back ends, which all need it. */
#define CORE_LIBRARY_NAME "libjobprof-core.so"

#endif
