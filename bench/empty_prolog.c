/* What Slurm itself charges any plugin that has a prolog: it starts a process to call it. */
#include <slurm/spank.h>

SPANK_PLUGIN(empty_prolog, 1)

int slurm_spank_job_prolog(spank_t spank, int ac, char **argv)
{
    (void)spank;
    (void)ac;
    (void)argv;
    return ESPANK_SUCCESS;
}
