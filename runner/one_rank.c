#include "runner/one_rank.h"

#include <stdlib.h>

#include "common/environment.h"
#include "common/preload.h"
#include "formats/record_reader.h"

static bool is_several(const char *variable)
{
    const char *count = getenv(variable);
    return count && strtol(count, NULL, 10) > 1;
}

/* PMIx does not put the size of the world in a variable. */
static bool is_one_of_several(void)
{
    return is_several("PMI_SIZE") || is_several("OMPI_COMM_WORLD_SIZE") ||
           (getenv("PMIX_RANK") && is_several("SLURM_STEP_NUM_TASKS"));
}

bool is_rank_of_profiled_container(void)
{
    const char *preload = getenv("LD_PRELOAD");
    return getenv(OUTER_SPOOL_VARIABLE) && preload && preload_has_ours(preload) &&
           is_one_of_several();
}

bool refuse_lone_rank(const char *spool, notify_function *notify)
{
    struct error err;
    g_autoptr(GPtrArray) paths = is_one_of_several() ? record_list(spool, &err) : NULL;
    int world_size = 0;
    int ranks = 0;
    bool has_first = false;
    for (guint i = 0; paths && i < paths->len; i++) {
        struct record *record = record_read(paths->pdata[i], &err);
        if (!record)
            continue;
        if (record->rank.world_size > 1) {
            world_size = MAX(world_size, record->rank.world_size);
            has_first |= record->rank.rank == 0;
            ranks++;
        }
        record_free(record);
    }
    if (ranks >= world_size)
        return false;
    if (has_first) {
        fail(&err,
             "there is no report, since each of the %d ranks ran under a `jobprof run` of its own",
             world_size);
        notify(err.text);
        notify("leave that out and use `srun --profile-mpi=MODE`, which also sees into containers, "
               "or put `jobprof run --` before mpirun");
    }
    return true;
}
