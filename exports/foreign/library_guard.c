#include "exports/foreign/library_guard.h"

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/error.h"
#include "common/text.h"

#define ROOM_BYTES ((uint64_t)256 << 20)
#define ROOM_PER_FILE_BYTE 256

/* In /proc/self/statm. */
#define DATA_PAGES_FIELD 5

static const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE};

static bool is_guarding;
static struct rlimit limit_before;
static struct sigaction actions_before[G_N_ELEMENTS(crashes)];
static struct error last_words;

static void report_crash(int number)
{
    (void)number;
    ssize_t written G_GNUC_UNUSED = write(STDERR_FILENO, last_words.text, strlen(last_words.text));
    _exit(EXIT_FAILURE);
}

static void bound_memory(uint64_t room_bytes)
{
    g_autofree char *sizes = NULL;
    if (!g_file_get_contents("/proc/self/statm", &sizes, NULL, NULL))
        return;
    uint64_t pages = 0;
    char *rest = sizes;
    for (int field = 0; field <= DATA_PAGES_FIELD; field++)
        pages = g_ascii_strtoull(rest, &rest, 10);
    uint64_t bytes = MIN(pages * (uint64_t)getpagesize() + room_bytes, limit_before.rlim_cur);
    setrlimit(RLIMIT_DATA, &(struct rlimit){bytes, limit_before.rlim_max});
}

void library_guard_file(const char *path, uint64_t file_bytes)
{
    g_autofree char *name = text_printable(path);
    fail(&last_words, "jobprof: cannot read %.1900s: it is damaged, and the OTF2 library crashed\n",
         name);
    if (!is_guarding) {
        getrlimit(RLIMIT_DATA, &limit_before);
        for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
            sigaction(crashes[i], &(struct sigaction){.sa_handler = report_crash},
                      &actions_before[i]);
    }
    is_guarding = true;
    bound_memory(ROOM_BYTES + ROOM_PER_FILE_BYTE * file_bytes);
}

void library_guard_end(void)
{
    if (!is_guarding)
        return;
    is_guarding = false;
    setrlimit(RLIMIT_DATA, &limit_before);
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
        sigaction(crashes[i], &actions_before[i], NULL);
}
