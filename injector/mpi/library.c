#include "injector/mpi/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "common/filter.h"
#include "injector/core/side_stack.h"

struct real_functions real;

static struct object mpi_library;

#ifdef BACKEND_OPENMPI
struct abi_objects abi_objects;

static int read_program(struct dl_phdr_info *info, size_t size, void *program)
{
    (void)size;
    return object_read(program, info) ? 1 : -1;
}

/* The library that defines Open MPI's objects. From release 6 on that is not the one with the MPI
 * functions, but libopen_mpi, which it shares with the standard ABI. */
static struct object core;

static int find_core(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    return object_read(&core, info) && strstr(core.soname, "libopen_mpi") &&
           object_symbol(&core, "ompi_mpi_comm_world");
}

/* A program that names one of the library's objects may have its own copy, which all then use. */
static void *shared_object(const char *name)
{
    struct object program;
    void *copy = NULL;
    if (dl_iterate_phdr(read_program, &program) == 1)
        copy = object_address(&program, name);
    return copy ? copy : object_address(&core, name);
}

static bool find_abi_objects(const struct object *library)
{
    core = *library;
    if (!object_symbol(library, "ompi_mpi_comm_world") && !dl_iterate_phdr(find_core, NULL))
        return false;
    abi_objects.ompi_mpi_comm_world = shared_object("ompi_mpi_comm_world");
    abi_objects.ompi_mpi_comm_self = shared_object("ompi_mpi_comm_self");
    abi_objects.ompi_mpi_comm_null = shared_object("ompi_mpi_comm_null");
    abi_objects.ompi_mpi_op_no_op = shared_object("ompi_mpi_op_no_op");
    abi_objects.ompi_request_null = shared_object("ompi_request_null");
    abi_objects.ompi_message_no_proc = shared_object("ompi_message_no_proc");
    return true;
}

void library_started(void)
{
    static const char *const samples[] = {"ompi_mpi_byte", "ompi_mpi_double",
                                          "ompi_mpi_double_int"};
    bool all_fit = true;
    for (size_t i = 0; i < sizeof samples / sizeof *samples && all_fit; i++) {
        void *type = shared_object(samples[i]);
        MPI_Count size = 0;
        all_fit = type && real.Type_size_x(type, &size) == MPI_SUCCESS &&
                  ((struct type_head *)type)->size == (size_t)size;
    }
    abi_objects.types_show_size = all_fit;
}
#else
static bool find_abi_objects(const struct object *library)
{
    (void)library;
    return true;
}

void library_started(void)
{
}
#endif

static void find_real_functions(const struct object *library)
{
    void *addresses[FUNCTION_COUNT - 1 + QUERY_COUNT];
    _Static_assert(sizeof addresses == sizeof real, "one address for each member");
    size_t next = 0;
    for (int function = 1; function < FUNCTION_COUNT; function++)
        addresses[next++] = object_address(library, function_infos[function].profiling_name);
    for (int query = 0; query < QUERY_COUNT; query++)
        addresses[next++] = object_address(library, query_names[query]);
    memcpy(&real, addresses, sizeof real);
}

bool library_attach(const struct object *library)
{
    mpi_library = *library;
    find_real_functions(library);
    /* A library with this function of MPI 3.0 has the other queries that we need. */
    return real.Type_size_x && find_abi_objects(library);
}

bool library_is_newer_than_header(void)
{
    for (int i = 0; undeclared_names[i][0]; i++) {
        if (object_symbol(&mpi_library, undeclared_names[i]))
            return true;
    }
    return false;
}

const char *library_soname(void)
{
    return mpi_library.soname;
}

/* Before glibc 2.34 a process need not have libdl. */
#pragma weak dlerror
#pragma weak dlsym

bool library_has_fortran(void)
{
    if (!dlsym)
        return object_is_loaded("libmpifort") || object_is_loaded("libmpi_mpifh");
    bool has_fortran = dlsym(RTLD_DEFAULT, "mpi_init_") || dlsym(RTLD_DEFAULT, "mpi_init_f08_");
    dlerror();
    return has_fortran || object_symbol(&mpi_library, "pmpi_finalize_") ||
           object_symbol(&mpi_library, "mpi_finalize_f08_");
}

bool is_part_of_mpi(const struct object *object, const char *path)
{
    static const char *const signs[] = {"MPI_Init", "MPI_Finalize", "mpi_init_", "mpi_init_f08_"};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
        if (object_symbol(object, signs[i]))
            return true;
    }
    return object_holds(object, (uintptr_t)&real) ||
           strncmp(object->soname, "libmpi", strlen("libmpi")) == 0 ||
           strstr(object->soname, "libopen_mpi") || strstr(path, "/mca_");
}

enum {
    OWNER_UNKNOWN,
    OWNER_LIBRARY,
    OWNER_PROGRAM
};

static int find_owner(struct dl_phdr_info *info, size_t size, void *address)
{
    (void)size;
    struct object object;
    if (!object_read(&object, info) || !object_holds(&object, (uintptr_t)address))
        return OWNER_UNKNOWN;
    /* A call returns to us if the library's function ended by jumping to another. */
    bool ours = *object_file_name(info) && object_holds(&object, (uintptr_t)&mpi_library);
    bool component = strstr(object_file_name(info), "mca_") != NULL;
    return ours || component ? OWNER_LIBRARY : OWNER_PROGRAM;
}

bool called_from_callback(uint32_t outer_function, const void *return_address)
{
    const struct function_info *outer = &function_infos[outer_function];
    /* The return address misleads here: a callback that ends with a call returns to the library. */
    if (outer->runs_attribute_callbacks)
        return true;
    /* And here: ROMIO's calls may come to us through another PMPI tool. */
    if (outer->group == GROUP_FILE || object_holds(&mpi_library, (uintptr_t)return_address))
        return false;
    return ASIDE(dl_iterate_phdr, find_owner, (void *)return_address) != OWNER_LIBRARY;
}

bool function_passes(const struct function_info *info, const char *filter)
{
    char name[FUNCTION_NAME_SIZE];
    snprintf(name, sizeof name, "%s", info->profiling_name + strlen("PMPI_"));
    char *ending = strrchr(name, '_');
    if (ending && strcmp(ending, "_c") == 0)
        *ending = '\0';
    return !filter || filter_keeps(filter, &(struct mpi_function){name, group_names[info->group]});
}
