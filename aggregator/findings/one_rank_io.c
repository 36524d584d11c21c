#include "aggregator/findings/io_loss.h"

#define LEAST_BYTES (64 * MIB)
#define MOST_OF_IT 0.9

bool find_one_rank_io(const struct evidence *evidence, struct finding *finding)
{
    const json_t *busiest = io_member(evidence, "busiest_rank");
    int ranks = evidence->run->world_size;
    if (ranks < 2 || number_at(busiest, "bytes") < LEAST_BYTES ||
        number_at(busiest, "share") < MOST_OF_IT || !(evidence->elapsed_s > 0))
        return false;
    double busy = MIN(number_at(busiest, "time_s") / evidence->elapsed_s, 1);
    if (busy < NOTABLE_SHARE)
        return false;
    finding->cpu_hours = busy * (ranks - 1) / ranks * evidence->cpu_hours;
    finding->rank_set = g_strdup_printf("%lld", integer_at(busiest, "rank"));
    finding->text = g_strdup_printf(
        "Rank %s moves %.0f%% of the bytes that the ranks read and write, in %.0f%% of the time.",
        finding->rank_set, 100 * number_at(busiest, "share"), 100 * busy);
    finding->advice =
        g_strdup("Let each rank read and write its own part, with MPI-IO, HDF5 or NetCDF.");
    return true;
}
