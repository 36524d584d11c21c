/* archive FOLDER [RANKS ROUNDS]: writes FOLDER/traces.otf2 in the manner of Score-P, with local ids
 * and clock offsets. The story is below; with RANKS, each sends to the next for that many rounds.
 * Ids are far apart. */
#include <otf2/otf2.h>
#include <stdlib.h>

#define TICKS_PER_US 2500
#define FIRST_TICK 7000000000000000

/* The last rank's clock is this far ahead. */
#define SKEW_TICKS (UINT64_C(5000) * TICKS_PER_US)

#define GLOBAL(id) (4000000000U - 1000U * (id))
#define WORKER (UINT64_C(1) << 32 | 1)
#define STREAM (UINT64_C(1) << 62)

enum {
    MAIN,
    SOLVE,
    INIT,
    SEND,
    RECV,
    ISEND,
    IRECV,
    WAITALL,
    BCAST,
    FINALIZE,
    REGIONS
};
enum {
    WORLD,
    REVERSED,
    BRIDGE,
    SELF
};
enum {
    LOCATIONS_GROUP,
    WORLD_GROUP,
    REVERSED_GROUP,
    LOW_GROUP,
    HIGH_GROUP,
    SELF_GROUP
};

static const char *const regions[] = {"main",      "solve \"A\"", "MPI_Init",  "MPI_Send",
                                      "MPI_Recv",  "MPI_Isend",   "MPI_Irecv", "MPI_Waitall",
                                      "MPI_Bcast", "MPI_Finalize"};

static OTF2_Archive *archive;
static OTF2_EvtWriter *events;
static OTF2_GlobalDefWriter *definitions;
static uint32_t ranks = 4;
static uint64_t skew;

static OTF2_TimeStamp at(uint64_t us)
{
    return FIRST_TICK + us * TICKS_PER_US + skew;
}

static void enter(uint64_t us, uint32_t region)
{
    OTF2_EvtWriter_Enter(events, NULL, at(us), region);
}

static void leave(uint64_t us, uint32_t region)
{
    OTF2_EvtWriter_Leave(events, NULL, at(us), region);
}

static void send_at(uint64_t us, uint32_t peer, uint32_t comm, uint64_t bytes)
{
    enter(us, SEND);
    OTF2_EvtWriter_MpiSend(events, NULL, at(us), peer, GLOBAL(comm), 7, bytes);
    leave(us + 10, SEND);
}

static void receive_at(uint64_t us, uint32_t peer, uint32_t comm, uint64_t bytes)
{
    enter(us - 10, RECV);
    OTF2_EvtWriter_MpiRecv(events, NULL, at(us), peer, GLOBAL(comm), 7, bytes);
    leave(us, RECV);
}

static void measure(uint64_t us, uint64_t cycles, double milliwatts)
{
    const OTF2_Type types[] = {OTF2_TYPE_UINT64, OTF2_TYPE_DOUBLE};
    const OTF2_MetricValue values[] = {{.unsigned_int = cycles}, {.floating_point = milliwatts}};
    OTF2_EvtWriter_Metric(events, NULL, at(us), GLOBAL(1), 2, types, values);
}

/* The second of two ends first. */
static void exchange_with_requests(bool sends)
{
    for (uint64_t i = 0; i < 2; i++) {
        enter(200 + 10 * i, sends ? ISEND : IRECV);
        if (sends)
            OTF2_EvtWriter_MpiIsend(events, NULL, at(200 + 10 * i), 2, GLOBAL(WORLD), 7, 100 + i,
                                    i);
        else
            OTF2_EvtWriter_MpiIrecvRequest(events, NULL, at(200 + 10 * i), i);
        leave(205 + 10 * i, sends ? ISEND : IRECV);
    }
    enter(300, WAITALL);
    for (uint64_t i = 2; i-- > 0;) {
        if (sends)
            OTF2_EvtWriter_MpiIsendComplete(events, NULL, at(330 - 10 * i), i);
        else
            OTF2_EvtWriter_MpiIrecv(events, NULL, at(330 - 10 * i), 3, GLOBAL(WORLD), 7, 100 + i,
                                    i);
    }
    leave(340, WAITALL);
}

