#include "tests/fuzz/mutate.h"

#include <string.h>

#include "formats/record.h"
#include "tests/fuzz/bundle.h"

#define MOST_CHANGES_LOG2 4
#define MAX_FILE_BYTES (16 << 20)
#define LINE_BYTES 64
#define WINDOW_BYTES 24

struct span {
    guint start;
    guint size;
};

struct change {
    GRand *random;
    GByteArray *bytes;
    byte_mutator *further;
};

static guint below(const struct change *change, size_t limit)
{
    return limit ? (guint)g_rand_int_range(change->random, 0, (gint32)limit) : 0;
}

#define ONE_OF(change, table) (table)[below(change, G_N_ELEMENTS(table))]

/* What is put in may lie in the file itself. */
static void replace(const struct change *change, struct span span, const void *bytes, size_t size)
{
    GByteArray *file = change->bytes;
    if (file->len + size > MAX_FILE_BYTES)
        return;
    g_autoptr(GByteArray) rest = g_byte_array_sized_new(1);
    g_byte_array_append(rest, bytes, (guint)size);
    g_byte_array_append(rest, file->data + span.start + span.size,
                        file->len - span.start - span.size);
    g_byte_array_set_size(file, span.start);
    g_byte_array_append(file, rest->data, rest->len);
}

static void hand_on(const struct change *change, guint start, bool may_resize)
{
    uint8_t window[2 * WINDOW_BYTES];
    struct span span = {start, MIN(WINDOW_BYTES, change->bytes->len - start)};
    memcpy(window, change->bytes->data + start, span.size);
    size_t size = change->further(window, span.size, may_resize ? sizeof window : span.size);
    replace(change, span, window, may_resize ? size : span.size);
}

/* Where the next line starts that is, or is not, all zeros. */
static guint next_line(const struct change *change, guint place, guint end, bool is_blank)
{
    static const guint8 zeros[LINE_BYTES];
    while (place + LINE_BYTES <= end &&
           (memcmp(change->bytes->data + place, zeros, LINE_BYTES) == 0) != is_blank)
        place += LINE_BYTES;
    return place;
}

/* Binary files are mostly unused room, which is seldom worth a change. */
static guint busy_place(const struct change *change, struct span span)
{
    guint end = span.start + span.size;
    guint any = span.start + below(change, span.size);
    guint first = next_line(change, any, end, false);
    if (first == any || below(change, 8) == 0)
        return any;
    if (first + LINE_BYTES > end)
        first = span.start;
    return first + below(change, next_line(change, first, end, true) - first);
}

static uint64_t other_number(const struct change *change, uint64_t old)
{
    /* The last rows are infinity, NaN and huge values as a double and as two floats. */
    static const uint64_t edges[] = {0,
                                     1,
                                     2,
                                     INT32_MAX,
                                     (uint64_t)INT32_MAX + 1,
                                     UINT32_MAX,
                                     INT64_MAX,
                                     (uint64_t)INT64_MAX + 1,
                                     UINT64_MAX - 1,
                                     UINT64_MAX,
                                     0x7ff0000000000000,
                                     0x7ff8000000000000,
                                     0x7fefffffffffffff,
                                     0x7f8000007f800000,
                                     0xff7fffff7fc00000};
    uint64_t choices[] = {ONE_OF(change, edges), old + below(change, 9) - 4,
                          old ^ UINT64_C(1) << below(change, 64), old << 1, below(change, 64)};
    return ONE_OF(change, choices);
}

static void change_field(const struct change *change, struct span span)
{
    static const guint widths[] = {1, 2, 4, 4, 4, 8, 8, 8};
    guint width = ONE_OF(change, widths);
    guint place = busy_place(change, span) / width * width;
    guint kind = below(change, 16);
    if (place + width > change->bytes->len)
        return;
    if (kind == 0) {
        memset(change->bytes->data + place, "x\xff\n%\""[below(change, 5)],
               below(change, MIN(span.start + span.size - place, 5000) + 1));
    } else if (kind < 5 && change->further) {
        hand_on(change, place, false);
    } else {
        uint64_t number = 0;
        memcpy(&number,
               change->bytes->data + (kind == 5 ? below(change, place) / width * width : place),
               width);
        number = kind == 5 ? number : other_number(change, number);
        memcpy(change->bytes->data + place, &number, width);
    }
}

