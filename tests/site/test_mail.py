"""jobprof-mail and the digest's mails, as a mail server gets them."""

import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, List

from .case import Case, sql
from .post_office import Mailbox
from .serving import make_token
from .synthetic import DAY, entry, finding, stamp, summary

SUBJECT = "Slurm Job_id=7 Name=melt Ended, Run time 01:00:00, COMPLETED, ExitCode 0"
URL = "https://site.example/p"
FINDINGS = [finding(name, hours) for name, hours in (
    ("fourth", 0.1), ("idle-cores", 3), ("third", 0.2), ("second", 0.5))]


def words(mail: Any) -> str:
    return " ".join(mail.get_content().split())


class MailCase(Case):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.mailbox = Mailbox(cls.folder / "mailbox")
        cls.addClassCleanup(cls.mailbox.stop)

    def setUp(self) -> None:
        super().setUp()
        self.start = int(time.time()) - 3600

    def tearDown(self) -> None:
        self.assertEqual([mail["Subject"] for mail in self.mailbox.take()], [])


class JobMail(MailCase):
    def setUp(self) -> None:
        super().setUp()
        self.token_file, self.config = self.folder / "token", self.folder / self.cluster
        self.token_file.write_text(make_token(self.database, "mail", self.cluster))
        self.token_file.chmod(0o600)
        self.configure(f"server_url={self.server.url}", f"mail_token_file={self.token_file}",
                       f"sendmail={self.mailbox.sendmail}", f"dashboard_url={URL}",
                       "mail_wait_seconds=600")

    def configure(self, *lines: str) -> None:
        with self.config.open("a") as file:
            file.write("".join(f"{line}\n" for line in lines))

    def mail(self, *options: str, subject: Any = SUBJECT, to: str = "u1", status: int = 0,
             **variables: str) -> str:
        """Runs it as Slurm does, which reads its output to the end."""
        variables = {"JOB_MAIL_TYPE": "Ended", "CLUSTER_NAME": self.cluster, "JOB_ID": "7",
                     "JOB_USER": "u1", "JOB_NODELIST": "n1", "JOB_RESTART_COUNT": "0", **variables}
        done = subprocess.run(
            ["jobprof-mail", "--config", self.config, *options, "-s", subject, to], check=False,
            env={"PATH": os.environ["PATH"], **{f"SLURM_{k}": v for k, v in variables.items()}},
            capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def assert_plain(self) -> None:
        self.assertEqual([(mail["Envelope-To"], mail["Subject"], words(mail))
                          for mail in self.mailbox.take(1)], [("u1", SUBJECT, "")])

    def waiting(self) -> List[int]:
        """The processes that this test's calls have left."""
        found = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if b"\0%b\0" % bytes(self.config) in path.read_bytes():
                    found.append(int(path.parent.name))
        return found

    def test_it_returns_before_the_job_is_there_and_then_tells_its_verdict(self) -> None:
        self.configure("mail_from=hpc@example.test")
        self.mail(to="u1,boss@example.test")
        self.assertEqual(self.mailbox.take(), [])
        self.upload(entry(7, summary(busy=0.25, findings=FINDINGS), start=self.start))
        mail, = self.mailbox.take(1)
        self.assertEqual((mail["Envelope-To"], mail["From"], mail["Subject"]),
                         ("u1 boss@example.test", "hpc@example.test", SUBJECT))
        self.assertRegex(self.summary(7).json["verdict"], "^Main finding.* 75% ")
        self.assertEqual(words(mail), " ".join([
            self.summary(7).json["verdict"],
            "Wasted 3.00 of 4.00 CPU-hours: 3.00 idle, 0.00 waiting in MPI.",
            *(f"- Synthetic evidence. Synthetic advice on {name}."
              for name in ("idle-cores", "second", "third")),
            f"{URL}/jobs/{self.cluster}/7?start={stamp(self.start)}"]))

    def test_a_failure_is_told_first(self) -> None:
        self.upload(entry(7, summary(), start=self.start, state="TIMEOUT"))
        self.mail(JOB_MAIL_TYPE="Failed")
        self.assertRegex(words(self.mailbox.take(1)[0]), "^The job reached its time limit")

    def test_an_array_is_told_by_its_most_wasteful_element(self) -> None:
        self.upload(*(entry(7 + index, summary(busy=busy), array_id=f"7_{index}", start=start)
                      for index, (busy, start) in enumerate(
                          [(1, self.start), (0.25, self.start - DAY), (0.5, self.start)])))
        self.mail(subject="Slurm Array Summary Job_id=7_* (7) Name=a Ended", ARRAY_JOB_ID="7")
        self.assertRegex(words(self.mailbox.take(1)[0]),
                         r"^This is about element 7_1, which wasted the most\."
                         r".*Wasted 3.00 of.*/8\?")

    def test_what_has_no_profile_to_wait_for_gets_the_plain_mail_at_once(self) -> None:
        self.upload(entry(8, start=self.start))
        for variables in ({"JOB_MAIL_TYPE": "Began"}, {"JOB_NODELIST": "(null)"}, {"JOB_ID": "8"}):
            self.assertEqual(self.mail("--foreground", **variables), "")
            self.assert_plain()

    def test_an_earlier_attempt_or_another_job_with_the_id_is_not_told(self) -> None:
        self.configure("mail_wait_seconds=0")
        self.upload(entry(7, summary(), start=self.start, state="REQUEUED"),
                    entry(8, summary(), start=self.start, user="u2"),
                    entry(9, summary(), start=self.start - DAY))
        for variables in ({"JOB_RESTART_COUNT": "1"}, {"JOB_ID": "8"}, {"JOB_ID": "9"}):
            self.assertIn("has not been delivered", self.mail("--foreground", **variables))
            self.assert_plain()

    def test_a_wrong_token_or_a_server_that_is_down_leaves_the_plain_mail(self) -> None:
        self.token_file.write_text(self.uploader)
        self.assertIn("needs a mail token", self.mail("--foreground"))
        self.assert_plain()
        self.token_file.chmod(0o644)
        self.assertIn("chmod 600", self.mail("--foreground"))
        self.assert_plain()
        self.token_file.chmod(0o600)
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            self.configure(f"server_url=http://127.0.0.1:{closed.getsockname()[1]}",
                           "mail_wait_seconds=0")
            self.assertIn("cannot ask", self.mail("--foreground"))
        self.assert_plain()

    def test_it_does_not_wait_for_a_server_that_hangs_and_sigterm_loses_no_mail(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as silent:
            self.configure(f"server_url=http://127.0.0.1:{silent.getsockname()[1]}")
            self.mail()
            silent.settimeout(60)
            with silent.accept()[0]:
                pid, = self.waiting()
                os.kill(pid, signal.SIGTERM)
        self.assert_plain()

    def test_past_256_that_wait_it_sends_the_plain_mail_itself(self) -> None:
        for place in range(256):
            holder = socket.socket(socket.AF_UNIX)
            self.addCleanup(holder.close)
            name = f"\0jobprof-mail.{os.geteuid()}.{place}".ljust(108, "\0")
            # An earlier test's process may still be ending.
            for _ in range(6000):
                with suppress(OSError):
                    holder.bind(name)
                    break
                time.sleep(0.01)
        self.mail()
        self.assertEqual([words(mail) for mail in self.mailbox.take()], [""])

    def test_a_jobs_name_stays_text_in_the_subject(self) -> None:
        for name, shown in ((b"a\r\nBcc: x@example.test\n\n.\n", r"a\x0d\x0aBcc: x@example.test"
                             r"\x0a\x0a.\x0a"),
                            (b"=?UTF-8?Q?a=0Ab?=", "=?UTF-8?Q?a=0Ab?="),
                            ("融解 é".encode() * 30, "融解 é" * 30), (b"x" * 5000, "x" * 897 + "...")):
            self.mail("--foreground", subject=name, JOB_MAIL_TYPE="Began")
            mail, = self.mailbox.take(1)
            self.assertEqual((mail["Subject"], mail["Envelope-To"], mail["Bcc"], words(mail)),
                             (shown, "u1", None, ""))

    def test_an_address_is_no_option_file_or_command(self) -> None:
        for address in ("--help", "-oQ/tmp", "u1,|cat", "/tmp/file", "u1\nBcc: u2", "a@b;c"):
            self.assertIn("is not a mail address",
                          self.mail("--foreground", to=address, status=1, JOB_MAIL_TYPE="Began"))

    def test_a_mail_token_reads_nothing_else(self) -> None:
        token = self.token_file.read_text()
        self.upload(entry(7, summary()))
        job = f"/api/v1/jobs/{self.cluster}/7"
        self.assertEqual([self.request("GET", route, token=token).status for route in (
            f"{job}/mail", "/api/v1/jobs/other/7/mail", job, f"{job}/document", "/api/v1/jobs",
            "/api/v1/me", "/metrics")], [200] + [403] * 6)
        self.assertEqual(self.request("POST", "/api/v1/jobs", entry(8), token).status, 403)
        proxy = make_token(self.database, "proxy", self.cluster)
        self.assertEqual(
            self.request("GET", f"{job}/mail", None, proxy, {"X-Remote-User": "u2"}).status, 403)


class Digest(MailCase):
    def setUp(self) -> None:
        super().setUp()
        sql(self.database, "DELETE FROM readers")
        self.upload(
            entry(1, summary(400, busy=0.5), cpus=400, start=self.start, name="融解\n.\nBcc: x"),
            entry(2, summary(400, busy=0.25, findings=FINDINGS), cpus=400, start=self.start),
            entry(3, summary(400, busy=0), cpus=400, start=self.start - 8 * DAY),
            entry(4, summary(400, busy=0.5), cpus=400, start=self.start, user="u2", name="theirs"),
            entry(5, summary(busy=0), start=self.start, user="u3"))

    def digest(self, *options: str, status: int = 0) -> str:
        return self.run_command(
            "digest", "--mail", f"--url={URL}", f"--cluster={self.cluster}",
            "--domain=example.test", f"--sendmail={self.mailbox.sendmail}", *options, status=status)

    def recipients(self) -> List[str]:
        return sorted(mail["Envelope-To"].partition("@")[0] for mail in self.mailbox.take())

    def pass_days(self, days: int) -> None:
        sql(self.database, f"UPDATE readers SET last_sent = last_sent - {days * DAY}")

    def test_each_user_who_wasted_much_gets_their_own_jobs(self) -> None:
        self.assertEqual(self.digest("--from=hpc@example.test"),
                         "2 sent, 0 had one this week, 0 opted out\n")
        first, second = self.mailbox.take()
        self.assertEqual([(mail["Envelope-To"], mail["From"], mail["Subject"])
                          for mail in (first, second)], [
            (f"{user}@example.test", "hpc@example.test",
             f"Your jobs wasted {hours} CPU-hours in the last 7 days")
            for user, hours in (("u1", "500 of 800"), ("u2", "200 of 400"))])
        self.assertRegex(words(first), r"1\. Job 2 .*advice on idle-cores.*/2\?start=\S+ "
                         r'2\. Job 1 of \S+ "融解\\x0a\.\\x0aBcc: x".*/1\?start=\S+ This mail')
        self.assertRegex(words(second), r'report\. 1\. Job 4 of \S+ "theirs".*/4\?start=\S+ This')

    def test_nobody_gets_two_in_a_week_however_it_is_run(self) -> None:
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(lambda _: self.digest(), range(3)))
        self.assertEqual(self.recipients(), ["u1", "u2"])
        self.pass_days(6)
        self.assertEqual(self.digest("--min-hours=1"), "1 sent, 2 had one this week, 0 opted out\n")
        self.assertEqual(self.recipients(), ["u3"])
        self.pass_days(1)
        self.digest("--min-hours=1")
        self.assertEqual(self.recipients(), ["u1", "u2"])

    def test_a_trial_or_a_failure_does_not_use_up_the_week(self) -> None:
        self.assertIn("To: u2@example.test\nSubject: Your jobs", self.digest("--dry-run"))
        self.assertRegex(self.digest("--sendmail=/bin/false", status=1),
                         "write to u1: /bin/false failed.*\n.*write to u2.*\n.*2 could not be sent")
        self.assertEqual(self.recipients(), [])
        self.digest()
        self.assertEqual(self.recipients(), ["u1", "u2"])

    def test_a_user_opts_out_by_the_link_and_only_with_its_button(self) -> None:
        self.digest()
        mail = self.mailbox.take()[0]
        link = words(mail).split()[-1]
        self.assertEqual(mail["List-Unsubscribe"], f"<{link}>")
        page = link.replace(URL, "")
        for method, target, button, readers in (
                ("GET", page, b"Stop these", ["u1", "u2"]), ("POST", page, b"Send them", ["u2"]),
                ("POST", f"{page}?wanted=yes", b"Stop these", ["u1", "u2"])):
            body = b"List-Unsubscribe=One-Click" if method == "POST" else None
            self.assertIn(button, self.request(method, target, body).body)
            self.pass_days(7)
            self.digest()
            self.assertEqual(self.recipients(), readers)
        for target in (page[:-1], "/digest/%ff"):
            self.assert_refused(self.request("POST", target), 404, "not whole")

    def test_an_admin_opts_a_user_out_before_any_mail(self) -> None:
        self.run_command("digest", "--opt-out=u2")
        self.assertEqual(self.digest(), "1 sent, 0 had one this week, 1 opted out\n")
        self.assertEqual(self.recipients(), ["u1"])
        self.run_command("digest", "--opt-in=u2")
        self.digest()
        self.assertEqual(self.recipients(), ["u2"])

    def test_mistakes_in_its_options_are_named(self) -> None:
        self.assertIn("needs --url", self.run_command("digest", "--mail", status=2))
        self.assertIn("need --mail", self.run_command("digest", "--dry-run", status=2))
        for option in ("--url=https://a\nBcc:b", "--from=a\nb", "--domain=a@b", "--min-hours=-1"):
            self.assertIn(option.partition("=")[0], self.digest(option, status=2))
