dnl Only jobprof-upload links libcurl. Without it the rest is built, and `jobprof check` says so.
AC_DEFUN([JOBPROF_UPLOADER], [
    AC_ARG_WITH([libcurl], [AS_HELP_STRING([--without-libcurl], [do not build jobprof-upload])])
    JOBPROF_OPTIONAL([libcurl], [jobprof-upload], [libcurl4-openssl-dev], [libcurl-devel],
        [PKG_CHECK_MODULES([LIBCURL], [libcurl >= 7.61], [have_libcurl=yes], [:])])
    AS_IF([test "$have_libcurl" = yes], [has_uploader=1], [has_uploader=0])
    AC_DEFINE_UNQUOTED([HAVE_UPLOADER], [$has_uploader], [1 if jobprof-upload is built, else 0.])
])
