# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The binary interface as a list of facts. Run as a program, it records them as the baseline."""

import re
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
TREE = HERE.parents[1]
BASELINE = HERE / "baseline"
PREAMBLE = """\
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# What programs built against a release rely on. `make abi-baseline` writes this file.
"""
KERNEL_HEADERS = ("linux/wait.h", "rdma/ib_sa.h", "rdma/ib_verbs.h")
VALUE_MACRO = re.compile(r"^#define (CEP_\w+)[ \t]+(?!\\)\S", re.MULTILINE)


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def parse(text):
    return dict(line.split(": ", 1) for line in text.splitlines() if line and line[0] != "#")


def exported(library):
    """Return each symbol as (name, version), superseded versions too."""
    return re.findall(r" [A-Z] (\w+)@@?(\S+)", run("nm", "-D", "--defined-only", library))


def kernel_exports():
    return [name for source in TREE.glob("kernel/**/*.c")
            for name in re.findall(r"^EXPORT_SYMBOL\((ib_cep\w+)", source.read_text(), re.M)]


def public_headers():
    return sorted([*TREE.glob("uapi/rdma/*.h"), *TREE.glob("user/*/include/infiniband/*.h"),
                   *TREE.glob("kernel/include/rdma/*.h")])


def describe(headers, functions=(), flags=()):
    """Compile a file that mentions everything, and have gdb read the result."""
    source = [f"#include <{header.parent.name}/{header.name}>" for header in headers]
    for header in headers:
        source += [f"const __typeof__({name}) abi_constant_{name} = {name};"
                   for name in VALUE_MACRO.findall(header.read_text())]
    source += [f"__typeof__({name}) *abi_function_{name};" for name in functions]
    with TemporaryDirectory() as directory:
        Path(directory, "abi.c").write_text("\n".join(source) + "\n")
        for stand_in in (Path(directory, name) for name in KERNEL_HEADERS):
            stand_in.parent.mkdir(exist_ok=True)
            stand_in.symlink_to(HERE / "kernel.h")
        run("gcc", "-g", "-fno-eliminate-unused-debug-types", *flags, f"-I{directory}",
            *(f"-I{header.parents[1]}" for header in headers),
            "-c", f"{directory}/abi.c", "-o", f"{directory}/abi.o")
        return parse(run("gdb", "-nx", "-batch", "-x", HERE / "describe.py", f"{directory}/abi.o"))


@cache
def current(headers=None):
    symbols = {symbol: library.name for library in TREE.glob("build/lib/*.so.*")
               for symbol in exported(library)}
    functions = {name for name, _ in symbols} | {*kernel_exports()}
    return {**describe(headers or public_headers(), functions),
            **{f"symbol {name}@{version}": where for (name, version), where in symbols.items()}}


def breaks(old, new):
    """Return what could stop a program built against old. Additions are fine."""
    return [f"{fact}: was {was}, is {new.get(fact, 'gone')}" for fact, was in old.items()
            if new.get(fact) != was]


if __name__ == "__main__":
    BASELINE.write_text(PREAMBLE + "".join(f"{fact}: {value}\n"
                                           for fact, value in sorted(current().items())))
