/* System calls are made with syscall(), since MPI libraries and sanitizers hook their functions. */
#include "formats/io_table.h"

#include <fcntl.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The link has the id in this many hexadecimal digits. */
#define ID_DIGITS 8
#define DIGITS "0123456789abcdef"

struct link_path {
    char text[IO_PATH_SIZE + sizeof "/" IO_SEGMENT_LINK "f"];
};

static struct link_path link_in(const char *spool, unsigned number)
{
    struct link_path path = {""};
    _Static_assert(IO_LAUNCHES < 16, "a table's number is one digit");
    if (strlen(spool) >= IO_PATH_SIZE)
        return path;
    char *end = stpcpy(stpcpy(path.text, spool), "/" IO_SEGMENT_LINK);
    if (number)
        *end = DIGITS[number];
    return path;
}

int io_segment_id(const char *spool, unsigned number)
{
    char text[ID_DIGITS + 1] = "";
    struct link_path path = link_in(spool, number);
    if (syscall(SYS_readlinkat, AT_FDCWD, path.text, text, ID_DIGITS) != ID_DIGITS ||
        strspn(text, DIGITS) != ID_DIGITS)
        return -1;
    unsigned id = 0;
    for (int i = 0; i < ID_DIGITS; i++)
        id = id * 16 + (unsigned)(text[i] <= '9' ? text[i] - '0' : text[i] - 'a' + 10);
    return (int)id;
}

static bool make_link(const char *spool, unsigned number, int id)
{
    char text[ID_DIGITS + 1] = "";
    for (int i = ID_DIGITS; i-- > 0; id /= 16)
        text[i] = DIGITS[id % 16];
    struct link_path path = link_in(spool, number);
    return syscall(SYS_symlinkat, text, AT_FDCWD, path.text) == 0;
}

static struct io_table *attach(int id)
{
    long address = syscall(SYS_shmat, id, NULL, 0);
    return address == -1 ? NULL : (struct io_table *)address;
}

struct io_table *io_table_attach(int id, const char *spool)
{
    struct shmid_ds facts;
    if (id < 0 || syscall(SYS_shmctl, id, IPC_STAT, &facts) != 0 ||
        facts.shm_segsz != sizeof(struct io_table) || facts.shm_perm.cuid != geteuid())
        return NULL;
    struct io_table *table = attach(id);
    if (!table || strncmp(table->spool, spool, sizeof table->spool) == 0)
        return table;
    syscall(SYS_shmdt, table);
    return NULL;
}

/* Of processes that do this at once, one makes the link, and the others take theirs back. */
static struct io_table *create(const char *spool, const char *outer_spool, unsigned number)
{
    int id = (int)syscall(SYS_shmget, IPC_PRIVATE, sizeof(struct io_table), 0600);
    struct io_table *table = id < 0 ? NULL : attach(id);
    if (table) {
        memcpy(table->spool, outer_spool, strnlen(outer_spool, sizeof table->spool - 1));
        if (make_link(spool, number, id))
            return table;
        syscall(SYS_shmdt, table);
    }
    if (id >= 0)
        syscall(SYS_shmctl, id, IPC_RMID, NULL);
    return io_table_attach(io_segment_id(spool, number), outer_spool);
}

struct io_table *io_table_join(const char *spool, const char *outer_spool, unsigned number)
{
    int id = io_segment_id(spool, number);
    return id < 0 ? create(spool, outer_spool, number) : io_table_attach(id, outer_spool);
}
