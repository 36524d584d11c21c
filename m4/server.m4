dnl Only the machine that runs jobprof-server needs these, so the rest builds without them.
AC_DEFUN([JOBPROF_SERVER], [
    AC_ARG_WITH([server], [AS_HELP_STRING([--without-server], [do not build jobprof-server])])
    JOBPROF_OPTIONAL([server], [jobprof-server],
        [libmicrohttpd-dev libsqlite3-dev], [libmicrohttpd-devel sqlite-devel],
        [PKG_CHECK_MODULES([SERVER], [libmicrohttpd >= 0.9.59 sqlite3 >= 3.26],
            [have_server=yes], [:])])

    AC_ARG_WITH([postgresql],
        [AS_HELP_STRING([--without-postgresql], [build jobprof-server for SQLite alone])])
    AS_IF([test "$with_server" = no], [with_postgresql=no])
    JOBPROF_OPTIONAL([postgresql], [PostgreSQL, for jobprof-server], [libpq-dev], [libpq-devel],
        [PKG_CHECK_MODULES([LIBPQ], [libpq >= 10], [have_postgresql=yes], [:])])
    AS_IF([test "$have_postgresql" = yes],
        [AC_DEFINE([HAVE_LIBPQ], [1], [Define if jobprof-server can use PostgreSQL.])])
])
