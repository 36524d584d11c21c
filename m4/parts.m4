dnl The table that configure ends with. Each dependency's macro adds a row. One that is missing does
dnl not stop configure at once, so that a single run names all the packages to install.

dnl JOBPROF_ROW(PART, STATE)
AC_DEFUN([JOBPROF_ROW], [
    parts_table="$parts_table
$(printf '  %-38s %s' "$1" "$2")"
])

dnl JOBPROF_MISSING(PART, STATE, DEBIAN-PACKAGES, RHEL-PACKAGES)
AC_DEFUN([JOBPROF_MISSING], [
    JOBPROF_ROW([$1], [$2])
    JOBPROF_ROW([], [  Debian: $3])
    JOBPROF_ROW([], [  RHEL:   $4])
])

dnl JOBPROF_LACKS(PART, DEBIAN-PACKAGES, RHEL-PACKAGES), for what the build cannot do without.
AC_DEFUN([JOBPROF_LACKS], [
    JOBPROF_MISSING([$1], [MISSING], [$2], [$3])
    lacking_debian="$lacking_debian $2"
    lacking_rhel="$lacking_rhel $3"
])

dnl JOBPROF_OPTIONAL(name, PART, DEBIAN-PACKAGES, RHEL-PACKAGES, TEST, [REMARK])
dnl Unless --without-name was given, runs TEST, which sets have_name to yes if the part can be
dnl built. Defines the conditional HAVE_NAME.
AC_DEFUN([JOBPROF_OPTIONAL], [
    have_$1=no
    AS_IF([test "$with_$1" != no], [$5])
    AS_IF([test "$have_$1" = yes], [JOBPROF_ROW([$2], [yes$6])],
        [test "$with_$1" = no], [JOBPROF_ROW([$2], [no, as asked])],
        [test -n "$with_$1"], [JOBPROF_LACKS([$2], [$3], [$4])],
        [JOBPROF_MISSING([$2], [no; it needs], [$3], [$4])])
    AM_CONDITIONAL([HAVE_]m4_toupper([$1]), [test "$have_$1" = yes])
])

AC_DEFUN([JOBPROF_PRINT_TABLE], [
    printf '\n%s will be built with:\n%s\n\n' "$PACKAGE_STRING" "$parts_table" >&AS_MESSAGE_FD
])

AC_DEFUN([JOBPROF_STOP_IF_LACKING], [
    AS_IF([test -n "$lacking_debian"], [
        JOBPROF_PRINT_TABLE
        AC_MSG_ERROR([something that is needed, or was asked for, is missing or too old
  On Debian: apt-get install$lacking_debian
  On RHEL:   dnf install$lacking_rhel])
    ])
])

dnl The plugin, the command and their helpers are the node's parts.
AC_DEFUN([JOBPROF_NODE], [
    AC_ARG_WITH([node], [AS_HELP_STRING([--without-node], [build jobprof-server alone])])
    AS_IF([test "$with_node" != no], [JOBPROF_ROW([jobprof and its helpers], [yes])], [
        AS_IF([test "$with_server" = no],
            [AC_MSG_ERROR([--without-node and --without-server leave nothing to build])])
        JOBPROF_ROW([jobprof and its helpers], [no, as asked])
        with_server=yes
        for node_option in slurm mpicc libcurl libdw libpfm otf2 check; do
            AS_VAR_SET([with_$node_option], [no])
        done
    ])
    AM_CONDITIONAL([HAVE_NODE], [test "$with_node" != no])
])
