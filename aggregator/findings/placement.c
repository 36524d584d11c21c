/* The rule on ranks that would send less between nodes in another order. */
#include "aggregator/findings/contention.h"
#include "aggregator/findings/rule.h"

/* Of the bytes between nodes, and of the ranks' span. */
#define LEAST_SAVED_SHARE 0.3
#define LEAST_GAIN 0.1

/* A byte within a node is taken to cost this much of one between nodes. */
#define COST_WITHIN_NODE 0.3

/* What a node's port moves at the least. Calls that take longer than that explains are waiting for
 * other ranks, or for many small messages, and would do so in any order. */
#define SLOWEST_ETHERNET_BYTES_PER_S 1e8
#define SLOWEST_INFINIBAND_BYTES_PER_S 2.5e9

/* The most of the span that moving point-to-point data can have taken. */
static double transfer_loss(const struct evidence *evidence)
{
    const json_t *figures = evidence->figures;
    double loss = fmin(calm_share(evidence, is_between_two), communication_loss(evidence));
    if (json_is_false(member_at(figures, "efficiency.split_estimated")))
        loss = fmin(loss, 1 - figure_at(figures, "efficiency.transfer"));
    return loss;
}

static double longest_on_network_s(const json_t *figures)
{
    bool is_on_infiniband = figure_at(figures, "network.infiniband.bytes_sent") >=
                            figure_at(figures, "placement.between_nodes_bytes") / 2;
    return figure_at(figures, "placement.busiest_node_bytes") /
           (is_on_infiniband ? SLOWEST_INFINIBAND_BYTES_PER_S : SLOWEST_ETHERNET_BYTES_PER_S);
}

bool find_placement(const struct evidence *evidence, struct finding *finding)
{
    const json_t *placement = member_at(evidence->figures, "placement");
    double bytes = figure_at(placement, "bytes");
    double between = figure_at(placement, "between_nodes_bytes");
    double saved = figure_at(placement, "saved_bytes");
    if (!(saved > 0) || saved < LEAST_SAVED_SHARE * between)
        return false;
    double loss =
        fmin(transfer_loss(evidence) * between / (between + COST_WITHIN_NODE * (bytes - between)),
             longest_on_network_s(evidence->figures) / calm_span_s(evidence));
    double gain = loss * saved / between * (1 - COST_WITHIN_NODE);
    if (loss < NOTABLE_SHARE || gain < LEAST_GAIN)
        return false;
    finding->share = share_of_run(evidence, gain);
    finding->text = g_strdup_printf(
        "%.0f%% of the %s that ranks send each other go between nodes, which takes an estimated "
        "%.0f%% of the ranks' time. In another order of ranks, %.0f%% would.",
        100 * between / bytes, bytes_label(whole_number(bytes)).text, 100 * loss,
        100 * (between - saved) / bytes);
    finding->advice = g_strdup_printf(
        "In the next job's script, write that order with `jobprof export --format=placement "
        "--run=%s -o hosts JOB`, where JOB is this job, and start the program with "
        "`SLURM_HOSTFILE=hosts srun --distribution=arbitrary`.",
        evidence->run->id);
    return true;
}