static void tell_story(uint32_t rank)
{
    if (rank == 0) {
        measure(50, 1000, 2500);
        send_at(100, 1, WORLD, 5000000000);
        send_at(400, 0, REVERSED, 28);
        send_at(700, 65535, WORLD, 1);
        measure(750, 3000, 1500);
    } else if (rank == 1) {
        receive_at(130, 0, WORLD, 5000000000);
        send_at(500, 0, BRIDGE, 64);
    } else if (rank == 2) {
        exchange_with_requests(false);
        receive_at(530, 1, BRIDGE, 64);
        send_at(600, 0, SELF, 8);
        receive_at(630, 0, SELF, 8);
    } else {
        exchange_with_requests(true);
        receive_at(430, 3, REVERSED, 28);
        receive_at(730, 4000000000, WORLD, 1);
    }
    enter(800, BCAST);
    OTF2_EvtWriter_MpiCollectiveBegin(events, NULL, at(800));
    OTF2_EvtWriter_MpiCollectiveEnd(events, NULL, at(850), OTF2_COLLECTIVE_OP_BCAST, GLOBAL(WORLD),
                                    1, rank == 1 ? 16 : 0, rank == 1 ? 0 : 16);
    leave(850, BCAST);
}

static void begin_location(OTF2_LocationRef location)
{
    uint64_t ids[REGIONS];
    for (uint32_t i = 0; i < REGIONS; i++)
        ids[i] = GLOBAL(i);
    skew = location == ranks - 1 ? SKEW_TICKS : 0;
    OTF2_DefWriter *local = OTF2_Archive_GetDefWriter(archive, location);
    OTF2_IdMap *map = OTF2_IdMap_CreateFromUint64Array(REGIONS, ids, false);
    OTF2_DefWriter_WriteMappingTable(local, OTF2_MAPPING_REGION, map);
    OTF2_IdMap_Free(map);
    OTF2_DefWriter_WriteClockOffset(local, at(0), -(int64_t)skew, 0);
    OTF2_DefWriter_WriteClockOffset(local, at(1000), -(int64_t)skew, 0);
    OTF2_Archive_CloseDefWriter(archive, local);
    events = OTF2_Archive_GetEvtWriter(archive, location);
}

static void write_rank(uint32_t rank, uint64_t rounds)
{
    begin_location(rank);
    enter(0, MAIN);
    enter(10, INIT);
    leave(20, INIT);
    if (!rounds)
        tell_story(rank);
    for (uint64_t round = 0; round < rounds; round++) {
        send_at(100 + 50 * round, (rank + 1) % ranks, WORLD, 8);
        receive_at(130 + 50 * round, (rank + ranks - 1) % ranks, WORLD, 8);
    }
    enter(900 + 50 * rounds, FINALIZE);
    leave(910 + 50 * rounds, FINALIZE);
    leave(1000 + 50 * rounds, MAIN);
    OTF2_Archive_CloseEvtWriter(archive, events);
}

static void write_helper(OTF2_LocationRef location)
{
    begin_location(location);
    enter(40, SOLVE);
    leave(60, SOLVE);
    OTF2_Archive_CloseEvtWriter(archive, events);
}

static OTF2_StringRef string(const char *text)
{
    static uint32_t count;
    OTF2_GlobalDefWriter_WriteString(definitions, GLOBAL(count), text);
    return GLOBAL(count++);
}

static void define_node(uint32_t id, const char *name, const char *kind, uint32_t parent)
{
    OTF2_GlobalDefWriter_WriteSystemTreeNode(definitions, id, string(name), string(kind), parent);
}

