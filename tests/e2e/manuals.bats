#!/usr/bin/env bats
# The man pages and the lists in docs/ have what the code has, and nothing else.
# shellcheck disable=SC2016 # the backquotes are Markdown's

bats_require_minimum_version 1.5.0
load helpers

setup() {
    cd "$CHECKOUT" || return
    PATH=$JOBPROF_PREFIX/bin:$JOBPROF_PREFIX/sbin:$PATH
}

# all PERL_REGEX [FILE...]
all() {
    grep --only-matching --no-filename --perl-regexp "$@" | sort --unique
}

# same_list DOCUMENTED IN_CODE; an empty list means that a pattern here no longer fits.
same_list() {
    [[ -n $2 ]] || { echo "found nothing in the code" >&2 && return 1; }
    equal "$1" "$2"
}

# section PAGE TITLE
section() {
    awk -v title="$2" '/^\.S[hs] / { inside = substr($0, 5) == title; next } inside' "man/$1"
}

# The lines of jobprof-server's entry for a command.
server_command() {
    awk -v name="$1" '/^\.Sh / { inside = 0 } /^\.It Cm / { inside = $3 == name } inside' \
        man/jobprof-server.1
}

# The long options that mdoc's lines define. Those that a text only mentions do not count.
defined_flags() {
    grep '^\.It ' | all '(Fl|\|) -\K[a-z][a-z-]*'
}

without_common_flags() {
    grep --invert-match --line-regexp --extended-regexp 'help|help-all|version|db' || true
}

getopt_flags() {
    all '\{"\K[a-z-]+(?=", (no|required|optional)_argument)' "$@" | without_common_flags
}

help_flags() {
    "$@" --help | all '^ {2,6}\K-.*?(?=  |$)' | all '(^| )--\K[a-z-]+' | without_common_flags
}

modes() {
    jobprof run --profile-mpi=list | all '^  \K\w+'
}

export_formats() {
    jobprof export --format=? 2>&1 | all '(formats are|,) \K\w+'
}

# A line for each setting, as KEY=DEFAULT.
settings_in_code() {
    sed -n 's/^ *{"\([a-z_]*\)", [a-z_]*, FIELD(.*), "\(.*\)"},$/\1=\2/p' common/{config,root/settings}.c | sort
}

@test "every installed program is named by an installed man page, and no other" {
    cd "$JOBPROF_PREFIX"
    named=$(sed -sn '/^\.Sh NAME/,/^\.Nd/p' share/man/man[18]/* | all '^\.Nm \K\S+')
    programs=$(find ./*bin libexec lib/jobprof/spank_* ! -type d -printf '%f\n' | all '^[^.]+')
    same_list "$(grep --invert-match --line-regexp jobprof-helpers <<<"$named")" "$programs"
}

@test "jobprof(1) has each command, and each command's options" {
    commands=$(jobprof --help | all '^  jobprof \K[a-z][-a-z]*')
    same_list "$(all '^\.Ss \K.*' man/jobprof.1)" "$commands"
    same_list "$(section jobprof.1 SYNOPSIS | all '^\.Cm \K[-a-z]+')" "$commands"
    same_list "$(defined_flags <man/jobprof.1)" "$(getopt_flags cli/*.c cli/*/*.c)"
    for command in $commands; do
        equal "$command: $(section jobprof.1 "$command" | defined_flags)" \
            "$command: $(help_flags jobprof "$command")"
    done
}

@test "jobprof(1) has each export format" {
    same_list "$(section jobprof.1 export | all '^\.It Fl -format Ns = Ns Cm \K\w+')" \
        "$(export_formats)"
}

@test "spank_jobprof(8) has each option, mode and variable" {
    page=spank_jobprof.8
    same_list "$(section $page OPTIONS | defined_flags)" "$(all '^ *\{\{"\K[a-z-]+' spank/user/options.c)"
    same_list "$(section $page OPTIONS | all '^\.It Cm \K(?!list)\w+')" "$(modes)"
    same_list "$(section $page ENVIRONMENT | grep '^\.It ' | all '(SLURM|SBATCH)_\w+')" \
        "$(all '"\KSLURM_[A-Z_]+(?=")' spank/user/options.c | sed 'p; s/^SLURM/SBATCH/' | sort)"
}

@test "jobprof.conf(5) and the example file have each setting, with its default" {
    same_list "$(section jobprof.conf.5 SETTINGS | sed -En '/^\.It Cm /{
        s/^\.It Cm //; s/ No = (Cm |Pa )?/=/; /=/!s/$/=/; s/ , /=\n/g; p }' | sort)" \
        "$(settings_in_code)"
    same_list "$(sed -En 's/^#([a-z_]+) = ?/\1=/p' etc/jobprof.conf | sort)" "$(settings_in_code)"
}

@test "jobprof-server(1) has each command, and each command's options" {
    commands=$(jobprof-server --help | all '^  \K[a-z]+(?= |$)')
    same_list "$(all '^\.It Cm \K[a-z]+' man/jobprof-server.1)" "$commands"
    for command in $commands; do
        equal "$command: $(server_command "$command" | defined_flags)" \
            "$command: $(help_flags jobprof-server "$command")"
    done
    same_list "$(section jobprof-server.1 SYNOPSIS | all '(Fl|\|) -\K[a-z-]+')" \
        "$(jobprof-server --help | all '^ +(-\w, )?--\K[a-z-]+')"
}

@test "jobprof-upload(8) and jobprof-helpers(8) have each option" {
    same_list "$(defined_flags <man/jobprof-upload.8)" "$(getopt_flags formats/outbox_access.h)"
    same_list "$(defined_flags <man/jobprof-helpers.8)" "$(getopt_flags collectors/events/main.c)"
}

@test "the manual has each finding and each check" {
    same_list "$(all '^### \K.*' docs/user/findings.md)" \
        "$(all '\{"\K[a-z-]+(?=", "[A-Z])' aggregator/findings/findings.c)"
    same_list "$(all '^\| `\K(?!check)[a-z_]+(?=` \|)' docs/admin/troubleshooting.md)" \
        "$(all '\{"\K[a-z_]+(?=", check_)' check/main.c)"
}

@test "the page on profiling has each mode and export format" {
    same_list "$(sed -n '/^| Mode /,/^$/p' docs/user/profiling.md | all '^\| `\K\w+')" \
        "$(modes | grep --invert-match none)"
    same_list "$(sed -n '/^| `export /,/^$/p' docs/user/profiling.md | tail -n +3 |
        cut -d'|' -f2 | all '\w+')" "$(export_formats)"
}
