#include "uploader/answer.h"

#include <curl/curl.h>
#include <stdlib.h>

#include "formats/summary.h"

enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_TOO_LARGE = 413,
    HTTP_SERVER_ERROR = 500,
};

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
    result->verdict = is_word(status, "stored") || is_word(status, "duplicate") ? VERDICT_STORED
                      : is_word(status, "refused")                              ? VERDICT_REFUSED
                                                                                : VERDICT_DEFERRED;
    if (*reason)
        g_strlcpy(result->reason, reason, sizeof result->reason);
    else
        snprintf(result->reason, sizeof result->reason, "the server said only \"%s\"",
                 text_at(members, "status"));
    return json_is_string(status);
}

static bool read_results(const json_t *results, struct answer *answer, unsigned entries)
{
    bool is_whole = json_array_size(results) == entries;
    for (unsigned i = 0; is_whole && i < entries; i++)
        is_whole = read_result(json_array_get(results, i), &answer->results[i]);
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

void answer_from_reply(struct answer *answer, const struct reply *reply, const char *url,
                       unsigned entries)
{
    g_autoptr(json_t) body = json_loadb(reply->body->str, reply->body->len, JSON_ALLOW_NUL, NULL);
    if (reply->status == HTTP_OK && read_results(json_object_get(body, "results"), answer, entries))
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
