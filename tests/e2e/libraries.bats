#!/usr/bin/env bats
# Which libraries are the job's: those of its program, and not those that MPI only looks at.

bats_require_minimum_version 1.5.0
load helpers

SOURCES=$CHECKOUT/tests/programs/libraries

setup() {
    enter_new_folder
}

# library NAME OPTION...; it loads the library that OPENS names, if that is defined.
library() {
    gcc -shared -fPIC "$SOURCES/opens.c" -Wl,-soname,"$1",-rpath,"$PWD",--no-as-needed "${@:2}" -o "$1"
}

# program MPI OPTION...
program() {
    "mpicc.$1" "$SOURCES/program.c" -Wl,-rpath,"$PWD",--no-as-needed "${@:2}" -ldl -o program
}

# gpu_libraries COMMAND...; a UCX that is built for GPUs would take dlopen out of jobprof's sight.
gpu_libraries() {
    rm -rf jobprof-*/
    as_user env UCX_MEM_EVENTS=no jobprof run -- "$@" >&2 && summary '.runs[0].libraries.gpu | sort | join(" ")'
}

@test "the OpenCL that hwloc's plugin loads for Open MPI is named only if the program wants it too" {
    program openmpi
    [[ $(as_user env LD_DEBUG=files ./program 2>&1) == *"calling init: "*libOpenCL* ]] ||
        skip "this Open MPI does not load OpenCL"
    as_user srun --mpi=pmix -n2 --profile-mpi=summary ./program
    equal "$(summary '.runs[0].libraries')" '{"mpi":["libmpi.so.40"],"blas":[],"gpu":[],"python":[]}'
    equal "$(gpu_libraries mpirun.openmpi -n 1 ./program libOpenCL.so.1)" libOpenCL.so.1
}

@test "what MPI's libraries link or open is not the job's, until the program links or opens it" {
    library libcuda.so.1
    library libamdhip64.so.6
    library libcudart.so.12 '-DOPENS="libcuda.so.1"'
    library libsycl.so.8
    library libhwloc.so.99 '-DOPENS="libamdhip64.so.6"' ./libsycl.so.8
    library libuct_cuda.so.0 ./libcudart.so.12
    library libsolver.so ./libsycl.so.8
    library libmodel.so ./libsolver.so

    program mpich ./libhwloc.so.99
    equal "$(gpu_libraries ./program libuct_cuda.so.0) $(summary '.runs[0].libraries.mpi | length')" " 1"
    equal "$(gpu_libraries ./program libamdhip64.so.6)" libamdhip64.so.6
    equal "$(gpu_libraries ./program libmodel.so)" libsycl.so.8
    equal "$(gpu_libraries ./program libcudart.so.12)" "libcuda.so.1 libcudart.so.12"
    program mpich ./libhwloc.so.99 ./libmodel.so
    equal "$(gpu_libraries ./program)" libsycl.so.8
}

@test "dlopen still searches the path of the library that calls it" {
    as_user mkdir private
    (cd private && library libcuda.so.1 && library libopener.so '-DOPENS="libcuda.so.1"')
    program mpich
    equal "$(gpu_libraries ./program private/libopener.so)" libcuda.so.1
}
