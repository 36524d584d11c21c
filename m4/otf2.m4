dnl Only jobprof links it. Without it, OTF2 can be neither written nor read. Releases before 3.0 may
dnl have otf2-config and no pkg-config file.
AC_DEFUN([JOBPROF_OTF2], [
    AC_ARG_WITH([otf2], [AS_HELP_STRING([--without-otf2], [neither write nor read OTF2 archives])])
    have_otf2="no (install libopen-trace-format2-dev or otf2-devel)"
    AS_IF([test "$with_otf2" = no], [have_otf2=no],
        [PKG_CHECK_MODULES([OTF2], [otf2 >= 2.1], [have_otf2=yes], [
            AC_PATH_PROG([OTF2_CONFIG], [otf2-config])
            AS_IF([test -n "$OTF2_CONFIG"], [
                OTF2_CFLAGS=$("$OTF2_CONFIG" --cppflags)
                OTF2_LIBS="$("$OTF2_CONFIG" --ldflags) $("$OTF2_CONFIG" --libs)"
                have_otf2=yes])])])
    AS_IF([test "$with_otf2" = yes && test "$have_otf2" != yes],
        [AC_MSG_ERROR([--with-otf2 needs OTF2: install libopen-trace-format2-dev or otf2-devel])])
    AM_CONDITIONAL([HAVE_OTF2], [test "$have_otf2" = yes])
])
