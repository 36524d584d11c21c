/* A back end's entry points. They put the wrappers in the place of the library's functions. */
#include "injector/elf/redirect.h"
#include "injector/mpi/call.h"
#include "injector/mpi/lifecycle.h"
#include "injector/mpi/request_table.h"
#include "injector/sources.h"

__attribute__((visibility("default"))) backend_attach jobprof_attach_1;

bool jobprof_attach_1(const struct object *library, const char *spool)
{
    struct redirection redirection;
    if (!library_attach(library) || !redirect_begin(&redirection, library))
        return false;
    rank_attach(spool);
    mpi_call_sites.library_start = library->start;
    mpi_call_sites.library_end = library->end;
    request_table_begin();
    for (int function = 1; function < FUNCTION_COUNT; function++) {
        const char *profiling_name = function_infos[function].profiling_name;
        if (!object_symbol(library, profiling_name))
            continue;
        void *const *chosen = has_call_sites(function) ? call_site_wrappers : wrappers;
        if (is_traced[function])
            chosen = has_call_sites(function) ? general_wrappers : trace_wrappers;
        /* Fortran bindings and other tools come in by the profiling name. */
        redirect_symbol(&redirection, profiling_name, chosen[function]);
        redirect_symbol(&redirection, profiling_name + 1, chosen[function]);
    }
    rank_watch_errors(&redirection);
    redirect_end(&redirection);
    return true;
}

__attribute__((visibility("default"))) backend_reload jobprof_reload_1;

void jobprof_reload_1(void)
{
    call_sites_forget_addresses(&mpi_call_sites);
}
