"""Makes what a program with a static MPI is linked with, from functions.ini and a preprocessed
mpi.h: the table of injector/static/symbols.h, or the linker's options that go with it."""

import argparse
import os
import sys
from typing import Dict, List

from generate import NOTICE, QUERIES, lines, undeclared_functions
from header import Prototypes, read_prototypes
from table import Table

# The library's ways out of an error, as injector/mpi/lifecycle.c watches them.
ERROR_FUNCTIONS = {"mpich": ["MPIR_Err_return_comm", "MPIR_Err_return_win"],
                   "openmpi": ["ompi_mpi_abort"]}

# The ABI's marker in common/abis.h, and Open MPI's function above. MPICH has its two beside what
# every function needs, and need not export them.
ALWAYS_FETCHED = {"abi": ["MPI_Abi_get_version"], "mpich": ["MPIR_Dup_fn"],
                  "openmpi": ["ompi_mpi_comm_world", "ompi_mpi_abort"]}

# What else injector/mpi/library.c looks up.
OBJECTS = {"openmpi": """ompi_mpi_comm_self ompi_mpi_comm_null ompi_mpi_op_no_op ompi_request_null
    ompi_message_no_proc ompi_mpi_byte ompi_mpi_double ompi_mpi_double_int""".split()}

FORTRAN_FORMS = ("pmpi_{}_", "mpi_{}_f08_", "mpi_{}_f08ts_")

BUCKETS = 1021


def elf_hash(name: str) -> int:
    value = 0
    for byte in name.encode():
        value = (value << 4) + byte
        value = (value ^ ((value >> 24) & 0xf0)) & 0x0fffffff
    return value


def hash_table(names: List[str]) -> List[int]:
    """The words of a DT_HASH section. The names are numbered from 1."""
    buckets = [0] * BUCKETS
    chains = [0]
    for number, name in enumerate(names, 1):
        bucket = elf_hash(name) % BUCKETS
        chains.append(buckets[bucket])
        buckets[bucket] = number
    return [BUCKETS, len(chains), *buckets, *chains]


class Names:
    def __init__(self, abi: str, table: Table, prototypes: Prototypes) -> None:
        self.abi = abi
        self.functions = [name for name in table.rules if name in prototypes]
        self.queries = [name for name in QUERIES
                        if name in prototypes and name not in self.functions]
        self.wrapped = [prefix + name for name in self.functions for prefix in ("PMPI_", "MPI_")]
        self.wrapped += ERROR_FUNCTIONS.get(abi, [])
        self.others = ["PMPI_" + name
                       for name in self.queries + undeclared_functions(table, prototypes)]
        self.others += [name for name in ALWAYS_FETCHED[abi] if name not in self.wrapped]
        self.others += OBJECTS.get(abi, [])
        self.others += [form.format(name.lower()) for name in self.functions
                        if not name.endswith("_c") for form in FORTRAN_FORMS]

    def symbols_source(self) -> str:
        names = self.wrapped + self.others
        targets = ["__real_" + name for name in self.wrapped] + self.others
        offsets: Dict[str, int] = {}
        offset = 1
        for name in names:
            offsets[name] = offset
            offset += len(name) + 1
        declarations = "".join(f"DECLARE({target});\n" for target in targets)
        rows = (f"SYMBOL({offsets[name]}, {target})," for name, target in zip(names, targets))
        entries = "".join(f'ENTRY("{name}", {number});\n'
                          for number, name in enumerate(self.wrapped, 1))
        strings = lines('"\\0" "' + name + '"' for name in names)
        return f"""{NOTICE}
#include "injector/static/symbols.h"

{declarations}
const char linked_abi[] = "{self.abi}";
const unsigned linked_symbol_count = {len(names) + 1};

Elf64_Sym linked_symbols[] = {{
    {{0}},
{lines(rows)}}};

const char linked_strings[] =
{strings};

const uint32_t linked_hash[] = {{
{lines(f"{word}," for word in hash_table(names))}}};

{entries}"""

    def options(self, exports_all: bool) -> str:
        """The line for a function that an MPI may lack begins with --undefined=PMPI_."""
        def wrap(name: str) -> str:
            # GNU's linkers would export our name in its place to a shared library that calls it.
            return f"--wrap={name}" + ("" if exports_all else f" --export-dynamic-symbol={name}")

        rows = ["--undefined=__wrap_PMPI_Init", "--eh-frame-hdr"]
        rows += ["--export-dynamic"] if exports_all else []
        rows += [wrap(name) for name in ERROR_FUNCTIONS.get(self.abi, [])]
        rows += [f"--undefined={name}" for name in ALWAYS_FETCHED[self.abi]]
        rows += [f"--undefined=PMPI_{name}" for name in self.queries]
        rows += [f"--undefined=PMPI_{name} --undefined=MPI_{name} "
                 f"{wrap('PMPI_' + name)} {wrap('MPI_' + name)}" for name in self.functions]
        return "".join(row + "\n" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["symbols.c", "options"])
    parser.add_argument("abi")
    parser.add_argument("header", help="mpi.h, preprocessed")
    parser.add_argument("--export-all", action="store_true",
                        help="for a linker that cannot export single symbols")
    options = parser.parse_args()
    table = Table(os.path.join(os.path.dirname(__file__), "functions.ini"))
    with open(options.header, encoding="utf-8") as file:
        names = Names(options.abi, table, read_prototypes(file.read()))
    sys.stdout.write(names.options(options.export_all) if options.what == "options"
                     else names.symbols_source())


if __name__ == "__main__":
    main()
