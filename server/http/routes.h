/* The routes. docs/openapi.json describes them, and the tests hold both to each other. */
#ifndef JOBPROF_SERVER_HTTP_ROUTES_H
#define JOBPROF_SERVER_HTTP_ROUTES_H

#include "server/http/request.h"
#include "server/ingest/entry.h"
#include "server/views/views.h"

enum audience {
    FOR_ANYONE,
    FOR_UPLOADERS,
    FOR_READERS, /* admins, and users behind a proxy */
    FOR_MAILERS, /* admins, and the mail token of the cluster in the path */
    FOR_ADMINS
};

struct route {
    const char *method;
    const char *path; /* a part in {braces} stands for any */
    enum audience audience;
    void (*handle)(struct request *request);
    const char *parameters; /* those that the query may have, with spaces between */
    size_t max_body_bytes;
    const char *file; /* for handle_file */
    view *view;       /* for handle_view */
};

/* Sets the request's route and caller, or replies with why it cannot go on. */
int route_admit(struct request *request, const char *method, const char *path);

void handle_upload(struct request *request);
void handle_job_list(struct request *request);
void handle_job(struct request *request);
void handle_job_document(struct request *request);
void handle_job_mail(struct request *request);
void handle_digest_page(struct request *request);
void handle_digest_choice(struct request *request);
void handle_sign_in(struct request *request);
void handle_sign_out(struct request *request);
void handle_who_am_i(struct request *request);
void handle_overview(struct request *request);
void handle_rankings(struct request *request);
void handle_view(struct request *request);
void handle_filters(struct request *request);
void handle_metrics(struct request *request);
void handle_health(struct request *request);

/* The dashboard's files. The table ends with a row that has no method. */
extern const struct route file_routes[];

/* Replies with those of the files whose names match, as one. */
void reply_file(struct request *request, const char *pattern);

/* What /metrics counts of this process's work. */
void metrics_count_request(const struct request *request);
void metrics_count_entry(enum outcome outcome);

#endif
