#include "injector/core/record.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/containers.h"
#include "injector/core/guest.h"
#include "injector/core/side_stack.h"
#include "injector/core/spool.h"

#define FIRST_SEGMENT_BYTES ((size_t)32 * 1024)

static char spool[PATH_MAX];
static char name[PID_NAME_SIZE];

/* A signal handler that calls MPI_Abort may come back here: this kind of lock then fails, where
 * another would wait for ever. */
static pthread_mutex_t totals_lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static bool totals_have_stopped;
static struct chain totals = {.mark = "",
                              .alignment = RECORD_ALIGNMENT,
                              .most_segments = RECORD_MAX_SEGMENTS,
                              .segment_bytes = FIRST_SEGMENT_BYTES};

void record_set_spool(const char *folder)
{
    snprintf(spool, sizeof spool, "%s", folder);
}

const char *record_spool(void)
{
    return spool;
}

uint64_t file_size_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_FSIZE, &limit);
    return limit.rlim_cur;
}

/* Touching a page that the file system cannot supply raises SIGBUS, so the file gets its pages
 * first, and a mode that keeps others from truncating it. */
static bool prepare_file(int file, const struct mapped_file *wanted)
{
    if ((wanted->allocated_bytes < wanted->bytes && ftruncate(file, (off_t)wanted->bytes) != 0) ||
        (wanted->shows_life && flock(file, LOCK_SH | LOCK_NB) != 0))
        return false;
    int error = EINTR;
    while (error == EINTR)
        error = posix_fallocate(file, 0, (off_t)wanted->allocated_bytes);
    return !error && fchmod(file, 0400) == 0;
}

/* We keep no descriptor: the program owns those. */
void *map_new_file(const char *path, const struct mapped_file *wanted)
{
    int saved_errno = errno;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    void *mapping = MAP_FAILED;
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    if (file >= 0) {
        if (prepare_file(file, wanted))
            mapping = mmap(NULL, wanted->bytes, PROT_READ | PROT_WRITE,
                           MAP_SHARED | wanted->map_flags, file, 0);
        close(file);
        if (mapping == MAP_FAILED)
            unlink(path);
    }
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return mapping == MAP_FAILED ? NULL : mapping;
}

/* With the time, since a pid may come again. */
static void choose_name(void)
{
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    uint32_t guest = guest_number();
    if (!guest) {
        snprintf(name, sizeof name, RECORD_PREFIX "%d-%" PRIu64, (int)getpid(), now_ns);
        return;
    }
    snprintf(name, sizeof name, GUEST_RECORD_PREFIX "%" PRIu64 "-%" PRIx32, now_ns, guest);
    guest_announce(spool, name);
}

bool chain_add_segment(struct chain *chain, size_t bytes)
{
    int saved_errno = errno;
    if (!name[0])
        choose_name();
    char path[PATH_MAX];
    int length =
        snprintf(path, sizeof path, "%s/%s.%s%u", spool, name, chain->mark, chain->segments);
    bool is_full = spool_has_note(spool, FULL_FILE);
    errno = saved_errno;
    if (length < 0 || length >= PATH_MAX || chain->segments == chain->most_segments || is_full)
        return false;
    struct record_segment *segment =
        map_new_file(path, &(struct mapped_file){bytes, bytes, chain->map_flags, false});
    if (!segment)
        return false;

    segment->format = RECORD_FORMAT;
    memcpy(segment->magic, RECORD_MAGIC, sizeof segment->magic);
    chain->segments++;
    if (chain->segment_bytes < RECORD_SEGMENT_MAX_BYTES)
        chain->segment_bytes *= 2;
    chain->next_free = (char *)(segment + 1);
    chain->free_bytes = bytes - sizeof *segment;
    return true;
}

static void *reserve_in_new_segment(size_t section_bytes)
{
    size_t bytes = chain_next_bytes(&totals, section_bytes);
    bool is_too_large = file_size_limit() < bytes;
    if (!is_too_large && chain_add_segment(&totals, bytes))
        return chain_reserve(&totals, section_bytes);
    int saved_errno = errno;
    totals_have_stopped = true;
    spool_note_gap(spool, is_too_large ? GAP_FILE_SIZE_LIMIT : GAP_SPOOL_FULL, "");
    errno = saved_errno;
    return NULL;
}

void *record_reserve(size_t bytes)
{
    if (pthread_mutex_lock(&totals_lock) != 0)
        return NULL;
    void *section = chain_reserve(&totals, bytes);
    if (!section && !totals_have_stopped)
        section = ASIDE(reserve_in_new_segment, bytes);
    pthread_mutex_unlock(&totals_lock);
    return section;
}
