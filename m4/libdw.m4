dnl Only jobprof-symbols and jobprof-sampler link these. Without them, call sites are given by module
dnl and offset, and the sample mode gives a reason.
AC_DEFUN([JOBPROF_LIBDW], [
    AC_ARG_WITH([libdw],
        [AS_HELP_STRING([--without-libdw], [leave out the names of call sites, and the sample mode])])
    JOBPROF_OPTIONAL([libdw], [Names of call sites, and hot spots],
        [libdw-dev libiberty-dev], [elfutils-devel binutils-devel],
        [PKG_CHECK_MODULES([LIBDW], [libdw >= 0.170],
            [AC_CHECK_LIB([iberty], [cplus_demangle_v3], [have_libdw=yes])], [:])])
])
