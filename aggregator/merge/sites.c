#include "aggregator/merge/sites.h"

#include "common/compare.h"

static int compare_places(const struct part_place *one, const struct part_place *other)
{
    if (!one || !other)
        return COMPARE(!one, !other);
    if (one->line != other->line)
        return COMPARE(one->line, other->line);
    if (!one->line && one->offset != other->offset)
        return COMPARE(one->offset, other->offset);
    int order = one->line ? strcmp(one->file, other->file) : strcmp(one->module, other->module);
    return order ? order : strcmp(one->caller, other->caller);
}

static guint hash_place(const void *data)
{
    const struct part_place *place = data;
    return g_str_hash(place->caller) + (place->line ? place->line : (guint)place->offset);
}

static gboolean is_same_place(const void *one, const void *other)
{
    return compare_places(one, other) == 0;
}

void place_book_open(struct place_book *book)
{
    book->places = g_hash_table_new_full(hash_place, is_same_place, g_free, NULL);
    book->of_part = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
}

void place_book_begin_part(struct place_book *book)
{
    g_ptr_array_set_size(book->of_part, 0);
}

void place_book_add(struct place_book *book, const struct part_place *place)
{
    if (place->number == book->of_part->len)
        g_ptr_array_add(book->of_part, g_ptr_array_new());
    if (place->number + 1 != book->of_part->len)
        return;
    struct part_place *known = g_hash_table_lookup(book->places, place);
    if (!known) {
        known = g_new(struct part_place, 1);
        *known = *place;
        g_hash_table_add(book->places, known);
    }
    g_ptr_array_add(book->of_part->pdata[place->number], known);
}

void place_book_close(struct place_book *book)
{
    g_hash_table_unref(book->places);
    g_ptr_array_unref(book->of_part);
}

static guint hash_site(const void *data)
{
    const struct call_site *site = data;
    return g_direct_hash(site->place) + g_str_hash(site->sum.function);
}

static gboolean is_same_site(const void *first, const void *second)
{
    const struct call_site *one = first;
    const struct call_site *other = second;
    return one->place == other->place && g_str_equal(one->sum.function, other->sum.function);
}

static void free_site(void *site)
{
    g_hash_table_unref(((struct call_site *)site)->stacks);
    g_free(site);
}

GHashTable *sites_create(void)
{
    return g_hash_table_new_full(hash_site, is_same_site, free_site, NULL);
}

size_t place_book_list(const struct place_book *book, const uint32_t *numbers, uint32_t frames,
                       const struct part_place *places[MAX_STACK_PLACES])
{
    size_t count = 0;
    for (uint32_t i = 0; i < frames && numbers[i] < book->of_part->len; i++) {
        const GPtrArray *inlined = book->of_part->pdata[numbers[i]];
        for (guint j = 0; j < inlined->len && count < (size_t)MAX_STACK_PLACES; j++)
            places[count++] = inlined->pdata[j];
    }
    return count;
}

static struct call_site *find_site(GHashTable *sites, const struct part_call_site *more,
                                   const struct part_place *place)
{
    struct call_site wanted = {.place = place,
                               .sum = {.group = more->group, .flags = SITE_OF_ONE_STACK}};
    memcpy(wanted.sum.function, more->function, sizeof more->function);
    struct call_site *site = g_hash_table_lookup(sites, &wanted);
    if (site)
        return site;
    site = g_new(struct call_site, 1);
    *site = wanted;
    site->stacks =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    g_hash_table_add(sites, site);
    return site;
}

static void add_stack(struct call_site *site, const void *places, size_t count, uint64_t time_ns)
{
    g_autoptr(GBytes) stack = g_bytes_new(places, count * sizeof(void *));
    uint64_t *sum_ns = g_hash_table_lookup(site->stacks, stack);
    if (!sum_ns) {
        sum_ns = g_new0(uint64_t, 1);
        g_hash_table_insert(site->stacks, g_steal_pointer(&stack), sum_ns);
    }
    *sum_ns += time_ns;
}

void sites_add(GHashTable *sites, const struct place_book *book, const struct part_call_site *more,
               unsigned rank)
{
    const struct part_place *places[MAX_STACK_PLACES] = {0};
    size_t count = place_book_list(book, more->places, more->place_count, places);
    struct call_site *site = find_site(sites, more, places[0]);
    part_call_site_add(&site->sum, more);
    site->sum.flags &= more->flags | ~(uint32_t)SITE_OF_ONE_STACK;
    site->ranks += site->last_rank != rank;
    site->last_rank = rank;
    add_stack(site, places + 1, count ? count - 1 : 0, more->time_ns);
}

static int compare_times(const void *first, const void *second)
{
    const struct call_site *one = *(const struct call_site *const *)first;
    const struct call_site *other = *(const struct call_site *const *)second;
    if (one->sum.time_ns != other->sum.time_ns)
        return COMPARE(other->sum.time_ns, one->sum.time_ns);
    int order = strcmp(one->sum.function, other->sum.function);
    return order ? order : compare_places(one->place, other->place);
}

GPtrArray *sites_by_time(GHashTable *sites)
{
    GPtrArray *sorted = g_ptr_array_new();
    void *site = NULL;
    GHashTableIter all;
    g_hash_table_iter_init(&all, sites);
    while (g_hash_table_iter_next(&all, &site, NULL))
        g_ptr_array_add(sorted, site);
    g_ptr_array_sort(sorted, compare_times);
    return sorted;
}

struct call_stack site_costliest_stack(const struct call_site *site)
{
    struct call_stack costliest = {0};
    void *stack = NULL;
    void *time_ns = NULL;
    GHashTableIter all;
    g_hash_table_iter_init(&all, site->stacks);
    while (g_hash_table_iter_next(&all, &stack, &time_ns)) {
        if (*(uint64_t *)time_ns >= costliest.time_ns)
            costliest =
                (struct call_stack){g_bytes_get_data(stack, NULL),
                                    g_bytes_get_size(stack) / sizeof(void *), *(uint64_t *)time_ns};
    }
    return costliest;
}
