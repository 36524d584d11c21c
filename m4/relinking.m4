dnl What it takes to make the archives of `jobprof link-flags`.
AC_DEFUN([JOBPROF_RELINKING], [
    AC_CHECK_TOOL([NM], [nm], [nm])
    AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
    dnl GNU ld has the option from 2.35 on.
    AC_MSG_CHECKING([whether the linker can export single symbols])
    relinking_ldflags=$LDFLAGS
    LDFLAGS="$LDFLAGS -Wl,--export-dynamic-symbol=main"
    AC_LINK_IFELSE([AC_LANG_PROGRAM], [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no]); LINKED_OPTIONS=--export-all])
    LDFLAGS=$relinking_ldflags
    AC_SUBST([LINKED_OPTIONS])
])
