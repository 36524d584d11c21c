#!/usr/bin/env bats
# Settings of Slurm's that change where and whether our hooks run.

bats_require_minimum_version 1.5.0
load guest

teardown_file() {
    restart_slurm
}

needs_slurm_24_11() {
    printf '%s\n' 24.11 "$(slurmd -V | cut -d' ' -f2)" | sort --version-sort --check=quiet ||
        skip "this Slurm has no $1"
}

# Only a finisher gives the job's state, and only it delivers a profile by default.
assert_both_kinds_of_profile() {
    as_user srun -n2 --mpi=pmix --profile-mpi=counts job_ring 10
    equal "$(calls_of MPI_Sendrecv)" 20
    wait_for_jobs
    equal "$(summary .job.state)" COMPLETED

    profile_by_default summary
    batch -n2 --output=out <<<"srun --mpi=pmix job_ring 5; exit 3"
    use_default_report
    equal "$(<out)" ""
    equal "$(calls_of MPI_Sendrecv)" 10
    equal "$(summary '[.job.state, .runs[-1].resources.source]')" \
        "[\"FAILED\",\"cgroup $GUEST_CGROUP\"]"
}

use_private_tmp() {
    printf '%s\n' AutoBasePath=true BasePath=/var/spool/private >/etc/slurm/job_container.conf
    # PMIx's files go in TmpFS, and ranks would not find them in a private /tmp.
    restart_slurm JobContainerType=job_container/tmpfs TmpFS=/var/tmp "$@"
    run -1 as_user srun test -e "$BATS_TEST_TMPDIR"
}

@test "jobs are profiled under job_container/tmpfs" {
    use_private_tmp PrologFlags=Contain
    assert_both_kinds_of_profile
}

@test "jobs are profiled under PrologFlags=RunInJob" {
    needs_slurm_24_11 RunInJob
    restart_slurm PrologFlags=RunInJob
    assert_both_kinds_of_profile
}

@test "a cancelled job has its default report under PrologFlags=RunInJob" {
    needs_slurm_24_11 RunInJob
    restart_slurm PrologFlags=RunInJob
    profile_by_default summary
    run -143 cancelled srun -n2 --mpi=pmix job_ring 10 hang
    wait_for_jobs
    use_default_report
    equal "$(summary .job.state)" CANCELLED
    equal "$(calls_of MPI_Sendrecv)" 20
}

@test "jobs are profiled under RunInJob, job_container/tmpfs and contain_spank together" {
    needs_slurm_24_11 "RunInJob or contain_spank"
    use_private_tmp PrologFlags=Contain,RunInJob SlurmdParameters=contain_spank
    assert_both_kinds_of_profile
}
