/* Writes 6 bytes in one call with each form, and reads them in one call with each, to a file named
 * after the form. Build it plain, and with _FORTIFY_SOURCE and 64-bit offsets. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

#define TEXT "12345\n"

/* Volatile, so that the compiler can neither check the sizes nor choose a simpler function. */
static volatile size_t size = sizeof TEXT - 1;
static const char *volatile text = TEXT;
static volatile int for_reading = O_RDONLY;

static void require(long holds, const char *form)
{
    if (!holds) {
        perror(form);
        exit(EXIT_FAILURE);
    }
}

#define WITH_DESCRIPTOR(form, opening, call)                                                       \
    do {                                                                                           \
        int fd = opening;                                                                          \
        require((call) == (long)size && close(fd) == 0, form);                                     \
    } while (0)

#define WITH_STREAM(form, mode, call)                                                              \
    do {                                                                                           \
        FILE *file = fopen(form, mode);                                                            \
        require(file && (call) && fclose(file) == 0, form);                                        \
    } while (0)

#define WRITE(form, call) WITH_DESCRIPTOR("w-" form, creat("w-" form, 0600), call)
#define READ(form, call) WITH_DESCRIPTOR(form, openat(AT_FDCWD, "r-" form, for_reading), call)
#define PUT(form, call) WITH_STREAM("w-" form, "w", call)
#define GET(form, call) WITH_STREAM("r-" form, "r", call)

static void write_all_ways(void)
{
    struct iovec parts[] = {{"123", 3}, {"45\n", 3}};
    int source = open("source", for_reading);
    WRITE("write", write(fd, text, size));
    WRITE("pwrite", pwrite(fd, text, size, 0));
    WRITE("writev", writev(fd, parts, 2));
    WRITE("pwritev", pwritev(fd, parts, 2, 0));
    WRITE("pwritev2", pwritev2(fd, parts, 2, 0, 0));
    WRITE("dprintf", dprintf(fd, "%d\n", 12345));
    WRITE("sendfile", sendfile(fd, source, &(off_t){0}, size));
    PUT("fwrite", fwrite(text, 1, size, file));
    PUT("fwrite_unlocked", fwrite_unlocked(text, 1, size, file));
    PUT("fputs", fputs(text, file) >= 0);
    PUT("fputs_unlocked", fputs_unlocked(text, file) >= 0);
    PUT("fprintf", fprintf(file, "%d\n", 12345));
}

static void read_all_ways(void)
{
    char data[64];
    struct iovec parts[] = {{data, 3}, {data + 3, 3}};
    char *line = NULL;
    size_t room = 0;
    READ("read", read(fd, data, size));
    READ("pread", pread(fd, data, size, 0));
    READ("readv", readv(fd, parts, 2));
    READ("preadv", preadv(fd, parts, 2, 0));
    READ("preadv2", preadv2(fd, parts, 2, 0, 0));
    GET("fread", fread(data, 1, size, file));
    GET("fread_unlocked", fread_unlocked(data, 1, size, file));
    GET("fgets", fgets(data, (int)size, file));
    GET("fgets_unlocked", fgets_unlocked(data, (int)size, file));
    GET("getline", getline(&line, &room, file));
    GET("getc", getc(file) == '1');
    GET("fscanf", fscanf(file, "%9s", data) == 1);
    free(line);
}

int main(void)
{
    write_all_ways();
    read_all_ways();
    /* It is flushed at exit. */
    require(freopen("w-printf", "w", stdout) && printf("%d\n", 12345), "printf");
    return EXIT_SUCCESS;
}
