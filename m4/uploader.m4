dnl Only jobprof-upload links libcurl. Without it the rest is built, and `jobprof check` says so.
AC_DEFUN([JOBPROF_UPLOADER], [
    AC_ARG_WITH([libcurl], [AS_HELP_STRING([--without-libcurl], [do not build jobprof-upload])])
    have_uploader=no
    AS_IF([test "$with_libcurl" != no],
        [PKG_CHECK_MODULES([LIBCURL], [libcurl >= 7.61], [have_uploader=yes],
            [have_uploader="no (install libcurl4-openssl-dev or libcurl-devel)"])])
    AS_IF([test "$with_libcurl" = yes && test "$have_uploader" != yes],
        [AC_MSG_ERROR([--with-libcurl needs libcurl 7.61 or later: install libcurl4-openssl-dev or libcurl-devel])])
    AC_DEFINE_UNQUOTED([HAVE_UPLOADER], [$(test "$have_uploader" = yes && echo 1 || echo 0)],
        [1 if jobprof-upload is built, else 0.])
    AM_CONDITIONAL([HAVE_UPLOADER], [test "$have_uploader" = yes])
])
