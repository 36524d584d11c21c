#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "tests/pmu/guest.h"

void expect(bool holds, const char *text, int line)
{
    if (holds)
        return;
    printf("# line %d: expected %s\n", line, text);
    exit(EXIT_FAILURE);
}

void expect_between(const char *what, double value, double least, double most)
{
    printf("# %s: %.10g, for %.10g to %.10g\n", what, value, least, most);
    if (!(value >= least && value <= most))
        exit(EXIT_FAILURE);
}

static void run_tests(const struct test *tests, int *count)
{
    for (const struct test *test = tests; test->name; test++) {
        int status = -1;
        pid_t child = fork();
        if (child == 0) {
            test->run();
            exit(EXIT_SUCCESS);
        }
        waitpid(child, &status, 0);
        printf("%s %d %s\n", status == 0 ? "ok" : "not ok", ++*count, test->name);
    }
}

static bool mount_at(const char *folder, const char *type)
{
    mkdir(folder, 0755);
    return mount(type, folder, type, 0, NULL) == 0;
}

int main(int argc, char **argv)
{
    if (argc == 2)
        return run_workload(argv[1]);
    /* It changes the kernel's settings and then turns the machine off. */
    if (getpid() != 1) {
        fputs("This runs only in scripts/test-pmu's guest.\n", stderr);
        return EXIT_FAILURE;
    }
    if (mount_at("/proc", "proc") && mount_at("/sys", "sysfs") && mount_at("/dev", "devtmpfs")) {
        int count = 0;
        run_tests(counting_tests, &count);
        run_tests(formula_tests, &count);
        run_tests(sampling_tests, &count);
        printf("1..%d\n", count);
    }
    tcdrain(STDOUT_FILENO);
    return reboot(RB_POWER_OFF);
}
