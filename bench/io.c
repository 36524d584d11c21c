/* io ROUNDS: prints, for each call, the median ns of libc's own function, of that between two
 * readings of the clock, and of the public name. Run it in the io mode. */
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench/bare.h"

#define BLOCK 2000
#define MAX_ROUNDS 1000

enum {
    BARE,
    BASELINE,
    PUBLIC,
    WAYS
};

static int descriptor;
static FILE *stream;
static char data[64];
static volatile double timed_ns;

static void call_pwrite(void *function)
{
    ((__typeof__(&pwrite))function)(descriptor, data, sizeof data, 0);
}

static void call_pread(void *function)
{
    ((__typeof__(&pread))function)(descriptor, data, sizeof data, 0);
}

static void call_fputc(void *function)
{
    ((__typeof__(&fputc))function)('x', stream);
}

static void call_fwrite(void *function)
{
    ((__typeof__(&fwrite))function)(data, 1, 16, stream);
}

static void call_fprintf(void *function)
{
    ((__typeof__(&fprintf))function)(stream, "%d\n", 12345);
}

static void call_stat(void *function)
{
    struct stat facts;
    ((__typeof__(&stat))function)("/etc/passwd", &facts);
}

static void call_open(void *function)
{
    close(((__typeof__(&open))function)("/etc/passwd", O_RDONLY));
}

static double time_block(void (*call)(void *), void *function, int way)
{
    double start = now_ns();
    for (int i = 0; i < BLOCK; i++) {
        double before = way == BASELINE ? now_ns() : 0;
        call(function);
        if (way == BASELINE)
            timed_ns += now_ns() - before;
    }
    return (now_ns() - start) / BLOCK;
}

/* Only a linked reference gets the wrapper; dlsym does not. */
static void measure(const char *name, void *linked, void (*call)(void *), int rounds)
{
    static double times[WAYS][MAX_ROUNDS];
    void *bare = dlsym(dlopen(LIBC_SO, RTLD_NOW), name);
    void *functions[WAYS] = {bare, bare, linked};
    if (linked == bare) {
        fprintf(stderr, "%s is not wrapped\n", name);
        exit(EXIT_FAILURE);
    }
    for (int round = 0; round < rounds; round++) {
        for (int turn = 0; turn < WAYS; turn++) {
            int way = (round + turn) % WAYS;
            rewind(stream);
            times[way][round] = time_block(call, functions[way], way);
        }
    }
    printf("%s", name);
    for (int way = 0; way < WAYS; way++)
        printf(" %.2f", median(times[way], (size_t)rounds));
    printf("\n");
}

int main(int argc, char **argv)
{
    long rounds = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    descriptor = open("direct", O_RDWR | O_CREAT, 0600);
    stream = fopen("buffered", "w");
    if (rounds < 1 || rounds > MAX_ROUNDS || descriptor < 0 || !stream)
        return EXIT_FAILURE;
    measure("pwrite", pwrite, call_pwrite, (int)rounds);
    measure("pread", pread, call_pread, (int)rounds);
    measure("fputc", fputc, call_fputc, (int)rounds);
    measure("fwrite", fwrite, call_fwrite, (int)rounds);
    measure("fprintf", fprintf, call_fprintf, (int)rounds);
    measure("stat", stat, call_stat, (int)rounds);
    measure("open", open, call_open, (int)rounds);
    return EXIT_SUCCESS;
}
