#!/usr/bin/env bats
# scripts/sanitize takes an empty folder of reports for a clean run, so they must get there.
# shellcheck disable=SC2016 # the job expands its own variables

load ../e2e/helpers
load ../e2e/jobs

@test "every program is instrumented" {
    for program in "$JOBPROF_PREFIX"/{bin,sbin,libexec/jobprof}/*; do
        [[ $program != */jobprof-in-use ]] || continue # a script
        contains "$(nm "$program" | grep __wrap_setrlimit)" "T __wrap_setrlimit"
    done
}

@test "the report of a helper that has become the user, with no environment or stderr, is kept" {
    pid=$(as_user srun --profile-mpi=summary sh -c '
        pid=$(pgrep --uid $(id -u) --full "^[^ ]*jobprof-watcher ${JOBPROF_SPOOL_1%/user/*}\$")
        kill -SEGV $pid && echo $pid')
    report=$SANITIZER_REPORTS/report.jobprof-watcher.$pid
    eventually grep "SUMMARY: AddressSanitizer: SEGV" "$report"
    rm "$report"
}
