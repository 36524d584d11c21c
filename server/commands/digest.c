#include <stdio.h>
#include <time.h>

#include "common/text.h"
#include "mail/message.h"
#include "reports/figures.h"
#include "server/commands/command.h"
#include "server/letters.h"
#include "server/store/jobs.h"
#include "server/store/readers.h"
#include "server/store/search.h"

#define FINDINGS_PER_JOB 2
#define MAX_NAME_COLUMNS 40
#define MAX_JOBS 1000
#define JOBS_FOR_SITE 10
#define JOBS_FOR_USER 3
#define UNSET G_MININT

static int days = 7;
static int limit = UNSET;
static char *cluster;
static char *url;
static gboolean to_users;
static gboolean is_trial;
static double least_hours = 100;
static char *domain;
static char *sender;
static char *sendmail;
static char *leaver;
static char *joiner;

static const GOptionEntry options[] = {
    {"days", 0, 0, G_OPTION_ARG_INT, &days, "How far to look back (default: 7)", "N"},
    {"limit", 0, 0, G_OPTION_ARG_INT, &limit, "Jobs to show (default: 10, or 3 a user)", "N"},
    TEXT_OPTION("cluster", &cluster, "NAME", "Only this cluster's jobs"),
    TEXT_OPTION("url", &url, "URL", "The dashboard's address, for a link to each job"),
    {"mail", 0, 0, G_OPTION_ARG_NONE, &to_users, "Write to each user about their own jobs", NULL},
    {"dry-run", 0, 0, G_OPTION_ARG_NONE, &is_trial, "Print those mails, and send none", NULL},
    {"min-hours", 0, 0, G_OPTION_ARG_DOUBLE, &least_hours, "The least waste (default: 100)", "N"},
    TEXT_OPTION("domain", &domain, "NAME", "What follows the @ in users' addresses"),
    TEXT_OPTION("from", &sender, "ADDRESS", "Whom the mails are from"),
    TEXT_OPTION("sendmail", &sendmail, "PATH", "In place of " DEFAULT_SENDMAIL),
    TEXT_OPTION("opt-out", &leaver, "USER", "Only note that this user gets no mail"),
    TEXT_OPTION("opt-in", &joiner, "USER", "Only take that back"),
    {0},
};

struct tally {
    unsigned sent;
    unsigned too_soon;
    unsigned opted_out;
    unsigned failed;
};

static char *address_of(const char *path)
{
    return g_strconcat(url, g_str_has_suffix(url, "/") ? "" : "/", path, NULL);
}

static void add_heading(GString *letter, const json_t *job, size_t number)
{
    g_autofree char *name = text_fitted(text_at(job, "name"), MAX_NAME_COLUMNS);
    g_autofree char *lead = g_strdup_printf("%2zu.", number);
    g_autofree char *heading = g_strdup_printf(
        "Job %s of %s, \"%s\", by %s%s%s%s%s", text_at(job, "id"), text_at(job, "cluster"), name,
        text_at(job, "user"), *text_at(job, "account") ? " for " : "", text_at(job, "account"),
        *text_at(job, "app") ? ", running " : "", text_at(job, "app"));
    g_string_append_c(letter, '\n');
    letter_add_paragraph(letter, lead, heading);
}

static int add_job(GString *letter, struct db *db, const json_t *job, size_t number,
                   struct error *err)
{
    g_auto(contents_t) contents = {0};
    g_autoptr(json_t) summary = NULL;
    if (rows_read_contents(db, integer_at(job, "row"), &contents, err) < 0 ||
        (contents.summary && !(summary = summary_unpack(contents.summary, err))))
        return -1;
    add_heading(letter, job, number);
    letter_add_waste(letter, LETTER_INDENT, job);
    if (!letter_add_findings(letter, LETTER_INDENT "-", summary, FINDINGS_PER_JOB))
        g_string_append(letter, LETTER_INDENT "- No finding explains it.\n");
    if (url) {
        g_autofree char *link = letter_link(job);
        g_autofree char *address = address_of(link);
        g_string_append_printf(letter, LETTER_INDENT "%s\n", address);
    }
    return 0;
}

/* Returns how many there are. */
static int add_jobs(GString *letter, struct db *db, const struct search *search, struct error *err)
{
    g_autoptr(json_t) jobs = search_most_wasteful(db, search, err);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        if (add_job(letter, db, json_array_get(jobs, i), i + 1, err) < 0)
            return -1;
    }
    return jobs ? (int)json_array_size(jobs) : -1;
}

static struct label period(void)
{
    return label_of("the last %d day%s", days, days == 1 ? "" : "s");
}

static int print_digest(struct db *db, const struct search *search, struct error *err)
{
    g_autoptr(GString) letter = g_string_new(NULL);
    int count = add_jobs(letter, db, search, err);
    if (count >= 0)
        printf(count ? "The most wasteful jobs of %s\n%s"
                     : "No job of %s is known to have wasted hours.\n%s",
               period().text, letter->str);
    return count < 0 ? -1 : 0;
}

