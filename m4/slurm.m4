dnl The plugin needs only Slurm's headers, since its symbols are in the program that loads it. The
dnl finisher needs libslurm.

dnl Sets slurm_prefix, or leaves it empty for a Slurm that the compiler finds by itself.
AC_DEFUN([JOBPROF_SLURM_PREFIX], [
    AS_CASE([$with_slurm],
        [yes|''], [
            slurm_prefix=$(readlink -f "$(command -v srun)")
            slurm_prefix=${slurm_prefix%/bin/srun}
            test -r "$slurm_prefix/include/slurm/spank.h" || slurm_prefix=],
        [AS_IF([test -r "$with_slurm/include/slurm/spank.h"],
            [slurm_prefix=$(CDPATH= cd "$with_slurm" && pwd)],
            [AC_MSG_ERROR([--with-slurm: there is no $with_slurm/include/slurm/spank.h])])])
    test "$slurm_prefix" != /usr || slurm_prefix=
])

AC_DEFUN([JOBPROF_SLURM_FLAGS], [
    SLURM_CPPFLAGS="-isystem $slurm_prefix/include"
    slurm_library=$(ls "$slurm_prefix"/lib64/libslurm.so "$slurm_prefix"/lib/libslurm.so \
        "$slurm_prefix"/lib/*/libslurm.so 2>/dev/null | sed 1q)
    dnl Else the linker would take the system's library, which may be of another release.
    AS_IF([test -z "$slurm_library"],
        [AC_MSG_ERROR([$slurm_prefix has Slurm's headers, but no libslurm.so in lib or lib64])])
    dnl The finisher starts with an empty environment, so LD_LIBRARY_PATH would not reach it.
    SLURM_LDFLAGS="-L${slurm_library%/*} -Wl,-rpath,${slurm_library%/*}"
])

AC_DEFUN([JOBPROF_SLURM_TEST], [
    JOBPROF_SLURM_PREFIX
    AS_IF([test -n "$slurm_prefix"], [JOBPROF_SLURM_FLAGS])
    saved_cppflags=$CPPFLAGS
    saved_ldflags=$LDFLAGS
    CPPFLAGS="$SLURM_CPPFLAGS $CPPFLAGS"
    LDFLAGS="$SLURM_LDFLAGS $LDFLAGS"
    AC_CHECK_HEADER([slurm/spank.h], [AC_CHECK_LIB([slurm], [slurm_load_job], [have_slurm=yes])])
    AS_IF([test "$have_slurm" = yes], [
        AC_COMPUTE_INT([slurm_number], [SLURM_VERSION_NUMBER], [@%:@include <slurm/slurm.h>],
            [AC_MSG_ERROR([cannot read Slurm's version from slurm/slurm.h])])
        SLURM_RELEASE=$(printf '%d.%02d' $((slurm_number / 65536)) $((slurm_number / 256 % 256)))
    ])
    CPPFLAGS=$saved_cppflags
    LDFLAGS=$saved_ldflags
])

AC_DEFUN([JOBPROF_SLURM], [
    AC_ARG_WITH([slurm], [AS_HELP_STRING([--with-slurm=PREFIX],
        [the Slurm to build the plugin for (default: that of the srun in PATH, or the system's)])])
    JOBPROF_OPTIONAL([slurm], [The Slurm plugin], [libslurm-dev], [slurm-devel],
        [JOBPROF_SLURM_TEST], [, for Slurm $SLURM_RELEASE${slurm_prefix:+ in $slurm_prefix}])
    AC_SUBST([SLURM_CPPFLAGS])
    AC_SUBST([SLURM_LDFLAGS])
    AC_SUBST([SLURM_RELEASE])
])
