/* Stages meet only in files, and formats/ has the layout, reader and writer of each of those.
 * jobprof-formats(5) lists them. This header is what rank records and node parts share: the section
 * header and the meaning of their figures. Both formats are little-endian. */
#ifndef JOBPROF_FORMATS_SECTION_H
#define JOBPROF_FORMATS_SECTION_H

#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the stored formats are little-endian");

/* A reader skips a type or a version that it does not know. Fields may be added at a section's end
 * without a new version: readers ignore the extra bytes, and take absent ones as zero. */
struct section {
    uint16_t type;
    uint16_t version;
    uint32_t size; /* in bytes, with this header */
};

#define SECTION_VERSION 1

/* Copies a whole section that was read into the structure of this release. */
static inline void section_copy(void *structure, size_t size, const struct section *section)
{
    memset(structure, 0, size);
    memcpy(structure, section, section->size < size ? section->size : size);
}

/* For a text field of a section that was read. */
#define TERMINATE(field) ((field)[sizeof(field) - 1] = '\0')

#define FUNCTION_NAME_SIZE 48
#define PROGRAM_NAME_SIZE 64
#define LIBRARY_NAME_SIZE 128

/* Stored in files: add at the end. */
enum function_group {
    GROUP_SETUP, /* starts or ends MPI; outside the span that efficiencies cover */
    GROUP_POINT_TO_POINT,
    GROUP_COMPLETION,
    GROUP_COLLECTIVE,
    GROUP_ONE_SIDED,
    GROUP_FILE, /* its bytes are written and read, not sent and received */
    GROUP_MANAGEMENT,
    GROUP_COUNT
};

/* A call that lasts longer leaves the CPU time to change its power state. */
#define LONG_CALL_NS 500000

/* Bin 0 holds empty messages, bin k sizes from 2^(k-1) to 2^k - 1, and the last all from 4 GiB. */
#define SIZE_BINS 34

static inline unsigned size_bin(uint64_t bytes)
{
    unsigned bin = bytes ? 64 - (unsigned)__builtin_clzll(bytes) : 0;
    return bin < SIZE_BINS ? bin : SIZE_BINS - 1;
}

/* Stored in files: add at the end. */
enum library_kind {
    LIBRARY_MPI,
    LIBRARY_BLAS,
    LIBRARY_GPU,
    LIBRARY_DRIVER_OF_MPI, /* a GPU's, which only MPI was seen to want */
    LIBRARY_PYTHON,        /* a package */
    LIBRARY_KIND_COUNT
};

/* The innermost frames that are kept. */
#define STACK_DEPTH 32

/* A call site's stack is that of all its calls, and not only of the first. */
#define CALL_SITE_OF_ONE_STACK 2U

/* Whom a blocking call is waiting for. */
enum {
    AWAITS_SOURCE = 1,
    AWAITS_DESTINATION = 2,
    AWAITS_IN_WORLD = 4,  /* else the rank is one of another communicator's */
    AWAITS_ALL = 8,       /* of the communicator's ranks to make the same call */
    AWAITS_EXCHANGE = 16, /* beside its source, the end of a send */
    AWAITS_REQUESTS = 32, /* some of those that the rank has open */
    AWAITS_SOME = 64,     /* of the communicator's ranks, in a collective such as MPI_Bcast */
    AWAITS_END = 128,     /* it is in MPI_Finalize, and will make no further call */
};

#define AWAITS_ANY (-1)

struct awaited {
    uint32_t flags;
    int32_t rank; /* these two may be AWAITS_ANY */
    int32_t tag;
};

/* Why something was not measured. Stored in files: add at the end. */
enum gap {
    GAP_UNKNOWN_MPI,
    GAP_NO_BACKEND,
    GAP_SECOND_MPI,
    GAP_CANNOT_ATTACH,
    GAP_OLD_HEADER,
    GAP_CONTAINER,
    GAP_STATIC_PROGRAM,
    GAP_STATIC_MPI,
    GAP_SPOOL_FULL,
    GAP_SPOOL_GONE,
    GAP_FILE_SIZE_LIMIT,
    GAP_TABLE_FULL,
    GAP_FREED_RECEIVE,
    GAP_OTHER_WORLD,
    GAP_PAUSED,
    GAP_UNFINISHED_INIT,
    GAP_DAMAGED_RECORD,
    GAP_NO_STATUS,
    GAP_NEVER_SEEN,
    GAP_EXCLUDED,
    GAP_END_UNSEEN,
    GAP_NO_METERS,
    GAP_NO_UNWINDER,
    GAP_NO_RESOLVER,
    GAP_SLOW_SYMBOLS,
    GAP_DAMAGED_LOG,
    GAP_SSH,
    GAP_NO_WAITS,
    GAP_OPENMP_RUNTIME,
    GAP_OPENMP_TOOL,
    GAP_OPENMP_FULL,
    GAP_OPENMP_STOPPED,
    GAP_OTHER_RELEASE,
    GAP_STATIC_OPENMP,
    GAP_STATIC_IO,
    GAP_CONTAINERS_OFF, /* these five come with GAP_CONTAINER, and give its reason */
    GAP_CONTAINER_LIBC,
    GAP_CONTAINER_OPTION,
    GAP_CONTAINER_MOUNT,
    GAP_CONTAINER_HOOK,
    GAP_COUNT
};

#endif
