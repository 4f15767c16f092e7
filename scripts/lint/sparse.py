# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Kbuild's CHECK command: sparse, with warnings as errors and results remembered."""

import os
import sys
from pathlib import Path

from .check import check


def own_dependencies(source: Path, top: str) -> list[str]:
    """Return our headers among those that kbuild has just recorded for a source."""
    record = source.with_name(f".{source.stem}.o.cmd")
    return sorted({word for word in record.read_text().split()
                   if word.startswith(top) and word.endswith((".c", ".h"))})


def main(arguments: list[str]) -> str:
    top = os.environ["KBUILD_EXTMOD"]
    source = Path(arguments[-1])
    if Path(top) not in source.parents or source.name.endswith(".mod.c"):
        return ""
    inputs = [str(source), *own_dependencies(source, top)]
    return check(["sparse", "-Wsparse-error", *arguments], inputs, os.getcwd(), Path.cwd())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) or 0)