/* Empty for a file that has none. */
static GArray *list_sections(const GByteArray *bytes)
{
    GArray *sections = g_array_new(FALSE, FALSE, sizeof(struct span));
    bool is_record = bytes->len >= sizeof(struct record_segment) &&
                     memcmp(bytes->data, RECORD_MAGIC, strlen(RECORD_MAGIC)) == 0;
    struct section head;
    for (guint start = is_record ? sizeof(struct record_segment) : 0;
         start + sizeof head <= bytes->len; start += head.size) {
        memcpy(&head, bytes->data + start, sizeof head);
        if (head.size < sizeof head || head.size > bytes->len - start)
            break;
        struct span span = {start, head.size};
        g_array_append_val(sections, span);
    }
    return sections;
}

static void shorten_section(const struct change *change, struct span section)
{
    uint32_t size = 8 + below(change, section.size / 8) * 8;
    memcpy(change->bytes->data + section.start + offsetof(struct section, size), &size,
           sizeof size);
    replace(change, (struct span){section.start + size, section.size - size}, NULL, 0);
}

static void change_binary(const struct change *change)
{
    g_autoptr(GArray) sections = list_sections(change->bytes);
    struct span one = {0, change->bytes->len};
    struct span other = {below(change, one.size), 0};
    other.size = below(change, MIN(one.size - other.start, 256));
    if (sections->len > 1) {
        one = g_array_index(sections, struct span, below(change, sections->len));
        other = g_array_index(sections, struct span, below(change, sections->len));
    }
    guint kind = below(change, 24);
    if (kind == 0)
        replace(change, other, NULL, 0);
    else if (kind <= 2)
        replace(change, (struct span){kind == 1 ? one.start : other.start, 0},
                change->bytes->data + other.start, other.size);
    else if (kind == 3 && sections->len > 1)
        shorten_section(change, one);
    else
        change_field(change, one);
}

/* What follows a separator: a word, or all of a JSON string, array or object. */
static struct span some_value(const struct change *change)
{
    const char *text = (const char *)change->bytes->data;
    guint length = change->bytes->len;
    guint start = below(change, length);
    while (start && !strchr(":=[,\n", text[start - 1]))
        start--;
    const char *colon = memchr(text + start, ':', MIN(length - start, 60));
    if (colon && start && text[start - 1] != ':')
        start = (guint)(colon + 1 - text);
    guint end = start;
    bool is_quoted = false;
    for (int depth = 0; end < length && (depth > 0 || is_quoted || !strchr(",]}\n", text[end]));
         end++) {
        is_quoted ^= text[end] == '"' && (end == 0 || text[end - 1] != '\\');
        depth += is_quoted ? 0 : !!strchr("[{", text[end]) - !!strchr("]}", text[end]);
    }
    return (struct span){start, end - start};
}

static void change_text(const struct change *change)
{
    static const char *const values[] = {
        "null",
        "true",
        "0",
        "1",
        "-1",
        "0.5",
        "2147483647",
        "-2147483648",
        "1e19",
        "1e308",
        "-1e308",
        "5e-324",
        "4294967296",
        "[]",
        "[null]",
        "[[],{}]",
        "{}",
        "{\"\":{}}",
        "\"\"",
        "\"%s%n\"",
        "\"0-99999999999\"",
        "\"\\u001b\\n\u754c\u0301</script>\"",
        "9223372036854775807",
        "-9223372036854775808",
        "\"9999-12-31T23:59:59Z\"",
        "\"1970-01-01T00:00:00Z\"",
    };
    struct span span = some_value(change);
    struct span other = some_value(change);
    const char *value = ONE_OF(change, values);
    g_autofree char *long_word = g_strnfill(1U << below(change, 17), 'w');
    guint kind = below(change, 16);
    if (kind < 3 && change->further)
        hand_on(change, span.start - (span.start == change->bytes->len), true);
    else if (kind == 3)
        replace(change, (struct span){span.start + span.size / 2, 0}, long_word, strlen(long_word));
    else if (kind < 7)
        replace(change, span, change->bytes->data + other.start, other.size);
    else
        replace(change, span, value, strlen(value));
}

static void change_file(const struct change *change)
{
    if (change->bytes->len == 0)
        return;
    if (below(change, 200) == 0)
        g_byte_array_set_size(change->bytes, below(change, change->bytes->len));
    else if (memchr(change->bytes->data, '\0', change->bytes->len))
        change_binary(change);
    else
        change_text(change);
}

void bundle_mutate(GPtrArray *bundle, guint32 seed, byte_mutator *further)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct change change = {random, NULL, further};
    for (guint left = 1U << below(&change, MOST_CHANGES_LOG2 + 1); left && bundle->len; left--) {
        guint index = below(&change, bundle->len);
        change.bytes = ((struct bundled_file *)bundle->pdata[index])->bytes;
        if (bundle->len > 1 && below(&change, 100) == 0)
            g_ptr_array_remove_index(bundle, index);
        else
            change_file(&change);
    }
}
