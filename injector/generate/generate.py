"""Makes a back end's functions.h, function_table.c or wrappers.c from functions.ini and a
preprocessed mpi.h, or the list of names that filters are checked against."""

import argparse
import os
import sys
from typing import Iterable, List

from header import Prototypes, read_prototypes
from table import Table
from wrapper import Wrapper

# What a back end calls without wrapping it.
QUERIES = """Comm_rank Comm_size Comm_remote_size Comm_test_inter Comm_group Comm_remote_group
    Group_rank Group_size Group_translate_ranks Group_free Group_from_session_pset Topo_test
    Cartdim_get Cart_shift Graph_neighbors Graph_neighbors_count Dist_graph_neighbors
    Dist_graph_neighbors_count Type_size_x Get_elements_x Test_cancelled Error_class Query_thread
    Get_library_version""".split()

NOTICE = "/* Generated from injector/generate/functions.ini. */\n"


def lines(items: Iterable[str]) -> str:
    return "".join(f"    {item}\n" for item in items)


def functions_header(wrappers: List[Wrapper], queries: List[str]) -> str:
    names = [wrapper.name for wrapper in wrappers]
    return f"""{NOTICE}
{"#define HAVE_MPI_SESSION_INIT 1" if "Session_init" in names else ""}
#define QUERY_COUNT {len(queries)}

enum function {{
    NO_FUNCTION,
{lines(f"FUNCTION_{name}," for name in names)}    FUNCTION_COUNT
}};

extern __attribute__((visibility("hidden"))) struct real_functions {{
{lines(f"__typeof__(MPI_{name}) *{name};" for name in names + queries)}}} real;
"""


def info_row(wrapper: Wrapper) -> str:
    flags = ", ".join(str(flag in wrapper.flags).lower() for flag in ("polls", "callbacks"))
    series = f"FUNCTION_{wrapper.series}" if wrapper.series else "NO_FUNCTION"
    forms = f'{"request" in wrapper.names}, {"exchange" in wrapper.rule}'.lower()
    flags += f", {wrapper.has_messages()}".lower()
    group = wrapper.rule["group"].upper()
    return f'{{"PMPI_{wrapper.name}", GROUP_{group}, {flags}, {series}, {forms}}},'


def wrappers_source(wrappers: List[Wrapper]) -> str:
    return f"""{NOTICE}
#include "common/hash.h"
#include "injector/mpi/call_log.h"
#include "injector/mpi/lifecycle.h"
#include "injector/mpi/lineage.h"
#include "injector/mpi/request_set.h"
#include "injector/mpi/trace_messages.h"

{"".join(wrapper.source() + wrapper.call_site_source() for wrapper in wrappers)}
{"".join(wrapper.trace_source() for wrapper in wrappers)}
void *const wrappers[FUNCTION_COUNT] = {{
    NULL,
{lines(f"jobprof_MPI_{wrapper.name}," for wrapper in wrappers)}}};

void *const call_site_wrappers[FUNCTION_COUNT] = {{
    NULL,
{lines(f"jobprof_call_site_MPI_{wrapper.name}," for wrapper in wrappers)}}};

void *const trace_wrappers[FUNCTION_COUNT] = {{
    NULL,
{lines(f"{wrapper.trace_name()}," for wrapper in wrappers)}}};

void *const general_wrappers[FUNCTION_COUNT] = {{
    NULL,
{lines(f"jobprof_general_MPI_{wrapper.name}," for wrapper in wrappers)}}};
"""


def table_source(wrappers: List[Wrapper], queries: List[str], undeclared: List[str]) -> str:
    groups = sorted({wrapper.rule["group"] for wrapper in wrappers})
    return f"""{NOTICE}
#include "injector/mpi/library.h"

const struct function_info function_infos[FUNCTION_COUNT] = {{
    {{"", 0, false, false, false, NO_FUNCTION, false, false}},
{lines(map(info_row, wrappers))}}};

const char *const group_names[GROUP_COUNT] = {{
{lines(f'[GROUP_{group.upper()}] = "{group}",' for group in groups)}}};

const char query_names[QUERY_COUNT][FUNCTION_NAME_SIZE] = {{
{lines(f'"PMPI_{name}",' for name in queries)}}};

const char undeclared_names[][FUNCTION_NAME_SIZE] = {{
{lines(f'"PMPI_{name}",' for name in undeclared)}    "",
}};
"""


def names_source(table: Table) -> str:
    rows = [f'{{"{name}", "{rule["group"]}"}},' for name, rule in table.rules.items()
            if not name.endswith("_c")]
    return f"""{NOTICE}
#include "common/filter.h"

const struct mpi_function mpi_functions[] = {{
{lines(rows)}    {{0}},
}};
"""


def undeclared_functions(table: Table, prototypes: Prototypes) -> List[str]:
    """Those that move data, and that the header lacks."""
    return [name for name, rule in table.rules.items()
            if name not in prototypes and ("traffic" in rule or "after" in rule)]


def generate(what: str, table: Table, prototypes: Prototypes) -> str:
    if what == "unlisted":
        return "".join(f"MPI_{name}\n" for name in table.unlisted(prototypes))
    wrappers = [Wrapper(name, prototypes[name], rule) for name, rule in table.rules.items()
                if name in prototypes]
    queries = [name for name in QUERIES if name in prototypes]
    if what == "functions.h":
        return functions_header(wrappers, queries)
    if what == "wrappers.c":
        return wrappers_source(wrappers)
    return table_source(wrappers, queries, undeclared_functions(table, prototypes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what",
                        choices=["functions.h", "function_table.c", "wrappers.c", "mpi_functions.c",
                                 "unlisted"],
                        help="unlisted: the functions that the table neither wraps nor leaves out")
    parser.add_argument("header", nargs="?", help="mpi.h, preprocessed; not for mpi_functions.c")
    options = parser.parse_args()
    table = Table(os.path.join(os.path.dirname(__file__), "functions.ini"))
    if options.what == "mpi_functions.c":
        sys.stdout.write(names_source(table))
        return
    with open(options.header, encoding="utf-8") as file:
        prototypes = read_prototypes(file.read())
    if "Init" not in prototypes:
        sys.exit(f"{options.header} does not declare MPI_Init")
    sys.stdout.write(generate(options.what, table, prototypes))


if __name__ == "__main__":
    main()
