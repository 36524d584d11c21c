#include "injector/mpi/world.h"

#include <pthread.h>

#include "injector/mpi/call_log.h"
#include "injector/mpi/lineage.h"
#include "injector/mpi/trace.h"

static atomic_bool has_comm_world;

void world_started(void)
{
    int rank = 0;
    int size = 0;
    int thread_level = MPI_THREAD_MULTIPLE;
    call_log_note_end(false);
    trace_note_end(false);
    real.Comm_rank(MPI_COMM_WORLD, &rank);
    real.Comm_size(MPI_COMM_WORLD, &size);
    real.Query_thread(&thread_level);
    abi_started();
    has_comm_world = true;
    lineage_begin();
    process_started(rank, size, thread_level == MPI_THREAD_MULTIPLE);
}

void world_finished(void)
{
    call_log_note_end(true);
    trace_note_end(true);
    has_comm_world = false;
    process_finished();
}

static int translate(MPI_Group group, int rank, MPI_Group world)
{
    int world_rank = MPI_UNDEFINED;
    real.Group_translate_ranks(group, 1, &rank, world, &world_rank);
    real.Group_free(&world);
    return world_rank;
}

#ifdef HAVE_MPI_SESSION_INIT

/* Any open session can name the world, so remembering the first few is enough. */
#define MAX_SESSIONS 64

static pthread_mutex_t sessions_lock = PTHREAD_MUTEX_INITIALIZER;
static MPI_Session sessions[MAX_SESSIONS];
static int session_count;

void session_started(MPI_Session session)
{
    pthread_mutex_lock(&sessions_lock);
    if (session_count < MAX_SESSIONS)
        sessions[session_count++] = session;
    pthread_mutex_unlock(&sessions_lock);

    MPI_Group world;
    int rank = 0;
    int size = 0;
    if (real.Group_from_session_pset(session, "mpi://WORLD", &world) == MPI_SUCCESS) {
        real.Group_rank(world, &rank);
        real.Group_size(world, &size);
        real.Group_free(&world);
    }
    /* Each session has a thread level of its own, and two may be used at once. */
    process_started(rank, size, true);
}

void session_finishing(const MPI_Session *session)
{
    pthread_mutex_lock(&sessions_lock);
    for (int i = 0; session && i < session_count; i++) {
        if (sessions[i] == *session)
            sessions[i] = sessions[--session_count];
    }
    pthread_mutex_unlock(&sessions_lock);
    process_finishing();
}

static int translate_by_session(MPI_Group group, int rank)
{
    MPI_Group world;
    int world_rank = MPI_UNDEFINED;
    pthread_mutex_lock(&sessions_lock);
    if (session_count &&
        real.Group_from_session_pset(sessions[0], "mpi://WORLD", &world) == MPI_SUCCESS)
        world_rank = translate(group, rank, world);
    pthread_mutex_unlock(&sessions_lock);
    return world_rank;
}

#endif

int world_rank_of(MPI_Group group, int rank)
{
    MPI_Group world;
    if (has_comm_world && real.Comm_group(MPI_COMM_WORLD, &world) == MPI_SUCCESS)
        return translate(group, rank, world);
#ifdef HAVE_MPI_SESSION_INIT
    return translate_by_session(group, rank);
#else
    return MPI_UNDEFINED;
#endif
}
