dnl A back end needs only an MPI's header. Each ABI gets the first compiler that has it.

dnl JOBPROF_MPI_ADD(name, PREFIX)
AC_DEFUN([JOBPROF_MPI_ADD], [
    AS_IF([test "$mpi_abi" = $1 && test -z "$have_$1"], [
        have_$1=yes
        $2_CPPFLAGS=$mpi_flags
        $1_compiler=$mpi_compiler
    ])
    AC_SUBST([$2_CPPFLAGS])
])

dnl JOBPROF_MPI_ROW(name, PART, DEBIAN-PACKAGE, RHEL-PACKAGE)
AC_DEFUN([JOBPROF_MPI_ROW], [
    AS_IF([test -n "$have_$1"], [JOBPROF_ROW([$2], [yes, from $$1_compiler])],
        [test "$with_mpicc" != yes], [JOBPROF_ROW([$2], [no, as asked])],
        [JOBPROF_MISSING([$2], [no; it needs], [$3], [$4])])
])

AC_DEFUN([JOBPROF_MPI], [
    AC_ARG_WITH([mpicc],
        [AS_HELP_STRING([--with-mpicc="COMPILER..."],
            [the MPI compilers to build back ends for (default: those in PATH)])],
        [], [with_mpicc=yes])
    AS_CASE([$with_mpicc],
        [yes], [mpi_compilers="mpicc mpicc.openmpi mpicc.mpich mpicc_abi"
            dnl RHEL keeps its compilers out of PATH until a module is loaded.
            mpi_compilers="$mpi_compilers /usr/lib64/openmpi/bin/mpicc /usr/lib64/mpich/bin/mpicc"],
        [no], [mpi_compilers=],
        [mpi_compilers=`echo "$with_mpicc" | tr , ' '`])

    for mpi_compiler in $mpi_compilers; do
        AS_IF([! command -v "$mpi_compiler" >/dev/null], [
            test "$with_mpicc" = yes && continue
            AC_MSG_ERROR([--with-mpicc: there is no program $mpi_compiler])
        ])
        AC_MSG_CHECKING([the ABI of $mpi_compiler])
        mpi_flags=
        for mpi_word in `$mpi_compiler -show 2>/dev/null`; do
            AS_CASE([$mpi_word],
                [-I*], [mpi_flags="$mpi_flags -isystem ${mpi_word@%:@-I}"],
                [-DMPI_ABI*], [mpi_flags="$mpi_flags $mpi_word"])
        done
        mpi_macros=
        AS_IF([test -n "$mpi_flags"],
            [mpi_macros=`echo '@%:@include <mpi.h>' | $CPP $mpi_flags -dM - 2>&AS_MESSAGE_LOG_FD`])
        AS_CASE([$mpi_macros],
            [*"define OPEN_MPI "*], [mpi_abi=openmpi],
            [*"define MPICH_NUMVERSION "*], [mpi_abi=mpich],
            [*"define MPI_ABI_VERSION "*], [mpi_abi=abi],
            [mpi_abi=none])
        AC_MSG_RESULT([$mpi_abi])
        AS_IF([test "$mpi_abi" = none && test "$with_mpicc" != yes],
            [AC_MSG_ERROR([$mpi_compiler is not the compiler of an MPI that jobprof knows])])
        JOBPROF_MPI_ADD([openmpi], [OPENMPI])
        JOBPROF_MPI_ADD([mpich], [MPICH])
        JOBPROF_MPI_ADD([abi], [ABI])
    done
    JOBPROF_MPI_ROW([openmpi], [Open MPI], [libopenmpi-dev], [openmpi-devel])
    JOBPROF_MPI_ROW([mpich], [MPICH, Intel MPI and MVAPICH], [libmpich-dev], [mpich-devel])
    dnl Neither distribution has a package with this ABI.
    AS_IF([test -n "$have_abi"], [JOBPROF_ROW([MPI's standard ABI], [yes, from $abi_compiler])])
    AM_CONDITIONAL([HAVE_OPENMPI], [test -n "$have_openmpi"])
    AM_CONDITIONAL([HAVE_MPICH], [test -n "$have_mpich"])
    AM_CONDITIONAL([HAVE_ABI], [test -n "$have_abi"])
])
