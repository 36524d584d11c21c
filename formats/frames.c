#include "formats/frames.h"

#include "common/names.h"

static const struct {
    const char *name;
    const char *modules;
    const char *functions;
} kinds[KIND_COUNT] = {
    [KIND_PROGRAM] = {"program", "", ""},
    [KIND_MPI] = {"mpi",
                  "libmpi.* libmpi_* libmpich* libmpifort* libopen-pal* libopen-rte* mca_*.so "
                  "libopen_mpi* libmca_* libpmix* libuc[mpst].* libuct_* libfabric* libpsm* "
                  "backend-openmpi.so backend-mpich.so backend-abi.so",
                  "MPI_[A-Z]* PMPI_* MPIR_* MPID_* MPIDI_* ompi_* opal_* pmpi_* mpi_*_f08* "
                  "__wrap_*MPI_* jobprof_*MPI_*"},
    [KIND_OPENMP] = {"openmp",
                     "backend-openmp.so libgomp* libomp.* libomp-* libiomp* libnvomp* libcraymp*",
                     "GOMP_* gomp_* __kmp*"},
    [KIND_BLAS] = {"blas",
                   "libblas.* libcblas.* liblapack* libopenblas* libscipy_openblas* libflexiblas* "
                   "libblis* libflame* libmkl_* lib*atlas* libsci_* libarmpl* libessl* libnvpl_*",
                   "cblas_* mkl_* bli_* [sdcz]gemm_ [sdcz]gemv_ [sdcz]trsm_ [sdcz]syrk_ "
                   "[sdcz]axpy_ [sd]dot_ [sdcz]gemm_kernel*"},
    [KIND_GPU] = {"gpu", "libcuda.* libcudart* libamdhip* libhsa-runtime* libze_* libOpenCL.*", ""},
    [KIND_INTERPRETER] = {"interpreter",
                          "python python[23]* libpython* pypy* libpypy* perl perl5* libperl* "
                          "libR.so libjulia* libjvm.so liboctinterp* ruby libruby* lua5* liblua* "
                          "libtcl* node libnode* bash dash zsh awk [gm]awk",
                          "_PyEval_*"},
    [KIND_SYSTEM] = {"system",
                     "libc.so* libc-2* libm.so* libm-2* libmvec* libpthread* libdl[.-]* "
                     "librt[.-]* ld-* libstdc++* libc++* libgcc_s* libgfortran* libifcore* "
                     "libimf* libsvml* libintlc* libjobprof* ?vdso?",
                     "_start __libc_start_*"},
    [KIND_KERNEL] = {"kernel", "", ""},
};

const char *kind_name(enum kind kind)
{
    return kinds[kind].name;
}

enum kind kind_of_code(const char *function, const char *module, uint32_t flags)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (name_is_listed_exactly(kinds[kind].modules, module))
            return kind;
    }
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (name_is_listed_exactly(kinds[kind].functions, function))
            return kind;
    }
    return flags & FRAME_KERNEL      ? KIND_KERNEL
           : flags & FRAME_OF_HEADER ? KIND_SYSTEM
                                     : KIND_PROGRAM;
}

/* MPI and the GPU's driver have more libraries than any list. The others call the program back. */
enum kind kind_when_called(enum kind caller, enum kind own)
{
    if (caller == KIND_MPI || caller == KIND_GPU)
        return caller;
    if (own == KIND_SYSTEM)
        return caller == KIND_PROGRAM ? own : caller;
    if (own == KIND_KERNEL)
        return caller == KIND_OPENMP || caller == KIND_BLAS ? caller : own;
    return own;
}

bool is_jobprofs(const char *module)
{
    return g_str_has_prefix(module, "backend-") || g_str_has_prefix(module, "libjobprof");
}

bool is_users_frame(const struct part_frame *frame, enum kind kind)
{
    return kind == KIND_PROGRAM && frame->module[0] && !(frame->flags & FRAME_MARKS) &&
           !is_jobprofs(frame->module);
}

json_t *source_place(const char *function, const char *file, unsigned line)
{
    if (!function[0])
        return NULL;
    bool has_line = line && file[0] && !g_str_equal(file, HIDDEN_FILE);
    return json_pack("{s:o, s:o, s:o}", "function", summary_text(function), "file",
                     has_line ? summary_text(file) : json_null(), "line",
                     has_line ? json_integer(line) : json_null());
}

char *source_place_name(const json_t *place)
{
    if (!integer_at(place, "line"))
        return g_strdup(text_at(place, "function"));
    g_autofree char *file = g_path_get_basename(text_at(place, "file"));
    return g_strdup_printf("%s (%s:%lld)", text_at(place, "function"), file,
                           integer_at(place, "line"));
}
