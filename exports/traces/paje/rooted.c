#include "exports/traces/paje/rooted.h"

#include "exports/traces/keyed.h"
#include "exports/traces/operations.h"
#include "exports/traces/paje/layout.h"

static const struct direction {
    const char *value;
    bool is_from_root;
} directions[OPERATION_COUNT] = {
    [OPERATION_BCAST] = {"1TA", true},   [OPERATION_REDUCE] = {"AT1", false},
    [OPERATION_SCATTER] = {"1TN", true}, [OPERATION_SCATTERV] = {"1TN", true},
    [OPERATION_GATHER] = {"NT1", false}, [OPERATION_GATHERV] = {"NT1", false},
};

/* One that has started, or whose receiver has left already, as one that gets nothing may. */
struct link {
    struct key key;
    const char *value; /* NULL until it has started */
    uint64_t number;
    uint32_t receiver;
};

/* A call that a lane is in, or a request of a rank. */
struct reception {
    struct key key;
    struct trace_event call;
};

struct rooted_links {
    const struct trace *trace;
    GString *text;
    enum operation *operations;
    GHashTable *links;
    GHashTable *receptions;
    uint64_t started;
};

struct rooted_links *rooted_links_create(const struct trace *trace, GString *text)
{
    struct rooted_links *links = g_new(struct rooted_links, 1);
    *links = (struct rooted_links){
        trace, text, operations_of_states(trace), keyed_create(g_free), keyed_create(g_free), 0};
    return links;
}

static void write_end(struct rooted_links *links, const struct link *link, int64_t ns)
{
    if (!link->value)
        return;
    paje_begin_link(links->text, PAJE_END_LINK, ns, link->receiver, link->value);
    put_number(links->text, " c", link->number);
    put_text(links->text, "\n");
}

/* The second of its two ends to come ends it. */
static void meet(struct rooted_links *links, const struct link *link, int64_t ns)
{
    const struct link *first = g_hash_table_lookup(links->links, link);
    if (!first) {
        *(struct link *)keyed_add(links->links, &link->key, sizeof *link) = *link;
        return;
    }
    write_end(links, first, ns);
    write_end(links, link, ns);
    g_hash_table_remove(links->links, link);
}

static uint32_t own_number(const struct rooted_links *links, const struct trace_event *event)
{
    return trace_rank_at(links->trace, trace_lane_at(links->trace, event->lane)->rank)->number;
}

static void start_link(struct rooted_links *links, const struct trace_event *call,
                       uint32_t receiver, uint64_t bytes)
{
    uint32_t sender = own_number(links, call);
    struct link link = {{{call->comm->index, call->calls, sender, receiver}},
                        directions[links->operations[call->state]].value,
                        ++links->started,
                        receiver};
    paje_begin_link(links->text, PAJE_START_LINK, call->ns, sender, link.value);
    put_number(links->text, " c", link.number);
    put_number(links->text, " ", bytes);
    put_number(links->text, " ", call->calls);
    put_text(links->text, "\n");
    meet(links, &link, call->ns);
}

static bool is_root(const struct rooted_links *links, const struct trace_event *call)
{
    return (int64_t)own_number(links, call) == call->peer;
}

/* The root has links with all others, and they with the root. Returns -1 for no link. */
static int32_t partner_at(const struct rooted_links *links, const struct trace_event *call,
                          uint32_t place)
{
    int32_t member = trace_comm_peer(call->comm, own_number(links, call), (int32_t)place);
    int32_t partner = !is_root(links, call) ? call->peer : member == call->peer ? -1 : member;
    return trace_find_rank(links->trace, partner) < 0 ? -1 : partner;
}

static uint32_t places_of(const struct rooted_links *links, const struct trace_event *call)
{
    return is_root(links, call) ? call->comm->size : 1;
}

static void start_links(struct rooted_links *links, const struct trace_event *call)
{
    bool scatters = is_root(links, call) && links->operations[call->state] != OPERATION_BCAST;
    struct shares shares = scatters ? shares_of(call) : (struct shares){.even_bytes = call->bytes};
    for (uint32_t place = 0; place < places_of(links, call); place++) {
        int32_t receiver = partner_at(links, call, place);
        if (receiver >= 0)
            start_link(links, call, (uint32_t)receiver, share_of(&shares, place));
    }
    g_free(shares.blocks);
}

static void end_links(struct rooted_links *links, const struct trace_event *call, int64_t ns)
{
    for (uint32_t place = 0; place < places_of(links, call); place++) {
        int32_t sender = partner_at(links, call, place);
        struct key key = {
            {call->comm->index, call->calls, (uint32_t)sender, own_number(links, call)}};
        if (sender >= 0)
            meet(links, &(struct link){.key = key}, ns);
    }
}

static struct key reception_key(const struct rooted_links *links, const struct trace_event *event)
{
    return (struct key){{event->request ? own_number(links, event) : event->lane, event->request}};
}

static void enter_collective(struct rooted_links *links, const struct trace_event *event)
{
    const struct direction *direction = &directions[links->operations[event->state]];
    if (!direction->value || !is_whole_collective(event))
        return;
    if (direction->is_from_root == is_root(links, event)) {
        start_links(links, event);
        return;
    }
    struct key key = reception_key(links, event);
    struct reception *reception = keyed_add(links->receptions, &key, sizeof *reception);
    reception->call = *event;
}

void rooted_links_follow(struct rooted_links *links, const struct trace_event *event)
{
    if (event->kind == TRACE_COLLECTIVE)
        enter_collective(links, event);
    if (event->kind != TRACE_LEAVE && event->kind != TRACE_DONE)
        return;
    struct key key = reception_key(links, event);
    const struct reception *reception = g_hash_table_lookup(links->receptions, &key);
    if (reception) {
        end_links(links, &reception->call, event->ns);
        g_hash_table_remove(links->receptions, &key);
    }
}

void rooted_links_end(struct rooted_links *links, int64_t ns)
{
    GHashTableIter open;
    g_hash_table_iter_init(&open, links->links);
    for (void *link; g_hash_table_iter_next(&open, &link, NULL);)
        write_end(links, link, ns);
    g_hash_table_unref(links->links);
    g_hash_table_unref(links->receptions);
    g_free(links->operations);
    g_free(links);
}
