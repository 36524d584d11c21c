#include "exports/traces/simgrid/collectives.h"

#include <stdlib.h>

#include "common/compare.h"

/* An operation's arguments, a letter each: b for the rank's own block and B for those of all, r for
 * the root, 0 for the flops of a reduction, t for the datatype, and S and R for the total and the
 * blocks that an all-to-all sends and receives. */
static const struct {
    const char *action;
    const char *arguments;
    bool is_even;
    bool block_is_received; /* so the bytes received tell its size, and not those sent */
} forms[OPERATION_COUNT] = {
    [OPERATION_BARRIER] = {"barrier", "", true, false},
    [OPERATION_BCAST] = {"bcast", "brt", true, true},
    [OPERATION_REDUCE] = {"reduce", "b0rt", true, false},
    [OPERATION_ALLREDUCE] = {"allreduce", "b0t", true, false},
    [OPERATION_SCAN] = {"scan", "b0t", true, false},
    [OPERATION_EXSCAN] = {"exscan", "b0t", true, false},
    [OPERATION_REDUCE_SCATTER] = {"reducescatter", "B0t", false, true},
    [OPERATION_REDUCE_SCATTER_BLOCK] = {"reducescatter", "B0t", true, true},
    [OPERATION_GATHER] = {"gather", "bbrtt", true, false},
    [OPERATION_GATHERV] = {"gatherv", "bBrtt", false, false},
    [OPERATION_SCATTER] = {"scatter", "bbrtt", true, true},
    [OPERATION_SCATTERV] = {"scatterv", "Bbrtt", false, true},
    [OPERATION_ALLGATHER] = {"allgather", "bbtt", true, false},
    [OPERATION_ALLGATHERV] = {"allgatherv", "bBtt", false, false},
    [OPERATION_ALLTOALL] = {"alltoall", "bbtt", true, false},
    [OPERATION_ALLTOALLV] = {"alltoallv", "SRtt", false, false},
    [OPERATION_ALLTOALLW] = {"alltoallv", "SRtt", false, false},
};

static void put_shares(GString *line, const struct collective *call, const struct participant *own,
                       bool are_sent, struct unit unit)
{
    g_autoptr(GString) counts = g_string_new(NULL);
    uint64_t total = 0;
    for (const struct participant *other = call->all; other < call->all + call->size; other++) {
        uint64_t count = count_in(unit, are_sent ? share_of(&own->shares, other->place)
                                                 : share_of(&other->shares, own->place));
        put_number(counts, " ", count);
        total += count;
    }
    put_number(line, " ", total);
    put_bytes(line, counts->str, counts->len);
}

static void put_argument(GString *line, char letter, const struct collective *call,
                         const struct participant *own, struct unit unit)
{
    if (letter == 'b')
        put_number(line, " ", count_in(unit, own->bytes));
    else if (letter == 'r')
        put_number(line, " ", call->root);
    else if (letter == 'S' || letter == 'R')
        put_shares(line, call, own, letter == 'S', unit);
    else if (letter != 'B')
        put_text(line, letter == 't' ? unit.code : " 0");
    for (uint32_t i = 0; letter == 'B' && i < call->size; i++)
        put_number(line, " ", count_in(unit, call->all[i].bytes));
}

/* With replay's own action, which is for all actors. */
static void write_action(const struct collective *call, struct script *script)
{
    uint64_t total_bytes = 0;
    for (uint32_t i = 0; i < call->size; i++)
        total_bytes += call->all[i].bytes;
    struct unit unit = unit_for(total_bytes);
    for (const struct participant *own = call->all; own < call->all + call->size; own++) {
        GString *line =
            script_action_at(script, own->actor, own->computed_ns, forms[call->operation].action);
        for (const char *letter = forms[call->operation].arguments; *letter; letter++)
            put_argument(line, *letter, call, own, unit);
        put_text(line, "\n");
    }
}

static void free_call(void *data)
{
    struct collective *call = data;
    for (uint32_t i = 0; i < call->size; i++)
        g_free(call->all[i].shares.blocks);
    g_free(call->all);
    g_free(call);
}

GHashTable *collectives_create(void)
{
    return keyed_create(free_call);
}

static int compare_actors(const void *first, const void *second)
{
    return COMPARE(((const struct participant *)first)->actor,
                   ((const struct participant *)second)->actor);
}

/* Replay fails if ranks disagree, as they may in a damaged trace. */
static void settle(struct collective *call, int32_t root_place)
{
    uint64_t most_bytes = 0;
    qsort(call->all, call->size, sizeof *call->all, compare_actors);
    for (uint32_t i = 0; i < call->size; i++) {
        most_bytes = MAX(most_bytes, call->all[i].bytes);
        if ((int64_t)call->all[i].place == root_place)
            call->root = i;
    }
    for (uint32_t i = 0; forms[call->operation].is_even && i < call->size; i++)
        call->all[i].bytes = most_bytes;
}

static void add_participant(struct collective *call, const struct script *script,
                            const struct trace *trace, const struct trace_event *event)
{
    uint32_t rank = trace_lane_at(trace, event->lane)->rank;
    uint32_t actor = script->actor_of_rank[rank];
    struct participant own = {
        .actor = actor,
        .place =
            (uint32_t)trace_comm_place(event->comm, (int32_t)trace_rank_at(trace, rank)->number),
        .computed_ns = script->actors[actor].computed_ns,
        .bytes = forms[call->operation].block_is_received ? event->bytes_in : event->bytes,
    };
    if (call->operation >= OPERATION_ALLTOALL)
        own.shares = shares_of(event);
    if (call->operation == OPERATION_ALLTOALL)
        own.bytes = own.shares.even_bytes;
    /* Ranks that run ahead leave many calls open, each with few of its ranks. */
    if ((call->size & (call->size - 1)) == 0)
        call->all = g_renew(struct participant, call->all, MAX(2 * (size_t)call->size, 1));
    call->all[call->size++] = own;
}

void collectives_enter(GHashTable *calls, struct script *script, const struct trace *trace,
                       const struct trace_event *event, enum operation operation)
{
    struct key key = {{event->comm->index, event->calls}};
    struct collective *call = g_hash_table_lookup(calls, &key);
    if (!call) {
        call = keyed_add(calls, &key, sizeof *call);
        call->operation = operation;
    }
    add_participant(call, script, trace, event);
    if (call->size < event->comm->size)
        return;
    settle(call, trace_comm_place(event->comm, event->peer));
    if (call->size == script->actor_count)
        write_action(call, script);
    else
        collective_write_messages(call, script);
    g_hash_table_remove(calls, &key);
}
