# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Checks a tree's includes against the order in its LAYERS file."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layer:
    names: list[str]
    # All that it may use outside its own folder, if that is restricted.
    uses: list[str] | None


def _read(table: Path) -> list[Layer]:
    lines = (line.partition("#")[0].partition(":") for line in table.read_text().splitlines())
    return [Layer(names.split(), uses.split() if colon else None)
            for names, colon, uses in lines if names.strip()]


def _covers(names: list[str], file: Path) -> bool:
    return any(str(file).startswith(name) if name.endswith("/") else
               str(file.with_suffix("")) == name for name in names)


def _includes(tree: Path, file: Path) -> Iterator[Path]:
    for name in re.findall(r'^\s*#\s*include "(.+)"', (tree / file).read_text(), re.MULTILINE):
        beside = Path(os.path.normpath(file.parent / name))
        yield beside if (tree / beside).exists() else Path(name)


def _complaints(table: Path) -> Iterator[str]:
    tree, layers = table.parent, _read(table)
    # Kbuild leaves *.mod.c beside the sources.
    files = sorted(path.relative_to(tree) for path in tree.rglob("*.[ch]")
                   if len(path.suffixes) == 1)
    depths = {file: depth for depth, layer in reversed(list(enumerate(layers)))
              for file in files if _covers(layer.names, file)}

    for name in (name for layer in layers for name in layer.names):
        if not any(_covers([name], file) for file in files):
            yield f"{table}: there is no {name}"
    for file in files:
        if file not in depths:
            yield f"{tree / file}: has no place in {table.name}"
            continue
        uses = layers[depths[file]].uses
        for header in _includes(tree, file):
            if depths.get(header, len(layers)) < depths[file]:
                yield f"{tree / file}: includes {header}, which is above it"
            elif uses is not None and header.parent != file.parent and not _covers(uses, header):
                yield f"{tree / file}: includes {header}, which is not among what it may use"


def check_layers(table: Path) -> str:
    return "\n".join(_complaints(table))
