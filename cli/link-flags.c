#include <stdlib.h>

#include "cli/command.h"
#include "common/install.h"

#define USUAL_COMPILER "mpicc"
#define FUNCTION_OPTION "--undefined=PMPI_"

/* By a macro of its mpi.h, as m4/mpi.m4 tells them apart. The first that fits decides. */
static const struct mpi {
    const char *abi;
    const char *macro;
    const char *description;
} mpis[] = {
    {"openmpi", "OPEN_MPI", "Open MPI"},
    {"mpich", "MPICH_NUMVERSION", "MPICH, Intel MPI, MVAPICH and Cray MPICH"},
    {"abi", "MPI_ABI_VERSION", "any MPI with the standard ABI"},
};

static void print_options(void)
{
    puts("  --mpicc=COMPILER  the C compiler of the program's MPI (default: $MPICC, or mpicc)\n"
         "  --abi=ABI         ask no compiler, and take this ABI\n\n"
         "ABIs:");
    for (size_t i = 0; i < G_N_ELEMENTS(mpis); i++)
        printf("  %-8s %s\n", mpis[i].abi, mpis[i].description);
    puts("\nPut the flags before MPI's own libraries, as in\n"
         "  mpicc -static -o solver *.o $(jobprof link-flags)\n"
         "Without a profile the program then runs as before. Link it again after an\n"
         "upgrade of jobprof.");
}

static const struct mpi *mpi_named(const char *abi)
{
    for (size_t i = 0; i < G_N_ELEMENTS(mpis); i++) {
        if (g_str_equal(mpis[i].abi, abi))
            return &mpis[i];
    }
    refuse_usage(&link_flags_command, "unknown ABI \"%s\"", abi);
}

/* The compiler's mpi.h, preprocessed and with its macros, for g_free. */
static char *read_header(const char *compiler, struct error *err)
{
    static const char *const options[] = {"-E", "-dD", "-x", "c", "-include", "mpi.h", "/dev/null"};
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) command = g_ptr_array_new();
    g_shell_parse_argv(compiler, NULL, &words, &error);
    for (char **word = words; word && *word; word++)
        g_ptr_array_add(command, *word);
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        g_ptr_array_add(command, (char *)options[i]);
    g_ptr_array_add(command, NULL);
    g_autofree char *header = NULL;
    int status = 0;
    if (error || !g_spawn_sync(NULL, (char **)command->pdata, NULL,
                               G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                               &header, NULL, &status, &error))
        fail(err, "\"%s\" cannot be run", compiler);
    else if (status != 0)
        fail(err, "\"%s\" finds no mpi.h", compiler);
    else
        return g_steal_pointer(&header);
    return NULL;
}

static const struct mpi *mpi_of_header(const char *header, const char *compiler, struct error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(mpis); i++) {
        g_autofree char *definition = g_strdup_printf("#define %s ", mpis[i].macro);
        if (strstr(header, definition))
            return &mpis[i];
    }
    fail(err, "the mpi.h of \"%s\" is of none that jobprof knows", compiler);
    return NULL;
}

/* Whether a line of the options is for a function that the header does not declare. */
static bool is_for_absent_function(const char *line, const char *header)
{
    if (!g_str_has_prefix(line, FUNCTION_OPTION))
        return false;
    const char *start = strstr(line, "MPI_");
    g_autofree char *name = g_strndup(start, strcspn(start, " "));
    for (const char *found = header; (found = strstr(found, name)); found++) {
        const char *next = found + strlen(name);
        if (next[strspn(next, " \t\n")] == '(')
            return false;
    }
    return true;
}

/* A link fails if the options name a function that the MPI lacks. So for one that is older than the
 * MPI that jobprof was built with, the others are spelled out. Else this gives NULL. */
static char *options_for_older_mpi(const char *options, const char *header)
{
    g_auto(GStrv) lines = g_strsplit(options, "\n", -1);
    g_autoptr(GString) kept = g_string_new(NULL);
    bool is_older = false;
    for (char **line = lines; *line && **line; line++) {
        if (is_for_absent_function(*line, header))
            is_older = true;
        else
            g_string_append_printf(kept, "-Wl,%s ", g_strdelimit(*line, " ", ','));
    }
    return is_older ? g_strdup(g_strchomp(kept->str)) : NULL;
}

/* The header may be NULL. */
static int print_flags(const struct mpi *mpi, const char *header)
{
    char folder[PATH_MAX];
    struct error err;
    install_locate("/proc/self/exe", BINDIR, PKGLIBDIR "/static", folder);
    g_autofree char *archive = g_strdup_printf("%s/libjobprof-%s.a", folder, mpi->abi);
    g_autofree char *path = g_strdup_printf("%s/%s.options", folder, mpi->abi);
    g_autofree char *options = NULL;
    if (!g_file_test(archive, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(path, &options, NULL, NULL)) {
        fail(&err, "%s has nothing for %s; ask the admins to build jobprof with its compiler",
             folder, mpi->description);
        return failure(&err);
    }
    if (strpbrk(folder, " \t\n,")) {
        fail(&err, "a link line cannot name %s, which has a space or a comma", folder);
        return failure(&err);
    }
    g_autofree char *spelled_out = header ? options_for_older_mpi(options, header) : NULL;
    printf("%s%s %s -lpthread\n", spelled_out ? "" : "-Wl,@", spelled_out ? spelled_out : path,
           archive);
    return EXIT_SUCCESS;
}

static int link_flags(int argc, char **argv)
{
    static const struct option options[] = {
        {"mpicc", required_argument, NULL, 'c'},
        {"abi", required_argument, NULL, 'a'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *compiler = NULL;
    const struct mpi *mpi = NULL;
    for (int option;
         (option = next_option(&link_flags_command, argc, argv, ":h", options)) != -1;) {
        if (option == 'c')
            compiler = optarg;
        else
            mpi = mpi_named(optarg);
    }
    if (optind < argc)
        refuse_usage(&link_flags_command, "link-flags takes no argument but its options");
    if (mpi && compiler)
        refuse_usage(&link_flags_command, "give --mpicc or --abi, and not both");
    if (mpi)
        return print_flags(mpi, NULL);

    const char *preferred = getenv("MPICC");
    if (!compiler)
        compiler = preferred && *preferred ? preferred : USUAL_COMPILER;
    struct error err;
    g_autofree char *header = read_header(compiler, &err);
    mpi = header ? mpi_of_header(header, compiler, &err) : NULL;
    if (mpi)
        return print_flags(mpi, header);
    tell("cannot tell which MPI the program uses: %s", err.text);
    tell("load its module, or name its C compiler with --mpicc=COMPILER or its ABI with --abi=ABI");
    return EXIT_FAILURE;
}

const struct command link_flags_command = {
    .name = "link-flags",
    .arguments = "[--mpicc=COMPILER|--abi=ABI]",
    .summary = "Print what to add to the link line of a program whose MPI is static.",
    .print_options = print_options,
    .run = link_flags,
};
