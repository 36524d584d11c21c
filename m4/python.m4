dnl Python generates the wrappers. Nothing that is installed needs it.
AC_DEFUN([JOBPROF_PYTHON], [
    AC_PATH_PROG([PYTHON], [python3])
    AS_IF([! "${PYTHON:-false}" -c 'import sys; sys.exit(sys.version_info < (3, 6))'],
        [JOBPROF_LACKS([Python 3.6 or later], [python3], [python3])])
])
