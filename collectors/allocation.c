/* The nodes of the step and of the job. Every part has them, since any node may be the one left. */
#include "collectors/collect.h"

void collect_allocation(const struct collection *collection, struct part_writer *writer)
{
    const struct part_allocation *allocation = &collection->request->allocation;
    if (allocation->job_nodes[0])
        part_write(writer, PART_ALLOCATION, allocation, sizeof *allocation);
}
