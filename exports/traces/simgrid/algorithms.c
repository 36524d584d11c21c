/* Collectives of some of the ranks, for which replay has no action. */
#include "exports/traces/simgrid/collectives.h"
#include "exports/traces/simgrid/messages.h"

struct round {
    const struct collective *call;
    struct script *script;
};

/* The ranks of a call are counted from its root, and round the end. */
static const struct participant *at(struct round round, uint32_t offset)
{
    return &round.call->all[((uint64_t)round.call->root + offset) % round.call->size];
}

static GString *action(struct round round, const struct participant *own, const char *name)
{
    return script_action_at(round.script, own->actor, own->computed_ns, name);
}

static void pass(struct round round, uint32_t from, uint32_t to, uint64_t bytes)
{
    const struct participant *sender = at(round, from);
    const struct participant *receiver = at(round, to);
    script_transfer(action(round, sender, "send"), receiver->actor, COLLECTIVE_TAG, bytes);
    script_transfer(action(round, receiver, "recv"), sender->actor, COLLECTIVE_TAG, bytes);
}

static void down_the_tree(struct round round, uint64_t bytes)
{
    for (uint32_t span = 1; span < round.call->size; span *= 2) {
        for (uint32_t i = 0; i < span && i + span < round.call->size; i++)
            pass(round, i, i + span, bytes);
    }
}

static void up_the_tree(struct round round, uint64_t bytes)
{
    for (uint32_t span = 1; span < round.call->size; span *= 2) {
        for (uint32_t i = 0; i + span < round.call->size; i += 2 * span)
            pass(round, i + span, i, bytes);
    }
}

static void gather(struct round round)
{
    for (uint32_t i = 1; i < round.call->size; i++)
        pass(round, i, 0, at(round, i)->bytes);
}

static void scatter(struct round round)
{
    for (uint32_t i = 1; i < round.call->size; i++)
        pass(round, 0, i, at(round, i)->bytes);
}

static void along_the_chain(struct round round, uint64_t bytes)
{
    for (uint32_t i = 1; i < round.call->size; i++)
        pass(round, i - 1, i, bytes);
}

/* Each sends to the one that is so far ahead, and receives from the one so far behind. */
static void shift(struct round round, uint32_t distance)
{
    uint32_t size = round.call->size;
    for (uint32_t i = 0; i < size; i++) {
        const struct participant *own = at(round, i);
        const struct participant *ahead = at(round, i + distance);
        const struct participant *behind = at(round, i + size - distance);
        uint64_t bytes_out = share_of(&own->shares, ahead->place);
        uint64_t bytes_in = share_of(&behind->shares, own->place);
        if (bytes_out)
            script_transfer(action(round, own, "isend"), ahead->actor, COLLECTIVE_TAG, bytes_out);
        if (bytes_in)
            script_transfer(action(round, own, "recv"), behind->actor, COLLECTIVE_TAG, bytes_in);
        if (bytes_out)
            script_wait(action(round, own, "wait"), own->actor, ahead->actor, COLLECTIVE_TAG);
    }
}

void collective_write_messages(const struct collective *call, struct script *script)
{
    struct round round = {call, script};
    uint64_t bytes = call->all[0].bytes;
    uint64_t total_bytes = 0;
    for (uint32_t i = 0; i < call->size; i++)
        total_bytes += call->all[i].bytes;
    switch (call->operation) {
    case OPERATION_BCAST:
        down_the_tree(round, bytes);
        break;
    case OPERATION_REDUCE:
        up_the_tree(round, bytes);
        break;
    case OPERATION_BARRIER:
    case OPERATION_ALLREDUCE:
        up_the_tree(round, bytes);
        down_the_tree(round, bytes);
        break;
    case OPERATION_SCAN:
    case OPERATION_EXSCAN:
        along_the_chain(round, bytes);
        break;
    case OPERATION_REDUCE_SCATTER:
    case OPERATION_REDUCE_SCATTER_BLOCK:
        up_the_tree(round, total_bytes);
        scatter(round);
        break;
    case OPERATION_GATHER:
    case OPERATION_GATHERV:
        gather(round);
        break;
    case OPERATION_SCATTER:
    case OPERATION_SCATTERV:
        scatter(round);
        break;
    case OPERATION_ALLGATHER:
    case OPERATION_ALLGATHERV:
        gather(round);
        down_the_tree(round, total_bytes);
        break;
    default:
        for (uint32_t distance = 1; distance < call->size; distance++)
            shift(round, distance);
    }
}
