#include "uploader/http.h"

#include <curl/curl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#define MAX_REPLY_BYTES ((size_t)4 << 20)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    GString *body = context;
    if (body->len + size * count > MAX_REPLY_BYTES)
        return 0;
    g_string_append_len(body, bytes, (gssize)(size * count));
    return size * count;
}

static void keep_header(char *line, const char *name, char *value, size_t size)
{
    if (g_ascii_strncasecmp(line, name, strlen(name)) == 0)
        g_strlcpy(value, g_strstrip(line + strlen(name)), size);
}

static size_t take_header(char *bytes, size_t size, size_t count, void *context)
{
    struct reply *reply = context;
    g_autofree char *line = g_strndup(bytes, size * count);
    keep_header(line, "Retry-After:", reply->retry_after, sizeof reply->retry_after);
    keep_header(line, "Date:", reply->date, sizeof reply->date);
    keep_header(line, "Location:", reply->location, sizeof reply->location);
    return size * count;
}

static int set_body(CURL *curl, const struct iovec *entries, unsigned count, struct error *err)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    for (unsigned i = 0; i < count; i++)
        g_string_append_len(plain, entries[i].iov_base, (gssize)entries[i].iov_len);
    size_t room = ZSTD_compressBound(plain->len);
    g_autofree char *packed = g_malloc(room);
    size_t size = ZSTD_compress(packed, room, plain->str, plain->len, ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(size))
        return fail(err, "%s", ZSTD_getErrorName(size));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)size);
    return curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, packed) ? fail(err, "out of memory") : 0;
}

/* We may not be able to read ca_file, and libcurl before 7.77 takes only a path. */
static int set_authorities(CURL *curl, const char *authorities, struct error *err)
{
    int copy = memfd_create("ca_file", MFD_CLOEXEC);
    if (copy < 0 || dprintf(copy, "%s", authorities) < 0)
        return fail(err, "cannot copy ca_file: %m");
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", copy);
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    return curl_easy_setopt(curl, CURLOPT_CAINFO, path) ? fail(err, "libcurl has no TLS") : 0;
}

/* By its defaults, libcurl verifies certificate and host name, and follows no redirect. */
static int perform(CURL *curl, const struct server *server, struct reply *reply, struct error *err)
{
    static char detail[CURL_ERROR_SIZE];
    g_autofree char *authorization = g_strconcat("Authorization: Bearer ", server->token, NULL);
    struct curl_slist *headers = curl_slist_append(NULL, authorization);
    headers = curl_slist_append(headers, "Content-Type: application/x-jobprof-entries");
    headers = curl_slist_append(headers, "Content-Encoding: zstd");
    curl_easy_setopt(curl, CURLOPT_URL, server->url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "jobprof-upload/" PACKAGE_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)server->timeout_s);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply->body);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, reply);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->status);
    curl_slist_free_all(headers);
    if (code == CURLE_WRITE_ERROR)
        return fail(err, "its answer is longer than %zu MiB", MAX_REPLY_BYTES >> 20);
    if (code == CURLE_SSL_CACERT_BADFILE && server->authorities)
        return fail(err, "ca_file has no certificate in PEM format");
    return code == CURLE_OK ? 0 : fail(err, "%s", *detail ? detail : curl_easy_strerror(code));
}

void http_post(const struct server *server, const struct iovec *entries, unsigned count,
               struct answer *answer)
{
    struct error err = {"cannot start libcurl"};
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(CURL) curl = curl_easy_init();
    struct reply reply = {.body = body};
    if (!curl || set_body(curl, entries, count, &err) < 0 ||
        (server->authorities && set_authorities(curl, server->authorities, &err) < 0) ||
        perform(curl, server, &reply, &err) < 0)
        g_snprintf(answer->cause, sizeof answer->cause, "cannot send to %s: %s", server->url,
                   err.text);
    else
        answer_from_reply(answer, &reply, server->url, count);
}
