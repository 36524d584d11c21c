#include "uploader/server.h"

#include <curl/curl.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "common/files.h"
#include "formats/summary.h"

#define ROUTE "/api/v1/jobs"
#define MAX_REPLY_BYTES ((size_t)4 << 20)
#define GRACE_SECONDS 10

enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_TOO_LARGE = 413,
    HTTP_SERVER_ERROR = 500,
};

/* A header that is absent is empty. */
struct reply {
    long status;
    GString *body;
    char retry_after[64];
    char date[64];
    char location[256];
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)

/* Only root may be able to open ca_file, and libcurl before 7.77 takes only a path. So it gets a
 * copy. Returns the text. */
static char *copy_authorities(struct server *server, const char *path, struct error *err)
{
    int descriptor = open_or_inherit("ca_file", path);
    g_autoptr(FILE) file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    g_autofree char *text = NULL;
    size_t capacity = 0;
    errno = file ? ENODATA : errno;
    if (file && fseek(file, 0, SEEK_SET) == 0 && getdelim(&text, &capacity, '\0', file) > 0 &&
        (server->authorities = memfd_create("ca_file", MFD_CLOEXEC)) >= 0 &&
        dprintf(server->authorities, "%s", text) >= 0)
        return g_steal_pointer(&text);
    fail(err, "ca_file: cannot read %s: %m", path);
    return NULL;
}

int server_open(struct server *server, const struct config *config, struct error *err)
{
    int length = (int)strlen(config->server_url);
    while (length && config->server_url[length - 1] == '/')
        length--;
    *server = (struct server){
        .url = g_strdup_printf("%.*s" ROUTE, length, config->server_url),
        .token = token_read(config->node.token_file, geteuid(), err),
        .authorities = -1,
        .timeout_s = config->upload_timeout_seconds,
    };
    g_autofree char *authorities = NULL;
    if (!server->token || (config->node.ca_file[0] &&
                           !(authorities = copy_authorities(server, config->node.ca_file, err))))
        return -1;
    g_autofree char *settings = g_strconcat(server->url, server->token, authorities, NULL);
    server->settings_hash = g_str_hash(settings);
    return 0;
}

void server_close(struct server *server)
{
    g_free(server->url);
    g_free(server->token);
    if (server->authorities >= 0)
        close(server->authorities);
}

/* A date counts from the server's own clock, if it gives that. */
static int64_t retry_after_s(const struct reply *reply)
{
    const char *text = reply->retry_after;
    if (!text[strspn(text, "0123456789")])
        return strtoll(text, NULL, 10);
    time_t until = curl_getdate(text, NULL);
    time_t now = curl_getdate(reply->date, NULL);
    return until - (now > 0 ? now : time(NULL));
}

static bool is_word(const json_t *text, const char *word)
{
    return json_string_length(text) == strlen(word) && g_str_equal(json_string_value(text), word);
}

static bool read_result(const json_t *members, struct result *result)
{
    const json_t *status = json_object_get(members, "status");
    const char *reason = text_at(members, "reason");
    result->status = is_word(status, "stored") || is_word(status, "duplicate") ? RESULT_STORED
                     : is_word(status, "refused")                              ? RESULT_REFUSED
                                                                               : RESULT_DEFERRED;
    if (*reason)
        g_strlcpy(result->reason, reason, sizeof result->reason);
    else
        snprintf(result->reason, sizeof result->reason, "the server said only \"%s\"",
                 text_at(members, "status"));
    return json_is_string(status);
}

static bool read_results(const json_t *list, struct result *results, unsigned count)
{
    bool is_whole = json_array_size(list) == count;
    for (unsigned i = 0; is_whole && i < count; i++)
        is_whole = read_result(json_array_get(list, i), &results[i]);
    return is_whole;
}

static const char *hint_for(long status)
{
    switch (status) {
    case HTTP_OK:
        return ", but not as jobprof-server does; check server_url, and that no login page is in "
               "the way";
    case HTTP_UNAUTHORIZED:
    case HTTP_FORBIDDEN:
        return "; check that token_file has this cluster's upload token";
    case HTTP_NOT_FOUND:
        return "; check server_url";
    default:
        return "";
    }
}

static void read_reply(struct answer *answer, const struct reply *reply, const char *url,
                       struct result *results, unsigned count)
{
    g_autoptr(json_t) body = json_loadb(reply->body->str, reply->body->len, JSON_ALLOW_NUL, NULL);
    if (reply->status == HTTP_OK && read_results(json_object_get(body, "results"), results, count))
        answer->kind = ANSWER_RESULTS;
    else if (reply->status == HTTP_BAD_REQUEST)
        answer->kind = ANSWER_BAD_REQUEST;
    else if (reply->status == HTTP_TOO_LARGE)
        answer->kind = ANSWER_TOO_LARGE;
    else if (reply->status == HTTP_SERVER_ERROR && !reply->retry_after[0])
        answer->kind = ANSWER_SERVER_ERROR;
    const char *error = text_at(body, "error");
    answer->names_error = *error != '\0';
    answer->retry_after_s = retry_after_s(reply);

