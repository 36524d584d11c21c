#include "common/python.h"
#include "formats/frames.h"
#include "tests/unit/fixtures.h"

#define HEAP_START 0x10000
#define HEAP_WORDS 256

static const char *const modules_of_files[][3] = {
    {"/home/a/run/solver.py", "solver.py", "program"},
    {"/home/a/lib/python-tools/mesh.py", "mesh.py", "program"},
    {"/home/a/lib/python3-work/cohort/an.py", "an.py", "program"},
    {"/home/a/lib/python3.x/site-packages-old/an.py", "an.py", "program"},
    {"/e/lib/python3.14t/os.py", "os", "package"},
    {"<string>", "<string>", "program"},
    {"/e/lib/python3.12/site-packages/numpy/linalg/linalg.py", "numpy.linalg.linalg", "package"},
    {"/usr/lib/python3/dist-packages/yaml/__init__.py", "yaml", "package"},
    {"/usr/lib64/python3.9/json/decoder.py", "json.decoder", "package"},
    {"<frozen posixpath>", "<frozen posixpath>", "package"},
    {"<__array_function__ internals>", "<__array_function__ internals>", "package"},
    {"/home/a/python3_test.py", "python3_test.py", "program"},
};

START_TEST(a_scripts_file_is_the_users_or_a_packages_and_its_module_has_no_folder)
{
    struct script_line line = {"MPI_Start", .line = 7};
    g_strlcpy(line.file, modules_of_files[_i][0], sizeof line.file);
    struct part_frame frame = frame_of_script(&line);
    ck_assert_str_eq(frame.module, modules_of_files[_i][1]);
    ck_assert_str_eq(kind_name(kind_of_code(frame.function, frame.module, frame.flags)),
                     modules_of_files[_i][2]);
}
END_TEST

static uint64_t heap[HEAP_WORDS];
static unsigned reads;

static bool read_heap(struct memory *memory, uint64_t address, void *into, size_t size)
{
    (void)memory;
    reads++;
    if (address - HEAP_START > sizeof heap - size)
        return false;
    memcpy(into, (char *)heap + (address - HEAP_START), size);
    return true;
}

/* The heap's first word is the version, and the runtime follows. */
static uint64_t address_of(const struct symbols *symbols, const char *name)
{
    (void)symbols;
    return g_str_equal(name, "Py_Version")     ? HEAP_START
           : g_str_equal(name, PYTHON_RUNTIME) ? HEAP_START + 8
           : g_str_equal(name, "PyCode_Type")  ? HEAP_START + 64
                                               : 0;
}

/* Few addresses, so that lists run in circles and objects often have the right type. */
static void fill_heap(GRand *random, unsigned minor)
{
    for (size_t i = 0; i < HEAP_WORDS; i++) {
        int way = g_rand_int_range(random, 0, 10);
        heap[i] = way < 8   ? HEAP_START + 64 * (uint64_t)g_rand_int_range(random, 1, 4)
                  : way < 9 ? (uint64_t)g_rand_int_range(random, 0, 600)
                            : (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    }
    heap[0] = 3 << 24 | minor << 16;
}

START_TEST(memory_that_is_nonsense_gives_a_bounded_walk_and_terminated_names)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    unsigned described = 0;
    for (int round = 0; round < 300; round++) {
        struct memory memory = {.read = read_heap};
        struct python python;
        struct script_position positions[16];
        fill_heap(random, _i);
        ck_assert(python_open(&python, &memory, &(struct symbols){address_of}));
        reads = 0;
        python_find_thread(&python, &memory, 1);
        memory.has_failed = false;
        size_t count = python_stack(&python, &memory, HEAP_START + 64, positions, 16);
        for (size_t i = 0; i < count; i++, described++) {
            struct script_line line;
            memset(&line, 'x', sizeof line);
            memory.has_failed = false;
            python_describe(&python, &memory, &positions[i], &line);
            ck_assert(memchr(line.function, 0, sizeof line.function));
            ck_assert(memchr(line.file, 0, sizeof line.file));
        }
        ck_assert_uint_lt(reads, 50000);
    }
    ck_assert_uint_gt(described, 0);
}
END_TEST

START_TEST(a_version_that_is_too_old_or_too_new_or_lacks_its_cookie_is_not_read)
{
    static const unsigned minors[] = {7, 13, 15};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    fill_heap(random, minors[_i]);
    ck_assert(!python_open(&(struct python){0}, &(struct memory){.read = read_heap},
                           &(struct symbols){address_of}));
}
END_TEST

void add_script_tests(TCase *tests)
{
    tcase_add_loop_test(tests,
                        a_scripts_file_is_the_users_or_a_packages_and_its_module_has_no_folder, 0,
                        G_N_ELEMENTS(modules_of_files));
    tcase_add_loop_test(tests, memory_that_is_nonsense_gives_a_bounded_walk_and_terminated_names, 8,
                        13);
    tcase_add_loop_test(tests, a_version_that_is_too_old_or_too_new_or_lacks_its_cookie_is_not_read,
                        0, 3);
}
