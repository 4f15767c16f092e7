# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Coverage-guided fuzzing of kernel/protocol, from an empty corpus."""

import json

import pytest

from rig import host

PROTOCOL = host.CHECKOUT / "kernel/protocol"


def fuzz(built, directory, *options):
    """Returns how many lines of the protocol ran, and how many it has."""
    program = built("cep-fuzz")
    raw, profile = directory / "fuzz.profraw", directory / "fuzz.profdata"
    host.run("nice", program, "-max_len=320", "-len_control=0", "-verbosity=0",
             "-print_funcs=0", f"-artifact_prefix={host.BUILD}/", *options,
             LLVM_PROFILE_FILE=str(raw))
    host.run("llvm-profdata", "merge", "-o", profile, raw)
    report, = json.loads(host.run("llvm-cov", "export", "-summary-only",
                                  f"-instr-profile={profile}", program, PROTOCOL))["data"]
    assert {str(path) for path in PROTOCOL.glob("*.c") if path.name != "table.c"} <= \
        {file["filename"] for file in report["files"]}
    return report["totals"]["lines"]["covered"], report["totals"]["lines"]["count"]


@pytest.mark.parametrize("options", [
    pytest.param(["-seed=1", "-runs=80000"], id="seeded"),
    pytest.param(["-max_total_time=300"], id="long", marks=pytest.mark.soak),
])
def test_fuzzing_covers_the_protocol(built, tmp_path, announce, options):
    covered, lines = fuzz(built, tmp_path, *options)
    with announce():
        print(f"{covered} of {lines} lines, {covered / lines:.1%} ", end="")
    assert covered >= 0.95 * lines
