AC_DEFUN([JOBPROF_LIBELF], [
    AS_IF([test "$with_node" != no],
        [PKG_CHECK_MODULES([LIBELF], [libelf >= 0.170], [],
            [JOBPROF_LACKS([libelf 0.170 or later], [libelf-dev], [elfutils-libelf-devel])])])
])
