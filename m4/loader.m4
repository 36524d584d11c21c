dnl LD_PRELOAD names the front library with the loader's $LIB, which differs between distributions
dnl and between 64-bit and 32-bit programs.
AC_DEFUN([JOBPROF_LOADER], [
    AC_ARG_VAR([NATIVE_LIB], [what the loader makes of $LIB, such as lib64])
    AC_MSG_CHECKING([what the loader makes of \$LIB])
    AS_IF([test -z "$NATIVE_LIB" && test "$cross_compiling" != yes], [
        NATIVE_LIB=`LD_DEBUG=libs LD_LIBRARY_PATH='/probe/$LIB' /bin/sh -c : 2>&1 |
            sed -n 's|.*[[=:]]/probe/\([[^:[:space:]]]*\)[[[:space:]]]*(LD_LIBRARY_PATH).*|\1|p' |
            sed 1q`
    ])
    AC_MSG_RESULT([$NATIVE_LIB])
    AS_IF([test -z "$NATIVE_LIB" && test "$with_node" != no],
        [AC_MSG_ERROR([no glibc loader to ask, as when cross-compiling
  Set NATIVE_LIB, such as lib64 or lib/aarch64-linux-gnu.])])
    AC_DEFINE_UNQUOTED([NATIVE_LIB], ["$NATIVE_LIB"], [What the loader makes of $LIB.])

    dnl An empty library needs no 32-bit C library to build.
    AC_MSG_CHECKING([whether an empty 32-bit library can be built])
    have_stub32=no
    AS_IF([$CC -m32 -shared -nostdlib -x c /dev/null -o conftest.so 2>&AS_MESSAGE_LOG_FD],
        [have_stub32=yes])
    rm -f conftest.so
    AC_MSG_RESULT([$have_stub32])
    AM_CONDITIONAL([HAVE_STUB32], [test "$have_stub32" = yes])
])
