#include "tests/fuzz/bundle.h"

#include <zstd.h>

#include "common/files.h"
#include "formats/trace_chunk.h"

#define STORED_TYPE "a(sbay)"

static void free_file(void *data)
{
    struct bundled_file *file = data;
    g_free(file->name);
    g_byte_array_unref(file->bytes);
    g_free(file);
}

static void add_file(GPtrArray *bundle, const char *name, bool is_compressed, const void *bytes,
                     size_t size)
{
    struct bundled_file *file = g_new(struct bundled_file, 1);
    *file = (struct bundled_file){g_strdup(name), is_compressed, g_byte_array_sized_new(1)};
    g_byte_array_append(file->bytes, bytes, (guint)size);
    g_ptr_array_add(bundle, file);
}

static GBytes *compress(const void *bytes, size_t size)
{
    size_t room = ZSTD_compressBound(size);
    void *frame = g_malloc(room);
    return g_bytes_new_take(frame, ZSTD_compress(frame, room, bytes, size, 1));
}

/* NULL unless all of it is zstd. */
static GByteArray *decompress(const void *bytes, size_t size)
{
    g_autoptr(GByteArray) plain = g_byte_array_new();
    ZSTD_DCtx *context = ZSTD_createDCtx();
    size_t unfinished = 1;
    for (ZSTD_inBuffer input = {bytes, size, 0}; input.pos < size && !ZSTD_isError(unfinished);) {
        static guint8 room[1 << 17];
        ZSTD_outBuffer output = {room, sizeof room, 0};
        unfinished = ZSTD_decompressStream(context, &output, &input);
        g_byte_array_append(plain, room, (guint)output.pos);
    }
    ZSTD_freeDCtx(context);
    return unfinished ? NULL : g_steal_pointer(&plain);
}

static bool is_trace(const char *name)
{
    return strstr(name, TRACE_SUFFIX);
}

static GBytes *decompress_to_bytes(const void *bytes, size_t size)
{
    GByteArray *plain = decompress(bytes, size);
    return plain ? g_byte_array_free_to_bytes(plain) : g_bytes_new(bytes, size);
}

/* Converts what follows each chunk's head, as far as the heads lead. */
static GBytes *convert_chunks(const guint8 *bytes, size_t size,
                              GBytes *(*convert)(const void *, size_t))
{
    GByteArray *converted = g_byte_array_sized_new(1);
    for (struct chunk_head head; size >= sizeof head;) {
        memcpy(&head, bytes, sizeof head);
        size_t length = sizeof head + head.packed_bytes;
        if (length > size)
            break;
        g_autoptr(GBytes) body = convert(bytes + sizeof head, head.packed_bytes);
        head.packed_bytes = (uint32_t)g_bytes_get_size(body);
        g_byte_array_append(converted, (const guint8 *)&head, sizeof head);
        g_byte_array_append(converted, g_bytes_get_data(body, NULL), head.packed_bytes);
        bytes += length;
        size -= length;
    }
    return g_byte_array_free_to_bytes(g_byte_array_append(converted, bytes, (guint)size));
}

GPtrArray *bundle_decode(const void *stored, size_t size)
{
    GPtrArray *bundle = g_ptr_array_new_with_free_func(free_file);
    g_autoptr(GByteArray) plain = decompress(stored, size);
    if (!plain)
        return bundle;
    g_autoptr(GVariant) files = g_variant_new_from_data(G_VARIANT_TYPE(STORED_TYPE), plain->data,
                                                        plain->len, FALSE, NULL, NULL);
    for (gsize i = 0; i < g_variant_n_children(files); i++) {
        const char *name = NULL;
        gboolean is_compressed = FALSE;
        g_autoptr(GVariant) bytes = NULL;
        g_variant_get_child(files, i, "(&sb@ay)", &name, &is_compressed, &bytes);
        if (*name && !g_path_is_absolute(name) && !strstr(name, ".."))
            add_file(bundle, name, is_compressed, g_variant_get_data(bytes),
                     g_variant_get_size(bytes));
    }
    return bundle;
}

GBytes *bundle_encode(const GPtrArray *bundle)
{
    GVariantBuilder builder;
    g_variant_builder_init(&builder, G_VARIANT_TYPE(STORED_TYPE));
    for (guint i = 0; i < bundle->len; i++) {
        const struct bundled_file *file = bundle->pdata[i];
        g_variant_builder_add(
            &builder, "(sb@ay)", file->name, file->is_compressed,
            g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, file->bytes->data, file->bytes->len, 1));
    }
    g_autoptr(GVariant) files = g_variant_builder_end(&builder);
    return compress(g_variant_get_data(files), g_variant_get_size(files));
}

static void add_from_disk(GPtrArray *bundle, const char *path, const char *name)
{
    g_autofree char *bytes = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &bytes, &size, NULL))
        return;
    g_autoptr(GBytes) plain = is_trace(name)
                                  ? convert_chunks((guint8 *)bytes, size, decompress_to_bytes)
                                  : decompress_to_bytes(bytes, size);
    g_autoptr(GBytes) stored = g_bytes_new_static(bytes, size);
    add_file(bundle, name, !g_bytes_equal(plain, stored), g_bytes_get_data(plain, NULL),
             g_bytes_get_size(plain));
}

GPtrArray *bundle_from_folder(const char *folder)
{
    GPtrArray *bundle = g_ptr_array_new_with_free_func(free_file);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(names, g_strdup(""));
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        g_autoptr(GPtrArray) inside = folder_list(path, "*", &(struct error){""});
        for (guint j = 0; inside && j < inside->len; j++)
            g_ptr_array_add(names, g_build_filename(names->pdata[i], inside->pdata[j], NULL));
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            add_from_disk(bundle, path, names->pdata[i]);
    }
    return bundle;
}

static GBytes *as_on_disk(const struct bundled_file *file)
{
    const GByteArray *plain = file->bytes;
    if (!file->is_compressed)
        return g_bytes_new_static(plain->data, plain->len);
    return is_trace(file->name) ? convert_chunks(plain->data, plain->len, compress)
                                : compress(plain->data, plain->len);
}

void bundle_unpack(const GPtrArray *bundle)
{
    for (guint i = 0; i < bundle->len; i++) {
        const struct bundled_file *file = bundle->pdata[i];
        g_autoptr(GBytes) bytes = as_on_disk(file);
        g_autofree char *folder = g_path_get_dirname(file->name);
        g_mkdir_with_parents(folder, 0700);
        g_autoptr(FILE) stream = fopen(file->name, "w");
        if (stream)
            file_write_bytes(stream, bytes, NULL);
    }
}
