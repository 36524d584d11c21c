#include "aggregator/findings/rule.h"
#include "formats/clock.h"

#define SMALL_BYTES 1024
#define SMALL_SHARE 0.9

/* For each rank. With fewer, a few microseconds each cannot add up to a notable loss. */
#define MESSAGES_PER_SECOND 5000

static bool is_between_two(const char *name, enum function_group group)
{
    (void)name;
    return group == GROUP_POINT_TO_POINT || group == GROUP_COMPLETION;
}

bool find_small_messages(const struct evidence *evidence, struct finding *finding)
{
    const struct run *run = evidence->run;
    double all = 0;
    double small = 0;
    g_autoptr(GList) functions = g_hash_table_get_values(run->functions);
    for (const GList *item = functions; item; item = item->next) {
        const struct part_function *function = item->data;
        for (unsigned bin = 0; is_between_two(function->name, function->group) && bin < SIZE_BINS;
             bin++) {
            all += (double)function->sizes[bin];
            small += bin < size_bin(SMALL_BYTES) ? (double)function->sizes[bin] : 0;
        }
    }
    double per_second = small / run->ranks->len / ((double)run->span_ns / NS_PER_SECOND);
    double loss = notable_loss_in(evidence, is_between_two, finding);
    if (loss == 0 || small < SMALL_SHARE * all || per_second < MESSAGES_PER_SECOND)
        return false;
    finding->text =
        g_strdup_printf("Each rank sends and receives %.0f messages a second of under 1 KiB, "
                        "which takes %.0f%% of the time.",
                        per_second, 100 * loss);
    finding->advice = g_strdup("Pack what goes to the same rank into one message.");
    return true;
}
