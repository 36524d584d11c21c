dnl Only jobprof-events links it. Without it, the vendors' event names and the hardware mode get a
dnl reason instead of a count.
AC_DEFUN([JOBPROF_LIBPFM], [
    AC_ARG_WITH([libpfm], [AS_HELP_STRING([--without-libpfm], [do not use libpfm4's event names])])
    have_libpfm="no (install libpfm4-dev or libpfm-devel)"
    AS_IF([test "$with_libpfm" = no], [have_libpfm=no],
        [AC_CHECK_HEADER([perfmon/pfmlib_perf_event.h],
            [AC_CHECK_LIB([pfm], [pfm_get_os_event_encoding], [have_libpfm=yes])])])
    AS_IF([test "$with_libpfm" = yes && test "$have_libpfm" != yes],
        [AC_MSG_ERROR([--with-libpfm needs libpfm4: install libpfm4-dev or libpfm-devel])])
    AM_CONDITIONAL([HAVE_LIBPFM], [test "$have_libpfm" = yes])
])
