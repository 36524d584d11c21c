/* mail/ has jobprof-mail, which Slurm runs as its MailProg, and this: one mail, handed to the
 * machine's sendmail. */
#ifndef JOBPROF_MAIL_MESSAGE_H
#define JOBPROF_MAIL_MESSAGE_H

#include <stdbool.h>

#include "common/error.h"

#define DEFAULT_SENDMAIL "/usr/sbin/sendmail"

struct mail {
    const char *to;          /* addresses, with commas or spaces between them */
    const char *from;        /* NULL leaves it to sendmail */
    const char *subject;     /* may be anyone's bytes */
    const char *body;        /* UTF-8 */
    const char *opt_out_url; /* may be NULL */
};

/* Whether it is a user's name or a plain address, and nothing that a mail program would take for an
 * option, a file or a command. */
bool is_mail_address(const char *text);

/* Waits for the program, for at most two minutes. */
int mail_send(const struct mail *message, const char *sendmail, struct error *err);

#endif
