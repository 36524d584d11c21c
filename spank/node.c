#include "spank/node.h"

#include <stdlib.h>

#include "runner/root/spool.h"

const char *node_name(void)
{
    return getenv("SLURMD_NODENAME");
}

uint32_t number_item(spank_t spank, spank_item_t item)
{
    uint32_t value = 0;
    spank_get_item(spank, item, &value);
    return value;
}

int node_job_spool(spank_t spank, const struct config *config, char job_spool[PATH_MAX],
                   struct error *err)
{
    uint32_t job_id = 0;
    if (spank_get_item(spank, S_JOB_ID, &job_id) != ESPANK_SUCCESS)
        return fail(err, "Slurm has not given the job's id");
    return spool_path(job_spool, config->spool_dir, node_name(), job_id, err);
}