static int send_letter(struct db *db, const struct search *search, const json_t *user,
                       const char *secret, struct error *err)
{
    const char *name = text_at(user, "name");
    g_autofree char *to =
        g_strconcat(name, domain && !strchr(name, '@') ? "@" : NULL, domain, NULL);
    if (!is_mail_address(to))
        return fail(err, "\"%s\" is not a mail address", to);
    g_autofree char *subject = g_strdup_printf(
        "Your jobs wasted %s of %s CPU-hours in %s", worded_in(AS_ROUNDED, user, "wasted").text,
        worded_in(AS_ROUNDED, user, "hours").text, period().text);
    g_autofree char *path = g_strconcat("digest/", secret, NULL);
    g_autofree char *opt_out_url = address_of(path);
    g_autoptr(GString) letter = g_string_new(NULL);
    g_string_printf(
        letter,
        "%s.\nAn hour is wasted when a core that a job holds is idle, or waits in MPI.\n"
        "These jobs wasted the most, and each link leads to the job's report.\n",
        subject);
    if (add_jobs(letter, db, search, err) < 0)
        return -1;
    g_string_append_printf(letter, "\nThis mail comes at most once a week. To stop it, go to\n%s\n",
                           opt_out_url);
    if (is_trial)
        return printf("To: %s\nSubject: %s\n\n%s\n", to, subject, letter->str) < 0 ? fail(err, "%m")
                                                                                   : 0;
    struct mail message = {to, sender, subject, letter->str, opt_out_url};
    return mail_send(&message, sendmail ? sendmail : DEFAULT_SENDMAIL, err);
}

/* One user's failure stops no other's mail. */
static int write_to_user(struct db *db, struct search search, const json_t *user,
                         struct tally *tally, struct error *err)
{
    const char *name = search.filter.labels[LABEL_USER] = text_at(user, "name");
    g_auto(turn_t) turn = {0};
    if (reader_claim(db, name, is_trial, &turn, err) < 0)
        return -1;
    if (turn.has_opted_out) {
        tally->opted_out++;
    } else if (!turn.secret) {
        tally->too_soon++;
    } else if (send_letter(db, &search, user, turn.secret, err) == 0) {
        tally->sent++;
    } else {
        log_line("cannot write to %s: %s", name, err->text);
        tally->failed++;
        return is_trial ? 0 : reader_release(db, name, &turn, err);
    }
    return 0;
}

static void read_user(void *users, const struct db_value *columns)
{
    json_array_append_new(users, json_pack("{s:s, s:f, s:f}", "name", columns[0].text, "hours",
                                           columns[1].real, "wasted", columns[2].real));
}

static int write_to_users(struct db *db, const struct search *search, struct error *err)
{
    struct tally tally = {0};
    g_autoptr(json_t) users = json_array();
    if (db_read(db, "read_wasteful_users",
                DB_VALUES(db_integer(search->filter.from), db_text(cluster ? cluster : ""),
                          db_real(least_hours)),
                read_user, users, err) < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(users); i++) {
        if (write_to_user(db, *search, json_array_get(users, i), &tally, err) < 0)
            return -1;
    }
    printf("%u %s, %u had one this week, %u opted out\n", tally.sent,
           is_trial ? "would be sent" : "sent", tally.too_soon, tally.opted_out);
    return tally.failed ? fail(err, "%u could not be sent", tally.failed) : 0;
}

static bool is_url(const char *text)
{
    return text && g_regex_match_simple("^https?://[!-;=?-~]{1,500}\\z", text, G_REGEX_RAW, 0);
}

static void check_options(void)
{
    if (days < 1)
        refuse_usage("--days needs a number from 1 on");
    if (limit < 1 || limit > MAX_JOBS)
        refuse_usage("--limit needs a number from 1 to %d", MAX_JOBS);
    if (cluster && !is_key_text(cluster))
        refuse_usage("--cluster needs a cluster's name");
    if (!to_users && (is_trial || domain || sender || sendmail))
        refuse_usage("--dry-run, --domain, --from and --sendmail need --mail");
    if (to_users && !is_url(url))
        refuse_usage("--mail needs --url https://HOST/PATH, for the link that opts out");
    if (!(least_hours >= 0))
        refuse_usage("--min-hours needs a number from 0 on");
    if (sender && !is_mail_address(sender))
        refuse_usage("--from needs an address like hpc@example.org");
    if (domain && (!is_mail_address(domain) || strchr(domain, '@')))
        refuse_usage("--domain needs a name like example.org");
    if (to_users + !!leaver + !!joiner > 1)
        refuse_usage("give only one of --mail, --opt-out and --opt-in");
    if ((leaver && !is_key_text(leaver)) || (joiner && !is_key_text(joiner)))
        refuse_usage("--opt-out and --opt-in need a user's name");
}

static int digest(const char *database, char **operands G_GNUC_UNUSED, struct error *err)
{
    if (limit == UNSET)
        limit = to_users ? JOBS_FOR_USER : JOBS_FOR_SITE;
    check_options();
    struct search search = {.filter = {.labels[LABEL_CLUSTER] = cluster,
                                       .from = time(NULL) - days * SECONDS_PER_DAY,
                                       .to = LAST_TIME},
                            .limit = limit};
    g_autoptr(db_t) db = db_open(database, false, err);
    if (!db)
        return -1;
    if (leaver || joiner)
        return reader_choose(db, leaver ? leaver : joiner, leaver, err);
    return to_users ? write_to_users(db, &search, err) : print_digest(db, &search, err);
}

const struct command digest_command = {
    .name = "digest",
    .arguments = "[--days N] [--limit N] [--cluster NAME] [--url URL] [--mail]",
    .summary = "Print the week's most wasteful jobs and their advice, or mail each user theirs.",
    .options = options,
    .run = digest,
};
