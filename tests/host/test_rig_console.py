# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The rig blames QEMU for nothing that could be a module's fault."""

import pytest

from rig.console import Console, only_emulator_failed

OOPS = "[ 79.8] {}: 0000 [#1] PREEMPT SMP\n[ 79.8] RIP: 0010:f+0x27\n[ 79.8] Code: 31 c0 {} 44\n"
STALE = OOPS.format("Oops: int3", "0f <1f>")


@pytest.mark.parametrize("log, blamed", [
    (STALE, True),
    (OOPS.format("int3", "0f <1f>") + "Kernel panic - not syncing\n", True),
    ("", False),
    (OOPS.format("Oops: int3", "cc <cc>") + "Code: 90 fb f4 <c3> cc\n", False),
    (OOPS.format("Oops: invalid opcode", "90 <0f>"), False),
    ("WARNING: CPU: 0 at cep_run\n" + STALE, False),
], ids=["stale", "stale-6.1", "quiet", "real", "other", "warning-first"])
def test_emulator_faults(tmp_path, log, blamed):
    console = Console(tmp_path / "log")
    console.path.write_text(log)
    assert console.emulator_failed() == blamed


@pytest.mark.parametrize("logs, repeated", [
    ((STALE, ""), True), ((STALE, STALE), True), (("", ""), False),
    ((STALE, "WARNING: CPU: 0 at cep_run\n"), False),
], ids=["one", "both", "none", "warning-elsewhere"])
def test_another_guests_report_forbids_a_second_run(tmp_path, logs, repeated):
    consoles = [Console(tmp_path / str(number)) for number in range(len(logs))]
    for console, log in zip(consoles, logs):
        console.path.write_text(log)
    assert only_emulator_failed(consoles) == repeated
