dnl Only jobprof links it. Without it, OTF2 can be neither written nor read. Releases before 3.0 may
dnl have otf2-config and no pkg-config file.
AC_DEFUN([JOBPROF_OTF2], [
    AC_ARG_WITH([otf2], [AS_HELP_STRING([--without-otf2], [neither write nor read OTF2 archives])])
    JOBPROF_OPTIONAL([otf2], [OTF2 traces], [libopen-trace-format2-dev], [otf2-devel],
        [PKG_CHECK_MODULES([OTF2], [otf2 >= 2.1], [have_otf2=yes], [
            AC_PATH_PROG([OTF2_CONFIG], [otf2-config])
            AS_IF([test -n "$OTF2_CONFIG"], [
                OTF2_CFLAGS=$("$OTF2_CONFIG" --cppflags)
                OTF2_LIBS="$("$OTF2_CONFIG" --ldflags) $("$OTF2_CONFIG" --libs)"
                have_otf2=yes])])])
])
