"""jobprof-server reconcile, on made-up lines in the forms that sacct prints."""

import itertools
import os
import subprocess
from typing import Any

from .case import Case, sql
from .synthetic import NEW_YEAR, compact, entry, stamp, summary

COLUMNS = "JobID JobIDRaw User Account Partition State Start End AllocCPUS NNodes NodeList JobName"
HEADER = COLUMNS.replace(" ", "|")


def local(unix_s: int) -> str:
    return stamp(unix_s).rstrip("Z")


def line(job_id: Any, start: int = 0, seconds: int = 3600, **fields: Any) -> str:
    """By default, the job that synthetic.entry makes."""
    values = {"JobID": job_id, "JobIDRaw": job_id, "User": "u1", "Account": "physics",
              "Partition": "main", "State": "COMPLETED", "Start": local(NEW_YEAR + start),
              "End": local(NEW_YEAR + start + seconds), "AllocCPUS": 4, "NNodes": 2,
              "NodeList": "n[1-2]", "JobName": "synthetic", **fields}
    return "|".join(str(values[name]) for name in COLUMNS.split())


def table(*lines: str) -> str:
    return "".join(f"{each}\n" for each in (HEADER, *lines))


class Reconcile(Case):
    def reconcile(self, text: str, status: int = 0, zone: str = "UTC") -> str:
        done = subprocess.run(
            ["jobprof-server", "--db", self.database, "reconcile", "--cluster", self.cluster, "-"],
            input=text.encode(), capture_output=True, check=False, env={**os.environ, "TZ": zone})
        self.assertEqual(done.returncode, status, done.stderr)
        return (done.stderr if status else done.stdout).decode()

    def test_jobs_that_no_node_delivered_lower_the_coverage_once(self) -> None:
        self.upload(entry(1, summary(busy=0.5)))
        text = table(line(1), line("1.batch", User=""), line(2, AllocCPUS=12, State="NODE_FAIL"),
                     line(3, State="RUNNING", End="Unknown"),
                     line("4_[1-9%2]", State="CANCELLED by 0", Start="None"),
                     line(5, seconds=0, State="CANCELLED by 5000", NodeList="None assigned"))
        for said in ("1 added, 0 corrected, 1 there", "0 added, 0 corrected, 2 there"):
            self.assertEqual(self.reconcile(text), f"{said} already, 3 not ended or never run\n")
            self.assertEqual(self.total("jobs", "job_coverage", "cpu_hours", "wasted_cpu_hours"),
                             (2, 0.5, 16, 2))
        self.assertEqual(self.jobs("user", "account", "partition", "state", "nodes", "name",
                                   "reason", id=2),
                         [("u1", "physics", "main", "NODE_FAIL", 2, "synthetic", "undelivered")])

    def test_it_corrects_what_a_node_guessed_and_keeps_the_profile(self) -> None:
        self.upload(entry(1, summary(busy=0.5), from_controller=False, start=NEW_YEAR + 600,
                          seconds=9000, attempt=2))
        for said in ("0 added, 1 corrected", "0 added, 0 corrected"):
            self.assertIn(said, self.reconcile(table(line(1, State="TIMEOUT"))))
            self.assertEqual(self.jobs("state", "account", "start", "attempt", "app"),
                             [("TIMEOUT", "physics", stamp(NEW_YEAR), 2, "lmp")])
            self.assertEqual(self.total("jobs", "cpu_hours", "wasted_cpu_hours"), (1, 4, 2))

    def test_uploads_imports_and_sacct_give_one_job_in_any_order(self) -> None:
        def imported(job_id: int) -> None:
            report = summary(busy=0.75)
            report["job"].update(cluster=self.cluster, id=str(job_id), user="u1",
                                 start=stamp(NEW_YEAR + 2), end=stamp(NEW_YEAR + 3600))
            (self.folder / "summary.json").write_bytes(compact({**report, "parts": 9}))
            self.run_command("import", self.folder / "summary.json")

        def guessed(job_id: int) -> None:
            self.upload(entry(job_id, summary(busy=0.5), from_controller=False,
                              start=NEW_YEAR + 99))

        def settled(job_id: int) -> None:
            self.upload(entry(job_id, summary(busy=0.5)))

        def accounted(job_id: int) -> None:
            self.reconcile(table(line(job_id)))

        orders = [*itertools.permutations([imported, guessed, accounted]),
                  *itertools.permutations([guessed, settled, accounted])]
        for job_id, order in enumerate(orders, 1):
            for step in order:
                step(job_id)
        self.assertEqual(self.jobs("state", "start", "reason", "cpu_hours", "wasted_cpu_hours"),
                         [("COMPLETED", stamp(NEW_YEAR), None, 4, 2)] * 12)
        self.assertEqual(self.total("jobs", "profiled_jobs", "cpu_hours", "wasted_cpu_hours"),
                         (12, 12, 48, 24))

    def test_an_upload_replaces_it_also_without_a_summary(self) -> None:
        self.reconcile(table(line(1, State="REQUEUED"), line(2)))
        self.assertEqual(self.upload(entry(1, cpus=8), entry(2, from_controller=False)),
                         ["stored"] * 2)
        self.assertIn("2 there already", self.reconcile(table(line(1, State="REQUEUED"), line(2))))
        self.assertEqual(sorted(self.jobs("id", "state", "reason", "cpus")),
                         [("1", "COMPLETED", "short", 8), ("2", "COMPLETED", "short", 4)])
        self.assertEqual(self.total("jobs", "short_jobs", "cpu_hours"), (2, 2, 12))

    def test_requeues_stay_apart_and_sizes_and_components_are_added_up(self) -> None:
        self.upload(entry(1, summary(), start=NEW_YEAR + 7200, attempt=1))
        pieces = [line(2, 3600, AllocCPUS=2), line(3, 0, 7200, AllocCPUS=2),
                  line("4+0", JobIDRaw=4)]
        whole = [line(1, State="REQUEUED"), line(1, 7200), line(2, State="RESIZING"),
                 line(3, State="RESIZING"), line("4+1", JobIDRaw=5, AllocCPUS=6),
                 line("6_3", JobIDRaw=9), line(10, State="RESIZING"), *pieces]
        self.reconcile(table(*pieces))
        self.assertIn("2 added, 3 corrected", self.reconcile(table(*whole) + table(*whole)))
        self.assertIn("0 added, 0 corrected", self.reconcile(table(*pieces)))
        self.assertEqual(sorted(self.jobs("id", "attempt", "array_id", "elapsed_s", "cpu_hours")), [
            ("1", 0, None, 3600, 4), ("1", 1, None, 3600, 4), ("2", 0, None, 7200, 6),
            ("3", 0, None, 7200, 6), ("4", 0, None, 3600, 10), ("9", 0, "6_3", 3600, 4)])
        self.assertEqual(self.total("jobs", "cpu_hours"), (6, 34))

    def test_the_forms_in_which_people_save_it_give_the_same_job(self) -> None:
        plain = table(line(1, 0, 5400, JobName="a|b, c"))
        forms = [
            "\ufeff" + plain.replace("\n", "\r\n"), plain.rstrip(), plain.replace("\n", "|\n"),
            f"$ sacct -P\n\n{plain}sacct: error: something\n\nrest of a name\n",
            table(line(1, 0, 5400, JobName="a\0b, c")).replace("|", "\t").replace("\0", "|"),
            plain.replace(HEADER, HEADER.replace("|", " | ")),
            table(line(1, Start=NEW_YEAR, End=NEW_YEAR + 5400, JobName="a|b, c")),
            "jobname|ncpus|JOBID|User|Start|Elapsed|State\n"
            "a|b, c|4|1|u1|2026-01-01T02:00:00+02:00|01:30:00|COMPLETED\n",
            "JobID|JobName|Cluster|User|Start|ElapsedRaw|State|AllocTRES\n"
            "1|a|b, c||u1|2026-01-01 00:00:00|5400|COMPLETED|billing=9,cpu=4,mem=1G,node=2\n"]
        for number, text in enumerate(forms):
            self.cluster = f"form{number}"
            self.reconcile(text)
            self.assertEqual(self.jobs("id", "name", "start", "cpu_hours"),
                             [("1", "a|b, c", stamp(NEW_YEAR), 6)], text)

    def test_time_for_which_a_job_was_suspended_does_not_count(self) -> None:
        for job_id, column, value in ((1, "Suspended", "23:00:00"), (2, "Elapsed", "1-01:00:00")):
            self.reconcile(f"{HEADER}|{column}\n{line(job_id, 0, 48 * 3600)}|{value}\n")
        self.assertEqual(self.jobs("cpu_hours"), [100, 100])

    def test_local_times_are_read_in_the_zone_and_a_wrong_one_doubles_nothing(self) -> None:
        self.upload(entry(1))
        text = table(line(2, 3600), line(1, 3600))
        self.assertRegex(self.reconcile(text, 1),
                         "name no zone.*\n.*line 3: the server has job 1 as 1 h earlier")
        self.assertEqual(self.jobs("id"), ["1"])
        berlin = "CET-1CEST,M3.5.0,M10.5.0/3"
        self.assertIn("1 added, 0 corrected, 1 there", self.reconcile(text, zone=berlin))
        self.assertEqual(self.jobs("start"), [stamp(NEW_YEAR)] * 2)
        twice = line(3, Start="2026-10-25T02:30:00", End="2026-10-25T05:00:00")
        self.assertIn("a change of the clocks repeats", self.reconcile(table(twice), 1, berlin))

    def test_a_bad_line_is_named_and_stops_no_other(self) -> None:
        faults = [(line(1, AllocCPUS="1.50K"), "--noconvert"), (line(2)[:30], "it has 7 fields"),
                  (line(3, Start="01/02/26 10:00"), "SLURM_TIME_FORMAT"),
                  (line(4, State="CANCEL+"), "none of Slurm's"), (line(5, 0, -1), "End is before"),
                  (line("6_1", JobIDRaw=""), "add JobIDRaw"), (line("x"), "not like 42")]
        said = self.reconcile(table(*(text for text, _ in faults), line(7, User=""), line(8)), 1)
        for number, (_, cause) in enumerate([*faults, ("", "user is missing")], 2):
            self.assertRegex(said, f"line {number}: .*{cause}")
        self.assertIn("8 lines could not be used", said)
        self.assertEqual(self.jobs("id"), ["8"])

    def test_input_that_cannot_be_used_is_told_what_it_lacks(self) -> None:
        before = sql(self.database, "SELECT count(*) FROM jobs")
        for text, cause in (("", "--parsable2"), (line(1), "--parsable2"),
                            ("JobID    User  State\n-------- ----- -----\n", "--parsable2"),
                            (table(line(1, NodeList="n[1,3]")).replace("|", ","), "has a comma"),
                            (table(line(1).replace("|", ";")), "it has 1 fields"),
                            ("JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n",
                             "add User,Start,End to")):
            self.assertIn(cause, self.reconcile(text, 1))
        (self.folder / "sacct.txt").write_text(table(line(1)))
        self.assertIn("--cluster",
                      self.run_command("reconcile", self.folder / "sacct.txt", status=1))
        self.assertIn("No such file", self.run_command("reconcile", self.folder / "none", status=1))
        self.assertEqual(sql(self.database, "SELECT count(*) FROM jobs"), before)