    g_autoptr(GString) cause = g_string_new(NULL);
    g_string_printf(cause, "%s answered %ld", url, reply->status);
    if (*error)
        g_string_append_printf(cause, " (%.300s)", error);
    if (reply->location[0])
        g_string_append_printf(cause, " and points to %s, which is not followed; check server_url",
                               reply->location);
    else
        g_string_append(cause, hint_for(reply->status));
    g_strlcpy(answer->cause, cause->str, sizeof answer->cause);
}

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
    size_t capacity = ZSTD_compressBound(plain->len);
    g_autofree char *packed = g_malloc(capacity);
    size_t size = ZSTD_compress(packed, capacity, plain->str, plain->len, ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(size))
        return fail(err, "%s", ZSTD_getErrorName(size));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)size);
    return curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, packed) ? fail(err, "out of memory") : 0;
}

static int set_authorities(CURL *curl, int authorities, struct error *err)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", authorities);
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    return curl_easy_setopt(curl, CURLOPT_CAINFO, path) ? fail(err, "libcurl has no TLS") : 0;
}

/* libcurl's time-out does not reach everywhere, as into the lookup of a name. An uploader that hung
 * would keep all others from the outbox. */
static void give_up(int number)
{
    static const char message[] = "jobprof-upload: a request has hung past its time-out\n";
    (void)number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

/* By its defaults, libcurl verifies certificate and host name, and follows no redirect. The
 * path is NULL for an upload. */
static int perform(CURL *curl, const struct server *server, const char *path, struct reply *reply,
                   struct error *err)
{
    if (server->authorities >= 0 && set_authorities(curl, server->authorities, err) < 0)
        return -1;
    g_autofree char *url = g_strconcat(server->url, path, NULL);
    static char detail[CURL_ERROR_SIZE];
    *detail = '\0';
    g_autofree char *authorization = g_strconcat("Authorization: Bearer ", server->token, NULL);
    struct curl_slist *headers = curl_slist_append(NULL, authorization);
    if (!path) {
        headers = curl_slist_append(headers, "Content-Type: application/x-jobprof-entries");
        headers = curl_slist_append(headers, "Content-Encoding: zstd");
    }
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "jobprof-upload/" PACKAGE_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)server->timeout_s);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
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
    if (code == CURLE_SSL_CACERT_BADFILE && server->authorities >= 0)
        return fail(err, "ca_file has no certificate in PEM format");
    return code == CURLE_OK ? 0 : fail(err, "%s", *detail ? detail : curl_easy_strerror(code));
}

struct answer server_post(const struct server *server, const struct iovec *entries,
                          struct result *results, unsigned count)
{
    struct answer answer = {0};
    struct error err = {"cannot start libcurl"};
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(CURL) curl = curl_easy_init();
    struct reply reply = {.body = body};
    signal(SIGALRM, give_up);
    alarm(server->timeout_s + GRACE_SECONDS);
    bool has_failed = !curl || set_body(curl, entries, count, &err) < 0 ||
                      perform(curl, server, NULL, &reply, &err) < 0;
    alarm(0);
    if (has_failed)
        g_snprintf(answer.cause, sizeof answer.cause, "cannot send to %s: %s", server->url,
                   err.text);
    else
        read_reply(&answer, &reply, server->url, results, count);
    return answer;
}

json_t *server_get(const struct server *server, const char *path, bool *is_final, struct error *err)
{
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(CURL) curl = curl_easy_init();
    struct reply reply = {.body = body};
    if (!curl || perform(curl, server, path, &reply, err) < 0) {
        fail(err, "cannot ask %s: %s", server->url, curl ? err->text : "cannot start libcurl");
        return NULL;
    }
    g_autoptr(json_t) answer = json_loadb(body->str, body->len, 0, NULL);
    if (reply.status == HTTP_OK && json_is_object(answer))
        return g_steal_pointer(&answer);
    *is_final = reply.status != HTTP_NOT_FOUND && reply.status < HTTP_SERVER_ERROR;
    fail(err, "%s answered %ld (%.300s)", server->url, reply.status,
         *text_at(answer, "error") ? text_at(answer, "error") : "not as jobprof-server does");
    return NULL;
}
