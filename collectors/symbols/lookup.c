#include "collectors/symbols/lookup.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "common/install.h"

static FILE *open_scratch(void)
{
    int file = memfd_create("jobprof-symbols", MFD_CLOEXEC);
    return file < 0 ? NULL : fdopen(file, "r+");
}

/* Its environment is empty, so libdw asks no debuginfod server. */
static bool run_resolver(FILE *queries, FILE *answers)
{
    char path[PATH_MAX];
    install_locate_helper(PKGLIBEXECDIR "/jobprof-symbols", path);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(queries), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(answers), STDOUT_FILENO);
    pid_t child = 0;
    int error = posix_spawn(&child, path, &actions, NULL, (char *[]){path, NULL}, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    if (!error)
        waitpid(child, NULL, 0);
    return !error;
}

FILE *symbols_look_up(const GArray *queries)
{
    g_autoptr(FILE) asked = open_scratch();
    g_autoptr(FILE) answers = open_scratch();
    if (!asked || !answers ||
        fwrite(queries->data, sizeof(struct symbol_query), queries->len, asked) != queries->len ||
        fseek(asked, 0, SEEK_SET) != 0 || !run_resolver(asked, answers))
        return NULL;
    rewind(answers);
    return g_steal_pointer(&answers);
}
