/* The settings that the plugin gets from its line and from jobprof.conf. */
#include <stdlib.h>

#include "aggregator/findings/findings.h"
#include "spank/check/check.h"
#include "spank/check/read/slurm_conf.h"

#define MAX_MISTAKES_NAMED 20
#define DEFAULT_KILL_WAIT "30"

static int mistakes;

static void report_mistake(const char *message)
{
    if (++mistakes <= MAX_MISTAKES_NAMED)
        result(BROKEN, "Correct it; see jobprof.conf(5). No restart is needed.", "%s.", message);
}

static void note_hook_timeout(const struct findings *found)
{
    unsigned long kill_wait_s =
        strtoul(slurm_setting(found->slurm_settings, "killwait", DEFAULT_KILL_WAIT), NULL, 10);
    if (found->slurm_settings && found->config.hook_timeout_seconds >= kill_wait_s)
        result(
            OK, NULL,
            "hook_timeout_seconds=%u is not below Slurm's KillWait=%lu, so the plugin waits less.",
            found->config.hook_timeout_seconds, kill_wait_s);
}

static void check_disabled_findings(const char *list)
{
    g_auto(GStrv) names = g_strsplit_set(list ? list : "", ", \t", -1);
    for (char **name = names; *name; name++) {
        g_autofree char *mistake =
            g_strdup_printf("disabled_findings: there is no finding \"%s\"", *name);
        if (**name && !is_finding(*name))
            report_mistake(mistake);
    }
}

void check_config(struct findings *found)
{
    char **settings = found->line ? found->line + 2 : NULL;
    config_load(&found->config, SYSCONFDIR "/jobprof.conf",
                settings ? (int)g_strv_length(settings) : 0, settings, report_mistake);
    check_disabled_findings(found->config.disabled_findings);
    if (mistakes > MAX_MISTAKES_NAMED)
        result(BROKEN, "Correct those above, and check again.", "There are %d more mistakes.",
               mistakes - MAX_MISTAKES_NAMED);
    if (!found->config.enabled)
        result(WARNING, "Set enabled=yes when jobs are to be profiled again.",
               "enabled=no, so no job is profiled.");
    else if (!mistakes)
        result(OK, NULL, "The settings are valid. %s",
               found->config.default_modes ? "Jobs are profiled by default."
                                           : "Only jobs that ask are profiled.");
    if (!found->config.keep_reports && !found->config.server_url[0])
        result(WARNING, "Set server_url, or keep_reports=yes.",
               "With keep_reports=no and no server_url, profiles by default are thrown away.");
    note_hook_timeout(found);
}
