dnl Before AC_PROG_CC, which would stop without naming a package.
AC_DEFUN([JOBPROF_COMPILER], [
    AS_IF([test -z "$CC$host_alias" && ! { command -v gcc || command -v cc; } >/dev/null],
        [AC_MSG_ERROR([there is no C compiler
  On Debian: apt-get install build-essential
  On RHEL:   dnf install gcc make])])
])

AC_DEFUN([JOBPROF_PKG_CONFIG], [
    m4_ifndef([PKG_PROG_PKG_CONFIG],
        [m4_fatal([pkg.m4 is missing: install pkg-config on Debian, or pkgconf-pkg-config on RHEL])])
    PKG_PROG_PKG_CONFIG
    AS_IF([test -z "$PKG_CONFIG"], [JOBPROF_LACKS([pkg-config], [pkg-config], [pkgconf-pkg-config])])
])

dnl install(1) removes a file and then writes the new one, and a job that starts a process meanwhile
dnl would find no library to preload, or half of one. install-sh renames a whole copy into place.
AC_DEFUN([JOBPROF_INSTALL_BY_RENAME], [
    INSTALL_PROGRAM='${install_sh} -c'
    INSTALL_DATA='${install_sh} -c -m 644'
])
