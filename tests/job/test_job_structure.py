# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""libucm-job reads downward. Judged by the symbols of its objects, so no header can hide a call."""

import re
import subprocess
from pathlib import Path

import pytest

TREE = Path(__file__).parents[2]
SOURCES = TREE / "user/job"
OBJECTS = TREE / "build/obj/lib/libucm-job.so.1/user/job"
LAYERS = ["base", "addr", "bootstrap", "fabric", "method", "conn", "message", "api"]


def symbols(path, option):
    return set(subprocess.check_output(["nm", "-gj", option, path], text=True).split())


@pytest.fixture(scope="module")
def calls(programs):
    """(caller, callee, symbol) for each use of one file by another."""
    names = [str(path.relative_to(SOURCES).with_suffix("")) for path in SOURCES.glob("*/*.c")]
    objects = {name: path for name in names if (path := OBJECTS / f"{name}.o").exists()}
    owners = {symbol: name for name, path in objects.items()
              for symbol in symbols(path, "--defined-only")}
    found = [(name, owners[symbol], symbol) for name, path in objects.items()
             for symbol in symbols(path, "--undefined-only") if symbol in owners]
    assert {layer(caller) for caller, _, _ in found} == set(LAYERS)
    return found


def layer(name):
    return name.partition("/")[0]


def test_job_layers_call_only_downward(calls):
    assert [(caller, symbol) for caller, callee, symbol in calls
            if LAYERS.index(layer(callee)) > LAYERS.index(layer(caller))
            and layer(caller) != "method"] == []


def test_job_has_no_circle_of_more_than_three_files(calls):
    """The library reaches a method only through its table of functions, which is no call."""
    reach = {}
    for caller, callee, symbol in calls:
        if not symbol.endswith("_method"):
            reach.setdefault(caller, set()).add(callee)
    for middle in reach:
        for reached in reach.values():
            if middle in reached:
                reached |= reach[middle]

    circles = {frozenset(other for other in reach[name] if name in reach.get(other, ()))
               for name in reach} - {frozenset()}

    print(circles)
    assert [circle for circle in circles if len(circle) > 3] == []


def test_job_methods_know_the_job_only_by_the_public_header(calls):
    public = set(re.findall(r"(\w+);", (SOURCES / "libucm-job.map").read_text()))
    helpers = {"base/datagram", "base/error", "base/table"}

    assert [(caller, symbol) for caller, callee, symbol in calls
            if layer(caller) == "method" != layer(callee)
            and symbol not in public and callee not in helpers] == []
