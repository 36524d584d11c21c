# shellcheck shell=bash
# Completion for jobprof and its sister programs. The commands, flags, modes and formats
# are read from the programs' own help, so they are those of the release that is installed.

# _jobprof_commands PROGRAM
_jobprof_commands() {
    "$1" --help 2>/dev/null | sed -nE 's/^  (jobprof )?([a-z][-a-z]*)( .*)?$/\2/p' | grep -v '^jobprof'
}

# _jobprof_flags PROGRAM [COMMAND]; a flag that takes a value ends in "=".
_jobprof_flags() {
    echo --help
    (($# > 1)) || echo --version
    "$@" --help 2>/dev/null | sed -nE 's/^  (-[^ ]+( [^ ]+)*).*/\1/p' |
        sed -E 's/ [A-Z]+( |$)/=\1/g' | grep -oE -- '(^| )--[a-z][-a-z0-9]*=?' | tr -d ' '
}

# _jobprof_list_under HEADING <HELP
_jobprof_list_under() {
    sed -nE "/^$1/,/^\$/ s/^  ([a-z][-a-z0-9]*) .*/\\1/p"
}

# _jobprof_values FLAG PROGRAM [COMMAND]
_jobprof_values() {
    case $1 in
    --profile-mpi) "${@:2}" --help 2>/dev/null | _jobprof_list_under Modes ;;
    --format) "${@:2}" --help 2>/dev/null | _jobprof_list_under Formats ;;
    --abi) "${@:2}" --help 2>/dev/null | _jobprof_list_under ABIs ;;
    --role) echo upload admin proxy mail ;;
    esac
}

# _jobprof_offer WORDS TYPED [PREFIX]
_jobprof_offer() {
    mapfile -t COMPREPLY < <(compgen -P "${3:-}" -W "$1" -- "$2" | sort -u)
    if [[ ${COMPREPLY[*]} == *= ]]; then
        compopt -o nospace 2>/dev/null || true
    fi
}

# Where it offers nothing, bash completes file names.
_jobprof() {
    local words typed word commands command='' flag last
    COMPREPLY=()
    # COMP_WORDS is also split at "=".
    read -ra words <<<"${COMP_LINE:0:COMP_POINT}."
    typed=${words[-1]%.}
    unset 'words[-1]'
    commands=$(_jobprof_commands "$1")
    for word in "${words[@]:1}"; do
        if [[ $command == run && $word == -- ]]; then
            # What follows is the user's own command.
            [[ ${words[-1]} != -- ]] || mapfile -t COMPREPLY < <(compgen -c -- "$typed")
            return 0
        elif [[ -z $command && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]]; then
            command=$word
        fi
    done

    local program=("$1" ${command:+"$command"})
    if [[ $typed == --*=* ]]; then
        flag=${typed%%=*}
        typed=${typed#*=}
    elif [[ $(_jobprof_flags "${program[@]}")$'\n' == *$'\n'"${words[-1]}="$'\n'* ]]; then
        flag=${words[-1]}
    fi
    if [[ -n ${flag:-} ]]; then
        last=${typed##*,}
        _jobprof_offer "$(_jobprof_values "$flag" "${program[@]}")" "$last" "${typed%"$last"}"
    elif [[ $typed == -* ]]; then
        _jobprof_offer "$(_jobprof_flags "${program[@]}")" "$typed"
    elif [[ -z $command ]]; then
        _jobprof_offer "$commands" "$typed"
    fi
}

complete -o default -F _jobprof jobprof jobprof-mail jobprof-server jobprof-upload
