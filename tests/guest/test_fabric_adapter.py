# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Managed adapters and their switches, judged by others' programs and with the stock CM."""

import re

import pytest

from dropin import start_server
from fabric import Fabric

pytestmark = pytest.mark.full

PINGPONG_PORT = 18515


def check_diagnostics(fabric):
    one, two = fabric
    ports = [port for host in fabric for port in host.ports]
    lids = {port.guid: port.lid for port in ports}
    assert len(set(lids.values())) == 4 and all(lids.values())

    status = two.run("ibstat sim0 2").stdout
    for line in ("State: Active", f"Base lid: {two.spare.lid}\n", f"SM lid: {one.port.lid}\n"):
        assert line in status

    topology = two.run("ibnetdiscover -C sim0").stdout
    assert re.findall("^(Switch|Ca)", topology, re.M) == ["Switch", "Switch", "Ca", "Ca"]
    assert {int(guid, 16): int(lid) for guid, lid in
            re.findall(r"^\[\d\]\((\w+)\).*?# lid (\d+)", topology, re.M)} == lids

    assert "SMINFO_MASTER" in two.run("sminfo -C sim0").stdout
    assert "node1 sim0" in two.run(f"smpquery -C sim0 nodedesc {one.spare.lid}").stdout
    path = two.run(f"saquery -C sim0 --src-to-dst {two.port.lid}:{one.spare.lid}").stdout
    assert re.search(rf"dgid\.+{one.spare.gid}\n", path)
    # The list of nodes is too long for one MAD.
    assert two.run("saquery -C sim0 NodeRecord").stdout.count("NodeRecord dump") == 6

    one.serve("exec ibping -C sim0 -P 2 --Server")
    two.wait_until(f"ibping -C sim0 -c 1 {one.spare.lid} | grep 'Pong from node1'")


def run_pair(server, client, command):
    """For programs that meet over TCP, here on the management network."""
    serving = server.start(command)
    server.wait_until(f"ss -Hltn sport {PINGPONG_PORT} | grep .")
    output = client.run(f"{command} {server.eth1.ipv4}").output
    return output + serving.wait().output


def check_verbs(one, two):
    for program in ("rc_pingpong -s 20000", "ud_pingpong -s 2000", "srq_pingpong -q 4 -r 16"):
        output = run_pair(one, two, f"ibv_{program} -d sim0 -n 20 --events --chk")
        assert output.count("20 iters") == 2 and "invalid data" not in output


def check_multicast(one, two):
    receiver = one.start(f"stdbuf -oL mckey -m 239.1.2.3 -b {one.ipv4} -C 5")
    receiver.wait_for("receiving data transfers")
    two.run(f"mckey -m 239.1.2.3 -b {two.ipv4} -C 5 -s")
    assert "return status 0" in receiver.wait(20).stdout


def check_retransmission(one, two):
    """rping compares what it has read, written and sent."""
    server = start_server(one, f"rping -s -a {one.ipv4} -S 60000")
    two.ping(one.ipv4)
    faults = [host.port.fault(action, "DATA", count=None, percent=4, **options)
              for host in (one, two)
              for action, options in (("drop", {}), ("repeat", {}), ("delay", {"ms": 5}))]
    assert "rdma-ping-29" in two.run(f"rping -c -a {one.ipv4} -S 60000 -C 30 -v -V | "
                                     "cut -c-40").stdout
    server.wait(check=False)
    assert all([fault.heal() for fault in faults]) and one.port.counters.resent


def test_management_and_verbs(cluster):
    with Fabric(cluster, ["stock", "stock"], managed=False) as fabric:
        one, two = fabric
        assert "State: Initializing" in two.run("ibstat sim0 1").stdout
        fabric.start_sm(sweep_interval=0)
        check_diagnostics(fabric)
        check_verbs(one, two)
        fabric.start_ipoib()
        check_multicast(one, two)
        check_retransmission(one, two)

        # With no periodic sweep, only the switch's trap can tell OpenSM.
        two.spare.unplug()
        assert "State: Down" in two.run("ibstat sim0 2").stdout
        one.wait_until("[ $(saquery -C sim0 NodeRecord | grep -c dump) = 5 ]")
        two.spare.plug()
        two.spare.wait_until_active()
        assert not fabric.sm.errors
