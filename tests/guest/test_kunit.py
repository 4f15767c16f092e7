# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs each module of tests/kunit, and counts its cases."""

import pytest

from rig import host, ktap

SUITES = host.CHECKOUT / "tests/kunit"


def run_module(guest, module):
    guest.insmod(module, timeout=400)
    cases = ktap.cases(guest.query("cat /sys/kernel/debug/kunit/*/results"))
    assert cases, f"{module} has no cases"
    guest.rmmod(module)
    return cases


@pytest.mark.needs_kernel("debug", "arm64-64k")
@pytest.mark.kernels("debug", full=["arm64-64k"])
def test_kunit(cluster, record_property):
    guest = cluster.guest("none")
    # A suite with known results shows that failures and skips would be seen.
    assert [case.passed for case in run_module(guest, "rig_kunit")] == [True, False, False]

    modules = [name for name, path in cluster.modules.items() if SUITES.name in path.parts[-3:-1]]
    assert modules, f"nothing was built from {SUITES}"
    cases = [case for module in modules for case in run_module(guest, module)]

    failed = [case.name for case in cases if not case.passed]
    record_property("cases", (len(cases) - len(failed), len(failed)))
    assert not failed, "\n".join(line for line in guest.dmesg().splitlines() if "  ok " not in line)
