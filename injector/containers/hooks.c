#include "injector/containers/hooks.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/install.h"

int main(int argc, char **argv)
{
    char library_dir[PATH_MAX];
    install_locate("/proc/self/exe", PKGLIBEXECDIR, PKGLIBDIR, library_dir);
    /* Under the job's limit on files a write must fail, and not end us with a message. */
    signal(SIGXFSZ, SIG_IGN);
    if (argc == 2 && strcmp(argv[1], "enroot") == 0) {
        enter_enroot(library_dir);
    } else if (argc == 3 && strcmp(argv[1], "bundle") == 0) {
        enter_bundle(argv[2], library_dir);
    } else {
        fputs("jobprof-container is run by enroot or by Slurm, not by hand\n", stderr);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
