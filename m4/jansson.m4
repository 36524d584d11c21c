AC_DEFUN([JOBPROF_JANSSON], [
    PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11], [],
        [JOBPROF_LACKS([Jansson 2.11 or later], [libjansson-dev], [jansson-devel])])
])
