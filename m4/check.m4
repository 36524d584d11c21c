dnl Only the unit tests need Check.
AC_DEFUN([JOBPROF_CHECK], [
    AC_ARG_WITH([check], [AS_HELP_STRING([--without-check], [leave the unit tests out of make check])])
    JOBPROF_OPTIONAL([check], [Unit tests], [check], [check-devel],
        [PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [:])])
])
