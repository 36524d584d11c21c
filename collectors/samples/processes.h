/* What each of the step's living processes is called, and has mapped as code. */
#ifndef JOBPROF_COLLECTORS_SAMPLES_PROCESSES_H
#define JOBPROF_COLLECTORS_SAMPLES_PROCESSES_H

#include <linux/perf_event.h>
#include <stdbool.h>

#include "collectors/samples/modules.h"
#include "formats/samples.h"

struct process {
    pid_t pid;
    uint32_t owner; /* the rank that it is or descends from, or 0 */
    struct sampled_program program;
    GArray *mappings;
    GPtrArray *modules;
    int threads;
    bool is_stale;            /* records of it may have been lost */
    uint64_t stack_start;     /* as /proc last had it, or 0 */
    uint64_t code_print;      /* what its code was like when /proc was last read, or 0 */
    const struct module *jit; /* these four may be NULL */
    char *jitdump_path;
    void *script; /* for collectors/scripts/ */
    GDestroyNotify free_script;
    struct span evaluator; /* the frames at which a script takes over from unwinding, if any */
};

struct processes;

struct processes *processes_create(GPtrArray *modules);

/* Takes any record but a sample. */
void processes_follow(struct processes *processes, const struct perf_event_header *record);

/* Call when there may have been changes that no record has told of. */
void processes_doubt(struct processes *processes);

/* /proc makes up for records that were lost. It lasts until the next record. */
struct process *processes_find(struct processes *processes, pid_t pid);

struct location {
    bool is_code;
    const struct module *module; /* may be NULL */
    uint64_t address;            /* that the module was linked for */
};

struct location process_locate(struct process *process, uint64_t address);

/* What to add to the addresses of a module that has been located, for those in the process. */
uint64_t process_shift(const struct process *process, const struct module *module);

/* Frees the one that it had. */
void process_set_script(struct process *process, void *script, GDestroyNotify free_script);

#endif
