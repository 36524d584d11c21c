#include "collectors/energy/meter.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collectors/energy/source.h"

#define MAX_CHANNELS 128
#define GROUPS 2
#define CHOICES 2

/* The sources of a row measure the same thing, so only the first that works is used. */
static const struct energy_source *const sources[GROUPS][CHOICES] = {
    {&powercap_source, &perf_power_source},
    {&cray_source, &hwmon_source},
};

struct group {
    const struct energy_source *source;
    size_t count;
    bool is_cut_short;
    struct energy_channel channels[MAX_CHANNELS];
};

struct energy_meter {
    uint64_t first_ns;
    uint64_t last_ns;
    struct group groups[GROUPS];
    struct group *opening;
    const char *failed_source;
    int failure;
};

static void note_failure(struct energy_meter *meter, int failure)
{
    if (meter->failure == EACCES)
        return;
    meter->failure = failure == EPERM ? EACCES : failure;
    meter->failed_source = meter->opening->source->name;
}

void energy_meter_add(struct energy_meter *meter, struct energy_channel channel)
{
    struct group *group = meter->opening;
    if (channel.file < 0)
        note_failure(meter, errno);
    if (group->count < MAX_CHANNELS) {
        group->channels[group->count++] = channel;
        return;
    }
    group->is_cut_short = true;
    if (channel.file >= 0)
        close(channel.file);
}

/* Returns whether any channel answered. */
static bool poll_group(struct group *group, uint64_t now_ns)
{
    bool has_answer = false;
    for (size_t i = 0; i < group->count; i++) {
        struct energy_channel *channel = &group->channels[i];
        uint64_t reading = channel->file < 0 ? NOT_MEASURED : group->source->read(channel->file);
        tally_add(&channel->tally, reading, now_ns);
        has_answer |= reading != NOT_MEASURED;
    }
    return has_answer;
}

static void close_group(struct group *group)
{
    for (size_t i = 0; i < group->count; i++) {
        if (group->channels[i].file >= 0)
            close(group->channels[i].file);
    }
    *group = (struct group){0};
}

static bool try_source(struct energy_meter *meter, const struct energy_source *source,
                       const char *root)
{
    struct group *group = meter->opening;
    group->source = source;
    source->open(meter, root);
    if (!group->is_cut_short && poll_group(group, meter->first_ns))
        return true;
    if (group->count && !meter->failure)
        note_failure(meter, group->is_cut_short ? EOVERFLOW : ENODATA);
    close_group(group);
    return false;
}

static bool open_groups(struct energy_meter *meter, const char *root)
{
    bool has_source = false;
    for (size_t row = 0; row < GROUPS; row++) {
        meter->opening = &meter->groups[row];
        for (size_t i = 0; i < CHOICES && !meter->opening->source; i++)
            has_source |= try_source(meter, sources[row][i], root);
    }
    return has_source;
}

struct energy_meter *energy_meter_open(const char *root, uint64_t now_ns, struct error *err)
{
    struct energy_meter *meter = calloc(1, sizeof *meter);
    if (!meter) {
        fail(err, "cannot meter energy: %m");
        return NULL;
    }
    meter->first_ns = meter->last_ns = now_ns;
    if (open_groups(meter, root))
        return meter;
    int failure = meter->failure;
    if (failure)
        fail(err, "cannot read energy from %s: %s", meter->failed_source, strerror(failure));
    else
        fail(err, "no RAPL, Cray pm_counters or ACPI power meter");
    free(meter);
    errno = failure ? failure : ENOENT;
    return NULL;
}

void energy_meter_poll(struct energy_meter *meter, uint64_t now_ns)
{
    for (size_t row = 0; row < GROUPS; row++)
        poll_group(&meter->groups[row], now_ns);
    meter->last_ns = now_ns;
}

static double domain_joules(const struct energy_meter *meter, enum energy_domain domain)
{
    double joules = 0;
    for (const struct group *group = meter->groups; group < meter->groups + GROUPS; group++) {
        for (size_t i = 0; i < group->count; i++) {
            if (group->channels[i].domain == domain)
                joules += tally_joules(&group->channels[i].tally);
        }
    }
    return joules > 0 ? joules : NAN;
}

void energy_meter_read(const struct energy_meter *meter, struct part_energy *energy)
{
    energy->elapsed_ns = meter->last_ns - meter->first_ns;
    energy->package_j = domain_joules(meter, DOMAIN_PACKAGE);
    energy->dram_j = domain_joules(meter, DOMAIN_DRAM);
    energy->node_j = domain_joules(meter, DOMAIN_NODE);
    const struct energy_source *cpus = meter->groups[0].source;
    const struct energy_source *node = meter->groups[1].source;
    snprintf(energy->sources, sizeof energy->sources, "%s%s%s", cpus ? cpus->name : "",
             cpus && node ? ", " : "", node ? node->name : "");
}

void energy_meter_close(struct energy_meter *meter)
{
    for (size_t row = 0; meter && row < GROUPS; row++)
        close_group(&meter->groups[row]);
    free(meter);
}
