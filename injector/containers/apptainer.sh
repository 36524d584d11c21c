# shellcheck shell=bash
# The last of a container's environment scripts, under Apptainer and SingularityCE. It adds jobprof
# to LD_PRELOAD if the image can load it. The runtime's own interpreter runs it, so it needs no
# program of the image's, and keeps to plain forms. apptainer.c sets its variables.

# Prints what the runtime will give the variable after these scripts, unless they have set it.
jobprof_inherited() {
    local IFS=$'\n' variable
    set -o noglob
    # shellcheck disable=SC2154 # the runtime's list
    for variable in $__exported_env__; do
        case $variable in
        "$1="*) printf %s "${variable#*=}" ;;
        esac
    done
}

# An image without such scripts has got their folder through our mount. The runtime now skips what
# it does for such an image, which includes --env.
jobprof_mend_plain_image() {
    local script
    for script in /.singularity.d/env/*.sh; do
        case $script in
        */zz-jobprof.sh) ;;
        *) return 0 ;;
        esac
    done
    if test -f /environment; then
        # shellcheck source=/dev/null
        source /environment
        PATH=$(fixpath)
        export PATH
    fi
    # shellcheck source=/dev/null
    source "/.inject-$(jobprof_runtime)-env.sh"
    if type set_default_ld_library_path >/dev/null 2>&1; then
        set_default_ld_library_path
    fi
}

jobprof_runtime() {
    if test -n "$(jobprof_inherited APPTAINER_CONTAINER)"; then
        echo apptainer
    else
        echo singularity
    fi
}

jobprof_suits_image() {
    local loader
    test -e "$JOBPROF_ENTRY_LOADER" || return 1
    for loader in $JOBPROF_ENTRY_OLD_LOADERS; do
        if test -e "$loader"; then
            return 1
        fi
    done
    return 0
}

# jobprof_hide_binds NAME VALUE: the runtime lists its binds there for a container within this one,
# which ours are not meant for.
jobprof_hide_binds() {
    local IFS=, bind kept=
    set -o noglob
    for bind in $2; do
        case $bind in
        /.jobprof/* | *:/.jobprof/* | */zz-jobprof.sh*) ;;
        *) kept=${kept:+$kept,}$bind ;;
        esac
    done
    set +o noglob
    if test -n "$2"; then
        export "$1=$kept"
    fi
}

# Prints the container's own LD_PRELOAD. A script may have handed on all of the job's, with ours.
jobprof_own_preload() {
    local IFS=': ' preload=${LD_PRELOAD-$(jobprof_inherited LD_PRELOAD)} library kept=
    set -o noglob
    case $preload in
    */libjobprof-*) ;;
    *) printf %s "$preload" && return ;;
    esac
    for library in $preload; do
        case $library in
        */libjobprof-*) ;;
        *) kept=${kept:+$kept:}$library ;;
        esac
    done
    printf %s "$kept"
}

jobprof_enter() {
    local preload library note
    preload=$(jobprof_own_preload)
    if jobprof_suits_image; then
        for library in $JOBPROF_ENTRY_LIBRARIES; do
            # shellcheck disable=SC2016 # for the loader to expand
            preload=${preload:+$preload:}$JOBPROF_ENTRY_FOLDER'$PLATFORM/'$library
        done
        export LD_PRELOAD="$preload"
        return 0
    fi
    for note in $JOBPROF_ENTRY_NOTES; do
        { : >"$note-$JOBPROF_ENTRY_RUNTIME"; } 2>/dev/null
    done
    return 0
}

# Without the runtime's list we could not keep the user's own LD_PRELOAD.
if test -n "${__exported_env__:-}"; then
    jobprof_mend_plain_image
    jobprof_hide_binds APPTAINER_BIND "${APPTAINER_BIND-$(jobprof_inherited APPTAINER_BIND)}"
    jobprof_hide_binds SINGULARITY_BIND "${SINGULARITY_BIND-$(jobprof_inherited SINGULARITY_BIND)}"
    if test -n "${JOBPROF_ENTRY_FOLDER:-}"; then
        jobprof_enter
    fi
fi
unset JOBPROF_ENTRY_FOLDER JOBPROF_ENTRY_LIBRARIES JOBPROF_ENTRY_RUNTIME
unset JOBPROF_ENTRY_LOADER JOBPROF_ENTRY_OLD_LOADERS JOBPROF_ENTRY_NOTES
