/* The routes that belong to mail: what jobprof-mail asks about a job, and the page on which a user
 * opts out of the digest. */
#include "aggregator/findings/verdict.h"
#include "server/http/routes.h"
#include "server/letters.h"
#include "server/store/jobs.h"
#include "server/store/search.h"

#define FINDINGS_IN_MAIL 3

enum topic {
    ABOUT_JOB,
    ABOUT_ARRAY
};

/* Returns 1 unless the job's profile may yet come, or grow by a merge of its nodes' parts. */
static int is_whole(struct db *db, const json_t *job, int attempt, struct error *err)
{
    struct part_set set;
    if (!job || integer_at(job, "attempt") < attempt ||
        g_str_equal(text_at(job, "reason"), UNDELIVERED))
        return 0;
    return part_set_read(db, integer_at(job, "row"), &set, err) < 0 ? -1 : !set.due || set.failures;
}

/* An array is told by its most wasteful element, once one that has ended lately is there. */
static json_t *choose_job(struct db *db, struct search *search, int attempt, struct error *err)
{
    g_autoptr(json_t) latest = search_attempts(db, search, err);
    int whole = latest ? is_whole(db, json_array_get(latest, 0), attempt, err) : -1;
    if (whole <= 0)
        return whole < 0 ? NULL : json_null();
    search->filter.from = 0;
    g_autoptr(json_t) worst =
        search->without_elements ? json_array() : search_most_wasteful(db, search, err);
    return worst ? json_incref(json_array_get(json_array_size(worst) ? worst : latest, 0)) : NULL;
}

static json_t *read_job(struct request *request, enum topic topic, struct contents *contents)
{
    struct error err;
    struct search search = {
        .id = request->path_parts[1], .without_elements = topic == ABOUT_JOB, .limit = 1};
    const char *cluster = request->path_parts[0];
    const char *attempt = parameter(request, "attempt");
    gint64 least_attempt = 0;
    if (parameters_filter(request, 0, &search.filter) < 0)
        return NULL;
    if (attempt && !g_ascii_string_to_signed(attempt, 10, 0, G_MAXINT, &least_attempt, NULL)) {
        reply_error(request, MHD_HTTP_BAD_REQUEST, "attempt must be a whole number from 0 on");
        return NULL;
    }
    search.filter.labels[LABEL_CLUSTER] = cluster;
    g_auto(loan_t) loan = store_borrow(request->config->store, TO_READ, &err);
    g_autoptr(json_t) job = json_null();
    if (is_key_text(cluster) && is_key_text(search.id))
        job = loan.db ? choose_job(loan.db, &search, (int)least_attempt, &err) : NULL;
    if (json_is_null(job))
        reply_error(request, MHD_HTTP_NOT_FOUND, "that job has not been delivered");
    else if (!job || rows_read_contents(loan.db, integer_at(job, "row"), contents, &err) < 0)
        reply_unavailable(request, &err);
    else
        return g_steal_pointer(&job);
    return NULL;
}

static json_t *words_about(const json_t *job, json_t *summary, enum topic topic)
{
    g_autoptr(GString) text = g_string_new(NULL);
    /* How the job ended is root's word, and not the summary's. */
    json_object_set_new(summary, "job", json_pack("{s:s}", "state", text_at(job, "state")));
    set_job_verdict(summary);
    if (topic == ABOUT_ARRAY) {
        g_autofree char *choice = g_strdup_printf(
            "This is about element %s%s.", text_at(job, "array_id"),
            figure_at(job, "wasted_cpu_hours") > 0 ? ", which wasted the most" : "");
        letter_add_paragraph(text, "", choice);
        g_string_append_c(text, '\n');
    }
    letter_add_paragraph(text, "", text_at(summary, "verdict"));
    if (has_number(job, "wasted_cpu_hours"))
        letter_add_waste(text, "\n ", job);
    size_t end = text->len;
    g_string_append_c(text, '\n');
    if (!letter_add_findings(text, " -", summary, FINDINGS_IN_MAIL))
        g_string_truncate(text, end);
    return json_string(text->str);
}

void handle_job_mail(struct request *request)
{
    static const char *const topics[] = {"job", "array", NULL};
    struct error err;
    int topic = ABOUT_JOB;
    g_auto(permit_t) permit = {0};
    g_auto(contents_t) contents = {0};
    if (parameter_choice(request, "about", topics, &topic) < 0)
        return;
    g_autoptr(json_t) job = read_job(request, topic, &contents);
    if (!job || (contents.summary &&
                 permit_take(&permit, request, summary_text_size(contents.summary)) < 0))
        return;
    g_autoptr(json_t) summary = contents.summary ? summary_unpack(contents.summary, &err) : NULL;
    g_autofree char *link = letter_link(job);
    if (contents.summary && !summary)
        reply_unavailable(request, &err);
    else
        reply_json(request,
                   json_pack("{s:o, s:s}", "text",
                             summary ? words_about(job, summary, topic) : json_null(), "link",
                             link),
                   &err);
}

static void show_choice(struct request *request, struct db *db, const char *secret)
{
    struct error err;
    int64_t has_opted_out = 0;
    int found =
        db_read_integer(db, "find_reader", DB_VALUES(db_text(secret)), &has_opted_out, &err);
    if (found < 0)
        reply_unavailable(request, &err);
    else if (!found)
        reply_error(request, MHD_HTTP_NOT_FOUND, "this link is not whole; copy it from the mail");
    else
        reply_file(request, has_opted_out ? "digest-off.html" : "digest-on.html");
}

/* No reader has an empty one. */
static const char *secret_of(const struct request *request)
{
    return is_key_text(request->path_parts[0]) ? request->path_parts[0] : "";
}

/* Mail scanners follow links, so a GET changes nothing. */
void handle_digest_page(struct request *request)
{
    struct error err;
    g_auto(loan_t) loan = store_borrow(request->config->store, TO_READ, &err);
    if (loan.db)
        show_choice(request, loan.db, secret_of(request));
    else
        reply_unavailable(request, &err);
}

static int store_choice(struct request *request, bool opts_out, struct error *err)
{
    const struct db_value *values = DB_VALUES(db_text(secret_of(request)), db_integer(opts_out));
    g_auto(loan_t) loan = store_borrow(request->config->store, TO_WRITE, err);
    return loan.db ? db_run(loan.db, "choose_by_secret", values, err) : -1;
}

void handle_digest_choice(struct request *request)
{
    static const char *const answers[] = {"no", "yes", NULL};
    struct error err;
    int is_wanted = false;
    if (parameter_choice(request, "wanted", answers, &is_wanted) < 0)
        return;
    if (store_choice(request, !is_wanted, &err) < 0)
        reply_unavailable(request, &err);
    else
        handle_digest_page(request);
}
