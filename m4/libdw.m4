dnl Only jobprof-symbols links these. Without them, call sites are given by module and offset.
AC_DEFUN([JOBPROF_LIBDW], [
    have_libdw="no (install libdw-dev and libiberty-dev, or elfutils-devel and binutils-devel)"
    PKG_CHECK_MODULES([LIBDW], [libdw >= 0.170],
        [AC_CHECK_LIB([iberty], [cplus_demangle_v3], [have_libdw=yes])], [:])
    AM_CONDITIONAL([HAVE_LIBDW], [test "$have_libdw" = yes])
])
