# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""How much of kernel/ the seeded fuzzing and the unit tests run."""

import json
from collections import Counter
from pathlib import Path

import checked
from rig import host

pytestmark = checked.ONE_PROCESS

KERNEL = host.CHECKOUT / "kernel"
FLOOR = 0.95
# Definitions only, with no line to run.
WITHOUT_CODE = {KERNEL / "protocol/table.c", KERNEL / "trace.c"}


def lines_by_file(built, merged):
    raw = [checked.unit(built, name) for name in [*checked.UNITS, "connects"]]
    host.run("llvm-profdata", "merge", "-o", merged, checked.seeded_fuzz(built), *raw)
    output = host.run("llvm-cov", "export", "-summary-only", f"-instr-profile={merged}",
                      f"-compilation-dir={host.CHECKOUT}", built("cep-fuzz"), KERNEL)
    report, = json.loads(output)["data"]
    return {Path(file["filename"]): file["summary"]["lines"] for file in report["files"]}


def test_each_folder_is_covered(built, tmp_path, announce):
    files = lines_by_file(built, tmp_path / "merged.profdata")
    sources = {path for path in KERNEL.rglob("*.c") if not path.name.endswith(".mod.c")}
    assert sources - set(files) == WITHOUT_CODE

    covered, count = Counter(), Counter()
    for path, lines in files.items():
        folder = path.relative_to(KERNEL).parts[0]
        row = f"{folder}/" if (KERNEL / folder).is_dir() and folder != "include" else "other"
        for name in (row, "total"):
            covered[name] += lines["covered"]
            count[name] += lines["count"]
    names = sorted(count, key=lambda name: (not name.endswith("/"), name))
    with announce():
        host.progress("".join(f"\n  {name:10} {covered[name]:5} of {count[name]:5} lines  "
                              f"{covered[name] / count[name]:6.1%}" for name in names))
    # "other" is a few dozen lines, some of them inline functions that only consumers compile.
    assert not [name for name in names if name != "other" and covered[name] < FLOOR * count[name]]
