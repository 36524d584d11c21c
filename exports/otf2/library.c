#include "exports/otf2/library.h"

static const OTF2_CollectiveOp operations[OPERATION_COUNT] = {
    [OPERATION_BARRIER] = OTF2_COLLECTIVE_OP_BARRIER,
    [OPERATION_BCAST] = OTF2_COLLECTIVE_OP_BCAST,
    [OPERATION_REDUCE] = OTF2_COLLECTIVE_OP_REDUCE,
    [OPERATION_ALLREDUCE] = OTF2_COLLECTIVE_OP_ALLREDUCE,
    [OPERATION_SCAN] = OTF2_COLLECTIVE_OP_SCAN,
    [OPERATION_EXSCAN] = OTF2_COLLECTIVE_OP_EXSCAN,
    [OPERATION_REDUCE_SCATTER] = OTF2_COLLECTIVE_OP_REDUCE_SCATTER,
    [OPERATION_REDUCE_SCATTER_BLOCK] = OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK,
    [OPERATION_GATHER] = OTF2_COLLECTIVE_OP_GATHER,
    [OPERATION_GATHERV] = OTF2_COLLECTIVE_OP_GATHERV,
    [OPERATION_SCATTER] = OTF2_COLLECTIVE_OP_SCATTER,
    [OPERATION_SCATTERV] = OTF2_COLLECTIVE_OP_SCATTERV,
    [OPERATION_ALLGATHER] = OTF2_COLLECTIVE_OP_ALLGATHER,
    [OPERATION_ALLGATHERV] = OTF2_COLLECTIVE_OP_ALLGATHERV,
    [OPERATION_ALLTOALL] = OTF2_COLLECTIVE_OP_ALLTOALL,
    [OPERATION_ALLTOALLV] = OTF2_COLLECTIVE_OP_ALLTOALLV,
    [OPERATION_ALLTOALLW] = OTF2_COLLECTIVE_OP_ALLTOALLW,
};

static OTF2_ErrorCode first_error;

/* Warnings have codes below that of success. */
static OTF2_ErrorCode keep_error(void *context G_GNUC_UNUSED, const char *file G_GNUC_UNUSED,
                                 uint64_t line G_GNUC_UNUSED, const char *function G_GNUC_UNUSED,
                                 OTF2_ErrorCode code, const char *format G_GNUC_UNUSED,
                                 va_list arguments G_GNUC_UNUSED)
{
    if (first_error == OTF2_SUCCESS && code > OTF2_SUCCESS)
        first_error = code;
    return code;
}

void otf2_watch_errors(void)
{
    first_error = OTF2_SUCCESS;
    OTF2_Error_RegisterCallback(keep_error, NULL);
}

const char *otf2_first_error(void)
{
    return first_error == OTF2_SUCCESS ? NULL : OTF2_Error_GetDescription(first_error);
}

OTF2_CollectiveOp otf2_operation(enum operation operation)
{
    return operations[operation];
}

enum operation operation_of_otf2(OTF2_CollectiveOp operation)
{
    for (enum operation ours = OPERATION_BARRIER; ours < OPERATION_COUNT; ours++) {
        if (operations[ours] == operation)
            return ours;
    }
    return OPERATION_NONE;
}

OTF2_RegionRole otf2_collective_role(enum operation operation)
{
    switch (operation) {
    case OPERATION_BARRIER:
        return OTF2_REGION_ROLE_BARRIER;
    case OPERATION_BCAST:
    case OPERATION_SCATTER:
    case OPERATION_SCATTERV:
        return OTF2_REGION_ROLE_COLL_ONE2ALL;
    case OPERATION_REDUCE:
    case OPERATION_GATHER:
    case OPERATION_GATHERV:
        return OTF2_REGION_ROLE_COLL_ALL2ONE;
    case OPERATION_NONE:
    case OPERATION_SCAN:
    case OPERATION_EXSCAN:
        return OTF2_REGION_ROLE_COLL_OTHER;
    default:
        return OTF2_REGION_ROLE_COLL_ALL2ALL;
    }
}
