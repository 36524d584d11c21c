#include "mail/message.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "common/text.h"

#define SENDMAIL_SECONDS 120
#define MAX_ADDRESS_BYTES 254
#define MAX_SUBJECT_COLUMNS 900
#define MAX_OUTPUT_BYTES 500

/* So that a line of either keeps within MIME's 76 columns. */
#define WORD_BYTES 39
#define LINE_BYTES 57

bool is_mail_address(const char *text)
{
    size_t length = strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._+-='@");
    return (g_ascii_isalnum(*text) || *text == '_') && !text[length] && length <= MAX_ADDRESS_BYTES;
}

/* A reader's program would decode "=?...?=" in a job's name, so such a subject is encoded too. */
static void write_subject(FILE *stream, const char *untrusted)
{
    g_autofree char *subject = text_fitted(untrusted, MAX_SUBJECT_COLUMNS);
    if (g_str_is_ascii(subject) && !strstr(subject, "=?")) {
        fprintf(stream, "Subject: %s\n", subject);
        return;
    }
    fputs("Subject:", stream);
    for (const char *start = subject, *end = start; *start; start = end) {
        while (*end && g_utf8_next_char(end) - start <= WORD_BYTES)
            end = g_utf8_next_char(end);
        g_autofree char *word = g_base64_encode((const guchar *)start, (gsize)(end - start));
        fprintf(stream, " =?UTF-8?B?%s?=\n", word);
    }
}

static void write_body(FILE *stream, const char *body)
{
    fputs("MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\n", stream);
    if (g_str_is_ascii(body)) {
        fprintf(stream, "\n%s", body);
        return;
    }
    fputs("Content-Transfer-Encoding: base64\n\n", stream);
    g_auto(GStrv) lines = g_strsplit(body, "\n", -1);
    g_autofree char *canonical = g_strjoinv("\r\n", lines);
    for (size_t done = 0, size = strlen(canonical); done < size; done += LINE_BYTES) {
        g_autofree char *line =
            g_base64_encode((const guchar *)canonical + done, MIN(size - done, LINE_BYTES));
        fprintf(stream, "%s\n", line);
    }
}

static void write_message(FILE *stream, const struct mail *message, char **addresses)
{
    g_autofree char *to = g_strjoinv(",\n ", addresses);
    fprintf(stream, "To: %s\n", to);
    if (message->from)
        fprintf(stream, "From: %s\n", message->from);
    write_subject(stream, message->subject);
    /* It spares the sender everyone's out-of-office replies. */
    fputs("Auto-Submitted: auto-generated\n", stream);
    if (message->opt_out_url)
        fprintf(stream,
                "List-Unsubscribe: <%s>\nList-Unsubscribe-Post: List-Unsubscribe=One-Click\n",
                message->opt_out_url);
    write_body(stream, message->body);
}

/* Files in memory, and not pipes, so that a program which neither reads nor ends blocks nothing. */
static FILE *open_scratch(void)
{
    int descriptor = memfd_create("mail", MFD_CLOEXEC);
    return descriptor < 0 ? NULL : fdopen(descriptor, "w+");
}

static int run(char **argv, FILE *input, FILE *output, struct error *err)
{
    pid_t child = fork();
    if (child < 0)
        return fail(err, "cannot run %s: %m", argv[0]);
    if (child == 0) {
        dup2(fileno(input), STDIN_FILENO);
        dup2(fileno(output), STDOUT_FILENO);
        dup2(fileno(output), STDERR_FILENO);
        alarm(SENDMAIL_SECONDS);
        execvp(argv[0], argv);
        dprintf(STDERR_FILENO, "%m");
        _exit(127);
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0) {
        if (errno != EINTR)
            return fail(err, "cannot wait for %s: %m", argv[0]);
    }
    if (status == 0)
        return 0;
    if (WIFSIGNALED(status))
        return fail(err, "%s %s", argv[0],
                    WTERMSIG(status) == SIGALRM ? "has not ended in time" : "was killed");
    char said[MAX_OUTPUT_BYTES + 1] = "";
    (void)!pread(fileno(output), said, MAX_OUTPUT_BYTES, 0);
    return fail(err, "%s failed with exit code %d: %s", argv[0], WEXITSTATUS(status),
                g_strstrip(g_strdelimit(said, "\n", ' ')));
}

int mail_send(const struct mail *message, const char *sendmail, struct error *err)
{
    g_auto(GStrv) addresses = g_strsplit_set(message->to, ", ", -1);
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    g_ptr_array_add(argv, (char *)sendmail);
    g_ptr_array_add(argv, "-i");
    guint first = argv->len;
    for (char **address = addresses; *address; address++) {
        if (**address && !is_mail_address(*address))
            return fail(err, "\"%.300s\" is not a mail address", *address);
        if (**address)
            g_ptr_array_add(argv, *address);
    }
    if (argv->len == first)
        return fail(err, "there is no address");
    g_ptr_array_add(argv, NULL);
    g_autoptr(FILE) input = open_scratch();
    g_autoptr(FILE) output = open_scratch();
    if (input)
        write_message(input, message, (char **)argv->pdata + first);
    if (!input || !output || fflush(input) != 0 || lseek(fileno(input), 0, SEEK_SET) != 0)
        return fail(err, "cannot write the mail: %m");
    return run((char **)argv->pdata, input, output, err);
}
