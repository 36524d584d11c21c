#include "injector/mpi/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static uint32_t hydra_proxy_pid;
static long hydra_local_ranks;

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

/* Two launches by MPICH's Hydra have the same environment, but not the same proxy. */
static void identify_hydra(void)
{
    hydra_local_ranks = strtol(variable("MPI_LOCALNRANKS"), NULL, 10);
    const char *proxy_socket = getenv("PMI_FD");
    struct ucred proxy;
    socklen_t size = sizeof proxy;
    if (proxy_socket && getsockopt((int)strtol(proxy_socket, NULL, 10), SOL_SOCKET, SO_PEERCRED,
                                   &proxy, &size) == 0)
        hydra_proxy_pid = (uint32_t)proxy.pid;
}

void launch_identify(struct record_process *record)
{
    identify_hydra();
    record->one_of_several = strtol(variable("OMPI_COMM_WORLD_SIZE"), NULL, 10) > 1 ||
                             strtol(variable("PMI_SIZE"), NULL, 10) > 1;
    record->spawned = *variable("OMPI_PARENT_PORT") || *variable("PMI_SPAWNED") == '1';
    /* Slurm's namespace says no more than the step. Open MPI 4's varies in only 16 bits, so the
     * launch's random key goes with it. */
    const char *namespace = variable("PMIX_NAMESPACE");
    if (*namespace && strncmp(namespace, "slurm.", strlen("slurm.")) != 0)
        snprintf(record->launch_key, sizeof record->launch_key, "%.40s/%.110s",
                 variable("OMPI_MCA_orte_precondition_transports"), namespace);
}

void launch_confirm(struct record_process *record, int world_size)
{
    if (hydra_local_ranks == world_size)
        record->local_launcher_pid = hydra_proxy_pid;
}
