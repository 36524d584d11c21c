/* The kernel's files about a process. Like all in this folder, it uses libc alone. */
#ifndef JOBPROF_COLLECTORS_WATCHER_PROC_H
#define JOBPROF_COLLECTORS_WATCHER_PROC_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "common/root/root.h"
#include "formats/watch.h"

/* Like kernel_file_read, for one that the kernel gives out in pieces. */
void kernel_file_read_all(char *text, size_t size, const char *path);

/* The number after the key that starts a line, or NOT_MEASURED. Give the key with its separator. */
uint64_t kernel_number(const char *text, const char *key);

/* For such a number of kB. 0 if it is not there. */
uint64_t kernel_bytes(const char *text, const char *key);

struct proc_status {
    pid_t parent;
    pid_t group;
    char state;   /* of its first thread, as ps shows it: R is running or waiting for a CPU */
    bool is_fork; /* it has executed no program since its fork */
    bool ignores_children;
    uint32_t threads;
    uint64_t faults;
    uint64_t children_faults;
    uint64_t start_ticks;
    uint64_t stack_start; /* random for each program, and kept by a fork; 0 if it is hidden */
    uint64_t own_cpu_ns;
    uint64_t own_kernel_ns; /* a part of that */
    uint64_t children_cpu_ns;
    uint64_t resident_bytes; /* with its files and all of the pages that it shares */
};

/* Returns false if the process is gone, or hidden by the hidepid option of /proc. */
bool proc_read_status(pid_t pid, struct proc_status *status);
bool proc_read_thread_status(pid_t pid, pid_t thread, struct proc_status *status);

struct proc_schedule {
    bool is_known;
    uint64_t cpu_ns;
    uint64_t cpu_wait_ns; /* ready to run, and without a CPU */
};

struct proc_schedule proc_read_schedule(pid_t pid, pid_t thread);

/* Fills in the four counts of bytes. Returns false if it cannot. */
bool proc_read_io(const char *folder, struct totals *totals);
void proc_parse_io(const char *text, struct totals *totals);

/* Its share of the anonymous memory that it maps. This walks its page tables, and the process can
 * map nothing meanwhile, so see first how large those are. NOT_MEASURED if the process is gone or
 * has rights that we lack, and before Linux 5.3. */
uint64_t proc_anonymous_share(pid_t pid);

/* Each with the pages that it shares. */
struct proc_footprint {
    uint64_t anonymous_bytes; /* resident or swapped out */
    uint64_t file_bytes;      /* these three are resident */
    uint64_t shared_bytes;    /* of tmpfs and its like */
    uint64_t huge_bytes;      /* of hugetlbfs */
    uint64_t writable_bytes;  /* private, and resident or not */
    uint64_t page_table_bytes;
};

struct proc_footprint proc_read_footprint(pid_t pid);

struct proc_threads {
    uint32_t ready; /* running, or waiting for a CPU */
    uint64_t first_cpu_ns;
    uint64_t other_cpu_ns; /* the most that any one other has had */
};

/* Also sets the CPUs that any of its threads may use. */
struct proc_threads proc_read_threads(pid_t pid, const struct proc_status *status, cpu_set_t *cpus);

/* A line of /proc/PID/maps. */
struct proc_mapping {
    uint64_t start;
    uint64_t end;
    char rights[5];
    uint64_t offset;
    dev_t device;
    uint64_t inode;
    const char *name; /* lasts until the next line is read */
};

/* NULL if the process has gone, or is closed to us. */
FILE *proc_open_maps(pid_t pid);
bool proc_next_mapping(FILE *maps, struct proc_mapping *mapping);

/* Whether it was started with this as the value of some variable. */
bool proc_has_value(pid_t pid, const char *value);

/* The value that it was started with, or NULL. That lasts until the next such call. */
const char *proc_variable(pid_t pid, const char *name);

void proc_read_app(pid_t pid, char app[PROGRAM_NAME_SIZE]);

#endif
