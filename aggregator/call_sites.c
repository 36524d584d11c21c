#include "aggregator/call_sites.h"

#include "aggregator/missing.h"
#include "aggregator/run_summary.h"
#include "formats/clock.h"

#define MODULES_NAMED 5

static void set_stack(json_t *summary, const struct call_site *site)
{
    struct call_stack stack = site_costliest_stack(site);
    json_t *places = json_array();
    for (size_t i = 0; i < stack.count; i++)
        json_array_append_new(places, place_summary(stack.places[i]));
    json_object_set_new(summary, "stack", places);
    json_object_set_new(summary, "stack_share",
                        site->sum.flags & SITE_OF_ONE_STACK
                            ? measured((double)stack.time_ns / (double)site->sum.time_ns)
                            : json_null());
}

static json_t *site_summary(const struct call_site *site)
{
    const struct part_call_site *sum = &site->sum;
    g_autoptr(json_t) place = place_summary(site->place);
    json_t *summary = json_pack("{s:o}", "function", summary_text(sum->function));
    json_object_update(summary, place);
    json_object_set_new(summary, "calls", summary_count(sum->calls));
    json_object_set_new(summary, "time_s", json_real((double)sum->time_ns / NS_PER_SECOND));
    json_object_set_new(summary, "time_estimated", json_boolean(sum->flags & TIME_ESTIMATED));
    set_bytes(summary, sum->group, sum->bytes_out, sum->bytes_in);
    json_object_set_new(summary, "ranks", json_integer(site->ranks));
    set_stack(summary, site);
    return summary;
}

/* The modules of the sites that have these flags and no line, like "a, b", or NULL. */
static char *modules_without_lines(const GPtrArray *sites, uint32_t flags)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < sites->len && names->len < MODULES_NAMED; i++) {
        const struct part_place *place = ((const struct call_site *)sites->pdata[i])->place;
        if (place && place->flags == flags && !place->line && place->module[0] &&
            !g_ptr_array_find_with_equal_func(names, place->module, g_str_equal, NULL))
            g_ptr_array_add(names, (void *)place->module);
    }
    g_ptr_array_add(names, NULL);
    return names->len > 1 ? g_strjoinv(", ", (char **)names->pdata) : NULL;
}

static void explain_lines(json_t *missing, const GPtrArray *sites)
{
    static const struct {
        uint32_t flags;
        const char *why;
        const char *remedy;
    } causes[] = {
        {0, "no debug information in ", "Build with -g, which costs no speed, and do not strip."},
        {PLACE_FILE_CHANGED, "replaced or removed during the run: ",
         "`addr2line -fCe FILE OFFSET` finds them in a copy of what ran."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
        g_autofree char *modules = modules_without_lines(sites, causes[i].flags);
        g_autofree char *why = g_strconcat(causes[i].why, modules, NULL);
        if (modules)
            missing_add(missing, "the lines of some call sites", why, causes[i].remedy);
    }
}

void set_call_sites(json_t *summary, const struct run *run)
{
    json_t *list = json_array();
    json_t *missing = json_object_get(summary, "missing");
    g_autoptr(GPtrArray) sites = sites_by_time(run->sites);
    for (guint i = 0; i < sites->len; i++) {
        const struct call_site *site = sites->pdata[i];
        json_array_append_new(list, site_summary(site));
        if (!site->place)
            missing_add(missing, "where some calls were made",
                        "a rank has over 1,200 call sites, or its stack could not be followed",
                        "They are counted together, as one site for each function.");
    }
    explain_lines(missing, sites);
    json_object_set_new(summary, "call_sites", list);
}
