#include "runner/root/energy.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/energy/meter.h"
#include "common/nobody.h"
#include "formats/clock.h"
#include "runner/root/trusted.h"
#include "runner/spool_names.h"

static double whole(double joules)
{
    return joules > 0 ? (double)(uint64_t)joules : joules;
}

static bool save(int file, struct part_energy energy)
{
    energy.package_j = whole(energy.package_j);
    energy.dram_j = whole(energy.dram_j);
    energy.node_j = whole(energy.node_j);
    return pwrite(file, &energy, sizeof energy, 0) == sizeof energy;
}

static bool is_still_at(int file, const char *path)
{
    struct stat opened;
    struct stat named;
    return fstat(file, &opened) == 0 && stat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

/* The user chooses neither when it reads nor, once it is nobody, whether it goes on. */
static _Noreturn void run_meter(struct energy_meter *meter, int file, const char *path)
{
    close(STDIN_FILENO);
    if (!become_nobody())
        _exit(EXIT_FAILURE);
    struct part_energy energy = {0};
    do {
        sleep(ENERGY_PERIOD_SECONDS);
        energy_meter_poll(meter, clock_ns(CLOCK_MONOTONIC));
        energy_meter_read(meter, &energy);
    } while (is_still_at(file, path) && save(file, energy));
    _exit(EXIT_SUCCESS);
}

void energy_start(const char *job_spool, const char *system_root)
{
    char path[PATH_MAX];
    int file =
        open(below(path, job_spool, SPOOL_ENERGY), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    struct error err;
    struct energy_meter *meter = energy_meter_open(system_root, clock_ns(CLOCK_MONOTONIC), &err);
    if (meter && fork() == 0)
        run_meter(meter, file, path);
    if (meter) {
        energy_meter_close(meter);
    } else {
        struct part_energy none = {0};
        snprintf(none.why, sizeof none.why, "%.150s", err.text);
        save(file, none);
    }
    close(file);
}

void energy_load(const char *job_spool, struct part_energy *energy)
{
    char path[PATH_MAX];
    int file = open(below(path, job_spool, SPOOL_ENERGY), O_RDONLY | O_CLOEXEC);
    if (file < 0 || read(file, energy, sizeof *energy) != sizeof *energy)
        *energy = (struct part_energy){0};
    energy->section.size = sizeof *energy;
    if (file >= 0)
        close(file);
}
