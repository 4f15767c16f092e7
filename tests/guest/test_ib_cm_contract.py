# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The contract module gives the same transcript on the kernel's ib_cm and on ours."""

import difflib
import re

import pytest

from rig import host
from simhca import Subnet
from tiers import needs_debian, needs_debug, portable


def run_contract(guest, gid, **parameters):
    """Return each case's transcript by name."""
    guest.insmod("ib_cm_contract", timeout=240, gid=gid, **parameters)
    transcript = guest.read("/sys/kernel/debug/ib_cm_contract")
    cases = dict(re.findall(r"^case (\w+)\n(.*?^(?:not )?ok\n)", transcript, re.M | re.S))
    assert len(cases) == transcript.count("\ncase ") + 1 > 40
    failed = [f"{name}:\n{text}" for name, text in cases.items() if "FAILED" in text]
    assert not failed, f"on {guest}:\n" + "\n".join(failed)
    return cases


def documented_improvements():
    page = (host.CHECKOUT / "Documentation/ib_cm.md").read_text()
    return set(re.findall(r"\| `(\w+)` \|$", page.partition("## Differences")[2], re.M))


def difference(stock, ours):
    words = difflib.unified_diff(stock.split(), ours.split(), "stock", "ours", n=1, lineterm="")
    return " ".join(words)


def soft_roce(guest):
    return f"::ffff:{guest.ipv4}"


def simulated_infiniband(guest):
    device, = Subnet(guest).add_devices(lmc=1)
    return device.ports[0].gid


def compare(cluster, port):
    """Return the number of cases."""
    # Its own ib_cm corrupts a list, and stops the kernel, in the case "redirect".
    if cluster.kernel.name == "5.10":
        guest = cluster.guest("ours")
        return len(run_contract(guest, port(guest), improved=1))

    guest = cluster.guest("stock")
    stock = run_contract(guest, port(guest))
    guest.use_cm("ours")
    ours = run_contract(guest, port(guest), improved=1)

    assert stock.keys() == ours.keys()
    differing = {name for name in stock if stock[name] != ours[name]}
    improvements = documented_improvements() - ({"global_route"} if port is soft_roce else set())
    assert not differing - improvements, "\n".join(
        f"{name}: {difference(stock[name], ours[name])}" for name in differing - improvements)
    assert differing == improvements
    return len(ours)


@pytest.mark.full
@needs_debian
def test_contract_on_roce(cluster, record_property):
    record_property("cases", (compare(cluster, soft_roce), 0))


@portable
@needs_debian
def test_contract_on_infiniband(cluster, record_property):
    record_property("cases", (compare(cluster, simulated_infiniband), 0))


@pytest.mark.full
@pytest.mark.parametrize("port", [soft_roce, simulated_infiniband])
@needs_debug
def test_contract_under_checkers(cluster, port, record_property):
    """Ours alone: the kernel's ib_cm_notify() trips lockdep, which then checks nothing more."""
    guest = cluster.guest("ours")
    record_property("cases", (len(run_contract(guest, port(guest), improved=1)), 0))