/* A thread comes before its rank's main one, and the ranks from the last to the first. */
static void define_machine(void)
{
    define_node(GLOBAL(0), "cluster", "machine", OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    define_node(GLOBAL(1), "alpha", "node", GLOBAL(0));
    define_node(GLOBAL(2), "beta", "node", GLOBAL(0));
    OTF2_GlobalDefWriter_WriteLocation(definitions, WORKER, string("OMP thread 1"),
                                       OTF2_LOCATION_TYPE_CPU_THREAD, 2, GLOBAL(1));
    for (uint32_t rank = ranks; rank-- > 0;) {
        OTF2_GlobalDefWriter_WriteLocationGroup(
            definitions, GLOBAL(rank), string("MPI Rank"), OTF2_LOCATION_GROUP_TYPE_PROCESS,
            GLOBAL(rank < 2 ? 1 : 2), OTF2_UNDEFINED_LOCATION_GROUP);
        OTF2_GlobalDefWriter_WriteLocation(definitions, rank, string("Master thread"),
                                           OTF2_LOCATION_TYPE_CPU_THREAD, 6, GLOBAL(rank));
    }
    OTF2_GlobalDefWriter_WriteLocationGroup(definitions, 5, string("CUDA context"),
                                            OTF2_LOCATION_GROUP_TYPE_ACCELERATOR, GLOBAL(2),
                                            GLOBAL(2));
    OTF2_GlobalDefWriter_WriteLocation(definitions, STREAM, string("CUDA[0:7]"),
                                       OTF2_LOCATION_TYPE_ACCELERATOR_STREAM, 2, 5);
}

static void define_group(uint32_t id, OTF2_GroupType type, uint32_t count, const uint64_t *members)
{
    OTF2_GlobalDefWriter_WriteGroup(definitions, GLOBAL(id), string(""), type, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, count, members);
}

static void define_comm(uint32_t id, uint32_t group)
{
    OTF2_GlobalDefWriter_WriteComm(definitions, GLOBAL(id), string(""), GLOBAL(group),
                                   OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
}

static void define_comms(void)
{
    uint64_t *all = calloc(ranks, sizeof *all);
    for (uint32_t rank = 0; all && rank < ranks; rank++)
        all[rank] = rank;
    define_group(LOCATIONS_GROUP, OTF2_GROUP_TYPE_COMM_LOCATIONS, ranks, all);
    define_group(WORLD_GROUP, OTF2_GROUP_TYPE_COMM_GROUP, ranks, all);
    free(all);
    define_group(REVERSED_GROUP, OTF2_GROUP_TYPE_COMM_GROUP, 4, (uint64_t[]){3, 2, 1, 0});
    define_group(LOW_GROUP, OTF2_GROUP_TYPE_COMM_GROUP, 2, (uint64_t[]){0, 1});
    define_group(HIGH_GROUP, OTF2_GROUP_TYPE_COMM_GROUP, 2, (uint64_t[]){2, 3});
    define_group(SELF_GROUP, OTF2_GROUP_TYPE_COMM_SELF, 0, NULL);
    define_comm(WORLD, WORLD_GROUP);
    define_comm(REVERSED, REVERSED_GROUP);
    define_comm(SELF, SELF_GROUP);
    OTF2_GlobalDefWriter_WriteInterComm(definitions, GLOBAL(BRIDGE), string(""), GLOBAL(LOW_GROUP),
                                        GLOBAL(HIGH_GROUP), GLOBAL(WORLD), OTF2_COMM_FLAG_NONE);
}

static void define_metrics(void)
{
    OTF2_GlobalDefWriter_WriteMetricMember(definitions, 70, string("PAPI_TOT_CYC"), string(""),
                                           OTF2_METRIC_TYPE_PAPI, OTF2_METRIC_ACCUMULATED_START,
                                           OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0, string("#"));
    OTF2_GlobalDefWriter_WriteMetricMember(definitions, 9, string("power"), string(""),
                                           OTF2_METRIC_TYPE_OTHER, OTF2_METRIC_ABSOLUTE_POINT,
                                           OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, -3, string("W"));
    OTF2_GlobalDefWriter_WriteMetricClass(definitions, GLOBAL(0), 2, (uint32_t[]){70, 9},
                                          OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_ABSTRACT);
    OTF2_GlobalDefWriter_WriteMetricInstance(definitions, GLOBAL(1), GLOBAL(0), 0,
                                             OTF2_SCOPE_LOCATION, 0);
}

static void define_all(uint64_t length_us)
{
    definitions = OTF2_Archive_GetGlobalDefWriter(archive);
    OTF2_GlobalDefWriter_WriteClockProperties(definitions, TICKS_PER_US * UINT64_C(1000000),
                                              FIRST_TICK, length_us * TICKS_PER_US,
                                              OTF2_UNDEFINED_TIMESTAMP);
    define_machine();
    for (uint32_t i = 0; i < REGIONS; i++) {
        OTF2_StringRef name = string(regions[i]);
        OTF2_GlobalDefWriter_WriteRegion(definitions, GLOBAL(i), name, name, name,
                                         OTF2_REGION_ROLE_FUNCTION,
                                         i < INIT ? OTF2_PARADIGM_COMPILER : OTF2_PARADIGM_MPI,
                                         OTF2_REGION_FLAG_NONE, OTF2_UNDEFINED_STRING, 0, 0);
    }
    define_comms();
    define_metrics();
}

static OTF2_FlushType flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *writer,
                            bool is_last)
{
    (void)data, (void)type, (void)location, (void)writer, (void)is_last;
    return OTF2_FLUSH;
}

int main(int argc, char **argv)
{
    static const OTF2_FlushCallbacks flushing = {flush, NULL};
    uint64_t rounds = argc > 3 ? (uint64_t)atoi(argv[3]) : 0;
    ranks = rounds ? (uint32_t)atoi(argv[2]) : ranks;
    archive = OTF2_Archive_Open(argv[1], "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    for (uint32_t rank = 0; rank < ranks; rank++)
        write_rank(rank, rounds);
    write_helper(WORKER);
    write_helper(STREAM);
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_CloseDefFiles(archive);
    define_all(1000 + 50 * rounds);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
