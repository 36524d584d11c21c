#include "formats/frames.h"

#include "common/common.h"
#include "common/names.h"
#include "formats/script.h"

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
    [KIND_PACKAGE] = {"package", "", ""},
    [KIND_DISTRIBUTED] = {"distributed", "libgloo*", "c10d::* gloo::*"},
};

const char *kind_name(enum kind kind)
{
    return kinds[kind].name;
}

enum kind kind_of_code(const char *function, const char *module, uint32_t flags)
{
    if (flags & FRAME_OF_SCRIPT)
        return flags & FRAME_OF_PACKAGE ? KIND_PACKAGE : KIND_PROGRAM;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (name_is_listed_exactly(kinds[kind].modules, module))
            return kind;
    }
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (name_is_listed_exactly(kinds[kind].functions, function))
            return kind;
    }
    return flags & FRAME_KERNEL       ? KIND_KERNEL
           : flags & FRAME_OF_HEADER  ? KIND_SYSTEM
           : flags & FRAME_OF_PACKAGE ? KIND_PACKAGE
                                      : KIND_PROGRAM;
}

/* MPI and the GPU's driver have more libraries than any list. The others call the program back. */
enum kind kind_when_called(enum kind caller, enum kind own)
{
    if (caller == KIND_MPI || caller == KIND_GPU || caller == KIND_DISTRIBUTED)
        return caller;
    if (own == KIND_SYSTEM)
        return caller == KIND_PROGRAM ? own : caller;
    if (own == KIND_PACKAGE && caller == KIND_BLAS)
        return caller;
    if (own == KIND_KERNEL)
        return caller == KIND_OPENMP || caller == KIND_BLAS ? caller : own;
    return own;
}

bool is_runtime(enum kind kind)
{
    return kind == KIND_MPI || kind == KIND_OPENMP || kind == KIND_DISTRIBUTED;
}

/* What follows the last folder that Python or R finds packages in, or NULL. */
static const char *path_in_packages(const char *path)
{
    static const char *const folders[] = {"/site-packages/", "/dist-packages/", "/site-library/",
                                          "/R/library/"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        const char *folder = g_strrstr(path, folders[i]);
        if (folder)
            return folder + strlen(folders[i]);
    }
    const char *own = g_strrstr(path, "/lib/python3.");
    own = own ? own : g_strrstr(path, "/lib64/python3.");
    const char *end = own ? strchr(own, '.') + 1 : "";
    end += strspn(end, "0123456789t");
    return *end == '/' ? end + 1 : NULL;
}

/* Python's frozen modules and the code that packages generate have names in angle brackets. */
bool is_package_file(const char *path)
{
    return path_in_packages(path) ||
           (*path == '<' && !name_is_listed_exactly("<string> <stdin> <ipython* " R_SCRIPT, path));
}

static void cut_suffix(char *text, const char *suffix)
{
    if (g_str_has_suffix(text, suffix))
        text[strlen(text) - strlen(suffix)] = '\0';
}

struct part_frame frame_of_script(const struct script_line *line)
{
    struct part_frame frame = {.flags = FRAME_OF_SCRIPT |
                                        (is_package_file(line->file) ? FRAME_OF_PACKAGE : 0U),
                               .line = line->line};
    const char *imported = path_in_packages(line->file);
    g_autofree char *name = g_path_get_basename(line->file);
    g_strlcpy(frame.function, line->function, sizeof frame.function);
    g_strlcpy(frame.module, imported ? imported : name, sizeof frame.module);
    if (imported) {
        cut_suffix(frame.module, ".py");
        cut_suffix(frame.module, "/__init__");
        g_strdelimit(frame.module, "/", '.');
    }
    if (line->line)
        g_strlcpy(frame.file, line->file + excess(strlen(line->file), sizeof frame.file - 1),
                  sizeof frame.file);
    return frame;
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
