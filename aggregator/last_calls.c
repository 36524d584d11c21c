#include "aggregator/last_calls.h"

#include "common/text.h"
#include "formats/clock.h"

static json_t *unless_any(int32_t value)
{
    return value == AWAITS_ANY ? json_null() : json_integer(value);
}

static json_t *awaited_summary(const struct awaited *awaited)
{
    return json_pack("{s:s, s:o, s:b, s:o}", "direction",
                     awaited->flags & AWAITS_SOURCE ? "from" : "to", "rank",
                     unless_any(awaited->rank), "in_world", awaited->flags & AWAITS_IN_WORLD, "tag",
                     unless_any(awaited->tag));
}

json_t *last_call_summary(const char *name, const struct last_call *call)
{
    g_autofree char *ranks = text_ranges(call->ranks);
    json_t *summary = json_pack("{s:s, s:o}", "rank_set", ranks, "function",
                                *name ? summary_text(name) : json_null());
    if (call->longest_ns)
        json_object_set_new(summary, "time_s", json_real((double)call->longest_ns / NS_PER_SECOND));
    if (call->awaited.flags & (AWAITS_SOURCE | AWAITS_DESTINATION))
        json_object_set_new(summary, "peer", awaited_summary(&call->awaited));
    return summary;
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(first, second);
}

json_t *last_calls_summary(const struct run *run)
{
    json_t *last_calls = json_array();
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(run->last_calls), compare_names);
    for (const GList *item = names; item; item = item->next)
        json_array_append_new(
            last_calls,
            last_call_summary(item->data, g_hash_table_lookup(run->last_calls, item->data)));
    return last_calls;
}
