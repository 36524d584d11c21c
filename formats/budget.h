/* Where the time of a run or a job went: the member `budget` of summary.json. The aggregator works
 * it out, and all that show or sum it read it through this. */
#ifndef JOBPROF_FORMATS_BUDGET_H
#define JOBPROF_FORMATS_BUDGET_H

#include "formats/summary.h"

/* A shorter run says too little of how its time goes. */
#define LEAST_SECONDS 4

/* A smaller share would be shown as 0%. */
#define VISIBLE_SHARE 0.005

enum cause {
    CAUSE_COMPUTE,
    CAUSE_MPI,
    CAUSE_OPENMP,
    CAUSE_GPU_WAIT,
    CAUSE_IO_WAIT,
    CAUSE_BLOCKED,
    CAUSE_CPU_WAIT,
    CAUSE_IDLE,
    CAUSE_UNKNOWN,
    CAUSES
};

struct cause_info {
    const char *key;
    const char *words; /* that follow a share, as in "21% in MPI" */
    bool is_waste;
};

extern const struct cause_info cause_infos[CAUSES];

/* In core-seconds of physical cores. A figure that was not measured is NAN. The causes that were
 * measured add up to allocated_s. */
struct budget {
    double allocated_s;
    double seconds[CAUSES];
    double wasted_s;
    bool is_mpi_estimated; /* some of MPI's time is, from samples */
};

/* In GPU-seconds. */
struct gpu_budget {
    double allocated_s;
    double busy_s; /* NAN if a GPU could not be read */
};

/* How an MPI run's ranks spent their time, which its budget, its findings and a diff all start
 * from. The span lasts from the end of MPI's start until the last rank enters MPI_Finalize. */
struct rank_times {
    double count;
    double span_s;    /* NAN unless all calls of all ranks are on record */
    double busiest_s; /* the most that one rank has outside calls */
    /* The rest are summed over the ranks. With a span, the next three add up to it for each. */
    double useful_s;   /* between MPI's start and end, outside calls */
    double calls_s;    /* likewise, within calls */
    double early_s;    /* from their entering MPI_Finalize to the last rank's */
    double cpu_wait_s; /* a part of those; may be NAN */
    double start_s;    /* in MPI_Init and its like */
    double end_s;      /* in MPI_Finalize */
    double held_s;     /* the run's length for each rank that was there throughout */
};

/* For a function of the group `setup`. */
void rank_times_add_setup(struct rank_times *times, const char *function, double seconds);

/* Those of a run of a summary, which anyone may have written. */
struct rank_times rank_times_read(const json_t *run);

/* Whether an element of `functions` or `call_sites` starts or ends MPI. */
bool is_setup(const json_t *function);

/* "an estimated " or nothing, to put before a cause's share. */
const char *estimate_mark(const struct budget *budget, enum cause cause);

/* One in which no cause has been measured. */
struct budget budget_unmeasured(double allocated_s);

json_t *budget_json(const struct budget *budget);

/* null if there are no GPUs. */
json_t *gpu_budget_json(const struct gpu_budget *budget);

/* That of a summary or of one of its runs. Anyone may have written it, so each figure is kept
 * within allocated_s, but they need not add up. */
struct budget budget_read(const json_t *owner);

/* A figure's part of allocated_s; NAN if it was not measured, or nothing was allocated. */
double budget_share(const struct budget *budget, double seconds);

/* The one figure that a job's owner and the site's admins are both shown. It may be NAN too. */
double wasted_share(const json_t *summary);

#endif
