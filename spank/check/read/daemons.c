#include "spank/check/read/daemons.h"

#include <getopt.h>

#include "common/files.h"
#include "spank/check/check.h"
#include "spank/check/read/paths.h"

static GPtrArray *read_process_file(const char *pid, const char *name, char end)
{
    struct error err;
    g_autofree char *path = g_build_filename("/proc", pid, name, NULL);
    return read_pieces(path, end, &err);
}

/* What follows the prefix in the last piece that has it, or NULL. */
static char *process_value(const char *pid, const char *name, char end, const char *prefix)
{
    g_autoptr(GPtrArray) pieces = read_process_file(pid, name, end);
    for (guint i = pieces ? pieces->len : 0; i > 0; i--) {
        if (g_str_has_prefix(pieces->pdata[i - 1], prefix))
            return g_strdup((char *)pieces->pdata[i - 1] + strlen(prefix));
    }
    return NULL;
}

static bool is_slurmd(const char *pid)
{
    g_autofree char *name = pid ? process_value(pid, "comm", '\n', "") : NULL;
    return g_strcmp0(name, "slurmd") == 0;
}

/* For a moment slurmd's children have its name. */
static bool is_daemon(const char *pid)
{
    if (!is_slurmd(pid))
        return false;
    g_autofree char *parent = process_value(pid, "status", '\n', "PPid:\t");
    return !is_slurmd(parent);
}

static struct daemon *read_daemon(const char *pid, GPtrArray *arguments)
{
    static const struct option options[] = {{"conf-server", required_argument, NULL, 'S'}, {0}};
    g_autofree char *variable = process_value(pid, "environ", '\0', "SLURM_CONF=");
    const char *slurm_conf = variable;
    const char *node = NULL;
    optind = 0;
    for (int option; (option = getopt_long((int)arguments->len, (char **)arguments->pdata,
                                           ":d:f:F::L:n:N:", options, NULL)) != -1;) {
        if (option == 'N')
            node = optarg;
        else if (option == 'f' || option == 'S')
            slurm_conf = option == 'f' ? optarg : CONFIGLESS_SLURM_CONF;
    }
    struct daemon *daemon = g_new(struct daemon, 1);
    daemon->title = g_strdup_printf("slurmd%s%s (pid %s)", node ? " " : "", node ? node : "", pid);
    daemon->slurm_conf = g_strdup(slurm_conf);
    daemon->mapped = read_process_file(pid, "maps", '\n');
    return daemon;
}

static void free_daemon(void *data)
{
    struct daemon *daemon = data;
    g_free(daemon->title);
    g_free(daemon->slurm_conf);
    if (daemon->mapped)
        g_ptr_array_unref(daemon->mapped);
    g_free(daemon);
}

GPtrArray *daemons_find(void)
{
    struct error err;
    GPtrArray *daemons = g_ptr_array_new_with_free_func(free_daemon);
    g_autoptr(GPtrArray) pids = folder_list("/proc", "[0-9]*", &err);
    for (guint i = 0; pids && i < pids->len; i++) {
        const char *pid = pids->pdata[i];
        g_autoptr(GPtrArray) arguments =
            is_daemon(pid) ? read_process_file(pid, "cmdline", '\0') : NULL;
        /* One that has ended has no arguments. */
        if (arguments && arguments->len)
            g_ptr_array_add(daemons, read_daemon(pid, arguments));
    }
    return daemons;
}
