#include "aggregator/efficiency.h"
#include "aggregator/findings/rule.h"

/* A script's set-up commands are one-rank worlds too, but from one task. */
bool find_one_rank_worlds(const struct evidence *evidence, struct finding *finding)
{
    const struct run *run = evidence->run;
    const struct step *step = run->steps->pdata[0];
    guint worlds = run->ranks->len;
    bool by_srun = step->tasks == worlds;
    if (!run_is_folded(run) || !(by_srun || run->launched_together == worlds))
        return false;
    bool is_open_mpi = g_str_has_prefix(run->library, "Open MPI");
    finding->cpu_hours = evidence->cpu_hours * (worlds - 1) / worlds;
    finding->text =
        g_strdup_printf("Each of the %u tasks was rank 0 of a world of its own. Unless they had "
                        "different inputs, the same work was done %u times.",
                        worlds, worlds);
    finding->advice =
        by_srun ? g_strdup_printf("Start it with srun --mpi=%s. If that was tried, `srun "
                                  "--mpi=list` has the others.",
                                  is_open_mpi ? "pmix" : "pmi2")
                : g_strdup_printf("Start it with the mpirun of its own MPI, %s.", run->library);
    return true;
}
