dnl Only the machine that runs jobprof-server needs these, so the rest builds without them.
AC_DEFUN([JOBPROF_SERVER], [
    AC_ARG_WITH([server], [AS_HELP_STRING([--without-server], [do not build jobprof-server])])
    AC_ARG_WITH([postgresql],
        [AS_HELP_STRING([--without-postgresql], [build jobprof-server for SQLite alone])])

    have_server=no
    server_advice="install libmicrohttpd-dev and libsqlite3-dev, or libmicrohttpd-devel and sqlite-devel"
    AS_IF([test "$with_server" != no],
        [PKG_CHECK_MODULES([SERVER], [libmicrohttpd >= 0.9.59 sqlite3 >= 3.26],
            [have_server=yes], [have_server="no ($server_advice)"])])
    AS_IF([test "$with_server" = yes && test "$have_server" != yes],
        [AC_MSG_ERROR([--with-server needs libmicrohttpd and SQLite: $server_advice])])
    AM_CONDITIONAL([HAVE_SERVER], [test "$have_server" = yes])

    have_postgresql=no
    AS_IF([test "$with_postgresql" != no],
        [PKG_CHECK_MODULES([LIBPQ], [libpq >= 10], [have_postgresql=yes],
            [have_postgresql="no (install libpq-dev or libpq-devel)"])])
    AS_IF([test "$with_postgresql" = yes && test "$have_postgresql" != yes],
        [AC_MSG_ERROR([--with-postgresql needs libpq: install libpq-dev or libpq-devel])])
    AS_IF([test "$have_postgresql" = yes],
        [AC_DEFINE([HAVE_LIBPQ], [1], [Define if jobprof-server can use PostgreSQL.])])
    AM_CONDITIONAL([HAVE_LIBPQ], [test "$have_postgresql" = yes])
])
