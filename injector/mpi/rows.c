#include "injector/mpi/rows.h"

#define MAX_PAIR_BYTES (5 + MAX_VARINT_BYTES)

static struct row_side each_peer(const struct blocks *blocks, const struct communicator *known)
{
    return (struct row_side){*blocks, 0, known->peers};
}

/* In place, a rank's own block is its block of the whole. */
static struct blocks own_block(const struct blocks *own, const struct blocks *whole,
                               const struct communicator *known)
{
    if (own && own->buffer != MPI_IN_PLACE)
        return *own;
    return (struct blocks){.count = block_count(whole, known->rank), .type = whole->type};
}

static void gather(const struct blocks *own, const struct blocks *whole, int root,
                   const struct communicator *known, struct row_side *own_side,
                   struct row_side *whole_side)
{
    struct role role = role_in(known, root);
    *own_side = (struct row_side){0};
    *whole_side = (struct row_side){0};
    if (role.root)
        *whole_side = each_peer(whole, known);
    if (role.leaf && root >= 0 && root < known->peers)
        *own_side = (struct row_side){role.root ? own_block(own, whole, known) : *own, root, 1};
}

bool row_of(const struct exchange *exchange, const struct communicator *known,
            struct row_sides *row)
{
    const struct blocks *send = exchange->send;
    const struct blocks *receive = exchange->receive;
    struct blocks own;
    switch (exchange->kind) {
    case ALL_TO_ALL:
        row->send = each_peer(send->buffer == MPI_IN_PLACE ? receive : send, known);
        row->receive = each_peer(receive, known);
        return true;
    case GATHER_TO_ALL:
        own = own_block(send, receive, known);
        row->send = each_peer(&own, known);
        row->receive = each_peer(receive, known);
        return true;
    case GATHER:
        gather(send, receive, exchange->root, known, &row->send, &row->receive);
        return true;
    case SCATTER:
        gather(receive, send, exchange->root, known, &row->receive, &row->send);
        return true;
    case REDUCE_AND_SCATTER:
        /* Only the other group knows how it splits what this one gives. */
        if (known->inter)
            return false;
        own = own_block(NULL, receive, known);
        row->send = each_peer(receive, known);
        row->receive = each_peer(&own, known);
        return true;
    }
    return false;
}

/* Blocks of several types are counted in bytes. */
ALWAYS_INLINE uint64_t count_at(const struct blocks *blocks, int index)
{
    MPI_Count count = block_count(blocks, index);
    if (count <= 0)
        return 0;
    return blocks->types ? buffer_bytes(count, blocks->types[index]) : (uint64_t)count;
}

/* Where no count is above 0 the type need not be valid. */
ALWAYS_INLINE uint64_t unit_of(const struct row_side *side)
{
    int differing = side->blocks.counts ? side->ranks : side->ranks > 0;
    for (int i = 0; i < differing; i++) {
        if (count_at(&side->blocks, i))
            return side->blocks.types ? 1 : buffer_bytes(1, side->blocks.type);
    }
    return 0;
}

static int others_with_data(const struct row_side *side, int own_rank)
{
    if (!unit_of(side))
        return 0;
    if (!side->blocks.counts)
        return side->ranks - 1;
    int others = 0;
    for (int i = 0; i < side->ranks; i++)
        others += i != own_rank && count_at(&side->blocks, i);
    return others;
}

enum hearing row_hearing(const struct exchange *exchange, const struct communicator *known,
                         const struct row_sides *row)
{
    if (exchange->kind == GATHER || exchange->kind == SCATTER || known->inter)
        return HEARD_NOBODY;
    int heard = others_with_data(&row->receive, known->rank);
    if (heard == known->peers - 1)
        return HEARD_ALL;
    return heard && others_with_data(&row->send, known->rank) ? HEARD_SOME : HEARD_NOBODY;
}

size_t row_most_bytes(const struct communicator *known)
{
    return ((size_t)known->peers + 3) * 2 * MAX_PAIR_BYTES;
}

ALWAYS_INLINE uint8_t *put_counts(uint8_t *next, struct blocks blocks, int ranks)
{
    for (int start = 0, end = 0; start < ranks; start = end) {
        uint64_t count = count_at(&blocks, start);
        end = blocks.counts ? start + 1 : ranks;
        while (end < ranks && count_at(&blocks, end) == count)
            end++;
        next = varint_put(varint_put(next, (uint64_t)(end - start)), count);
    }
    return next;
}

ALWAYS_INLINE uint8_t *put_side(uint8_t *next, const struct row_side *side, int first_column)
{
    const struct blocks *blocks = &side->blocks;
    uint64_t unit = unit_of(side);
    next = varint_put(next, unit);
    if (!unit)
        return varint_put(next, 0);
    if (first_column + side->first > 0)
        next = varint_put(varint_put(next, (uint64_t)first_column + (uint64_t)side->first), 0);
    /* The usual kind gets a loop of its own. */
    if (blocks->counts && blocks->count_bytes == sizeof(int) && !blocks->types)
        next =
            put_counts(next, (struct blocks){.counts = blocks->counts, .count_bytes = sizeof(int)},
                       side->ranks);
    else
        next = put_counts(next, *blocks, side->ranks);
    return varint_put(next, 0);
}

uint8_t *row_put(uint8_t *next, const struct row_sides *row, int first_column)
{
    return put_side(put_side(next, &row->send, first_column), &row->receive, first_column);
}
