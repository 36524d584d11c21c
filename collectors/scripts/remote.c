#include "collectors/scripts/remote.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

/* No page is smaller, so a block can be read whole or not at all. */
#define BLOCK_BYTES 512
#define MAX_BLOCKS 512

/* A block that is not needed is fetched so many times more. Its age is in its address's low bits.
 */
#define MAX_AGE 6

#define SLOTS ((size_t)2 * MAX_BLOCKS)

static struct {
    struct memory memory;
    pid_t pid;
    bool was_refused;
    unsigned count;
    uint16_t slots[SLOTS]; /* a hash table of the blocks' indices, plus 1 */
    struct iovec blocks[MAX_BLOCKS];
    uint8_t ages[MAX_BLOCKS]; /* for how many readings each has not been needed */
    char contents[MAX_BLOCKS][BLOCK_BYTES];
} remote;

static uint16_t *slot_of(uint64_t address)
{
    size_t slot = address / BLOCK_BYTES * 31 % SLOTS;
    while (remote.slots[slot] && remote.blocks[remote.slots[slot] - 1].iov_base != (void *)address)
        slot = (slot + 1) % SLOTS;
    return &remote.slots[slot];
}

/* The kernel stops at the first that is not there. Returns how many it has given. */
static size_t fetch(const uint64_t *addresses, size_t count)
{
    struct iovec *blocks = remote.blocks + remote.count;
    for (size_t i = 0; i < count; i++)
        blocks[i] = (struct iovec){(void *)(addresses[i] / BLOCK_BYTES * BLOCK_BYTES), BLOCK_BYTES};
    ssize_t bytes = process_vm_readv(
        remote.pid, &(struct iovec){remote.contents[remote.count], count * BLOCK_BYTES}, 1, blocks,
        count, 0);
    remote.was_refused |= bytes < 0 && (errno == EPERM || errno == ENOSYS);
    size_t fetched = bytes > 0 ? (size_t)bytes / BLOCK_BYTES : 0;
    for (size_t i = 0; i < fetched; i++) {
        remote.ages[remote.count] = (uint8_t)(addresses[i] % BLOCK_BYTES + 1);
        *slot_of((uintptr_t)blocks[i].iov_base) = (uint16_t)++remote.count;
    }
    return fetched;
}

static void forget_blocks(void)
{
    remote.count = 0;
    remote.memory.near_size = 0;
    memset(remote.slots, 0, sizeof remote.slots);
}

static const char *block_at(uint64_t address)
{
    unsigned number = *slot_of(address);
    if (!number && remote.count == MAX_BLOCKS)
        forget_blocks();
    if (!number && fetch(&address, 1))
        number = remote.count;
    if (!number)
        return NULL;
    remote.ages[number - 1] = 0;
    return remote.contents[number - 1];
}

static bool read_remote(struct memory *memory, uint64_t address, void *into, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % BLOCK_BYTES;
        size_t piece = MIN(size - done, BLOCK_BYTES - offset);
        const char *block = block_at(address + done - offset);
        if (!block)
            return false;
        memory->near_address = address + done - offset;
        memory->near_size = BLOCK_BYTES;
        memory->near_copy = (uintptr_t)block;
        memcpy((char *)into + done, block + offset, piece);
        done += piece;
    }
    return true;
}

struct memory *remote_begin(pid_t pid, const GArray *expected)
{
    remote.memory = (struct memory){.read = read_remote};
    remote.pid = pid;
    remote.was_refused = false;
    forget_blocks();
    if (expected && expected->len)
        fetch((const uint64_t *)expected->data, MIN(expected->len, MAX_BLOCKS));
    return &remote.memory;
}

void remote_list_needed(GArray *blocks)
{
    g_array_set_size(blocks, 0);
    for (unsigned i = 0; i < remote.count; i++) {
        if (remote.ages[i] <= MAX_AGE)
            g_array_append_vals(
                blocks, &(uint64_t){(uintptr_t)remote.blocks[i].iov_base + remote.ages[i]}, 1);
    }
}

bool remote_was_refused(void)
{
    return remote.was_refused;
}
