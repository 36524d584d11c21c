dnl Only jobprof-events links it. Without it, the vendors' event names and the hardware mode get a
dnl reason instead of a count.
AC_DEFUN([JOBPROF_LIBPFM], [
    AC_ARG_WITH([libpfm], [AS_HELP_STRING([--without-libpfm], [do not use libpfm4's event names])])
    JOBPROF_OPTIONAL([libpfm], [The CPUs' own event names], [libpfm4-dev], [libpfm-devel],
        [AC_CHECK_HEADER([perfmon/pfmlib_perf_event.h],
            [AC_CHECK_LIB([pfm], [pfm_get_os_event_encoding], [have_libpfm=yes])])])
])
