AC_DEFUN([JOBPROF_ZSTD], [
    PKG_CHECK_MODULES([ZSTD], [libzstd >= 1.4.0], [],
        [JOBPROF_LACKS([zstd 1.4 or later], [libzstd-dev], [libzstd-devel])])
])
