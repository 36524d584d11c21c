AC_DEFUN([JOBPROF_GLIB], [
    PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.56], [],
        [JOBPROF_LACKS([GLib 2.56 or later], [libglib2.0-dev], [glib2-devel])])
    dnl The compiler then refuses what RHEL 8's release lacks.
    GLIB_CFLAGS="$GLIB_CFLAGS -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56"
    GLIB_CFLAGS="$GLIB_CFLAGS -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56"
])
