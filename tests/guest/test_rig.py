# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The rig itself, on the stock CM: its faults really happen, and its checks really fail."""

import itertools
import subprocess

import pytest

from rig import RigError, wire
from rig.machine import Machine
from tiers import needs_debug

RUNS = pytest.StashKey()


def rping(server, client, address):
    listener = server.start(f"stdbuf -oL rping -s -d -a {address} -C 3")
    listener.wait_for("rdma_listen")
    server.wait_until("rdma resource show cm_id | grep LISTEN")
    assert client.run(f"rping -c -a {address} -C 3 -v -V").stdout.count("ping data") == 3
    listener.wait(check=False)


def test_stock_rping(cluster):
    server, client = cluster.guests(2, "stock")
    rping(server, client, server.ipv4)

    handshake = [(message.kind, message.sender) for message in cluster.switch.messages()]
    assert list(dict.fromkeys(handshake))[:3] == [
        ("REQ", client.name), ("REP", server.name), ("RTU", client.name)]
    assert cluster.switch.messages("DATA", client)


def test_rules_and_capture(cluster):
    server, client = cluster.guests(2, "stock")
    switch = cluster.switch
    rules = [switch.drop("REQ"), switch.delay("REP", seconds=0.5)]
    rping(server, client, server.ipv6)

    assert [rule.hits for rule in rules] == [1, 1]
    lost, resent = switch.messages("REQ")[:2]
    assert (lost.dropped, resent.dropped, lost.source) == (True, False, client.ipv6)
    reply = switch.messages("REP")[0]
    assert resent.time < reply.time <= switch.messages("RTU")[0].time - 0.5

    decoded = subprocess.check_output(
        ["tshark", "-r", switch.write_pcap(cluster.shared / "rping.pcap"), "-T", "fields",
         "-Y", "infiniband.cm.req", "-e", "infiniband.cm.req"], text=True)
    assert int(decoded.split()[0], 16) == lost.local_comm_id


@pytest.mark.parametrize("ipv6", [False, True], ids=["ipv4", "ipv6"])
def test_injected_message_is_answered(cluster, ipv6):
    guest = cluster.guest("stock")
    phantom = cluster.phantom()
    cluster.switch.inject(wire.cm_mad("DREQ", bytes.fromhex("0000123400005678")),
                          phantom, guest.eth0, ipv6)

    reply, = cluster.switch.wait_for("DREP", guest)
    assert (reply.local_comm_id, reply.remote_comm_id) == (0x5678, 0x1234)
    assert reply.destination == (phantom.ipv6 if ipv6 else phantom.ipv4)


def test_commands(cluster):
    guest = cluster.guest("none")
    done = guest.run("id -u; cat >&2; exit 3", user=1000, stdin="text", check=False)
    assert (done.stdout, done.stderr, done.returncode) == ("1000\n", "text", 3)
    guest.run("rig-tsc-khz >/shared/rate && touch /tmp/a /run/a /dev/shm/a", user="nobody")
    assert int((cluster.shared / "rate").read_text()) > 0
    assert len(guest.run("head -c 3000000 /dev/zero").stdout) == 3000000

    with pytest.raises(RigError, match="command failed"):
        guest.run("false | true")
    sleeper = guest.start("sleep 1000")
    with pytest.raises(RigError, match="0.1 s passed"):
        sleeper.wait(0.1)
    assert sleeper.kill().returncode == -9


@pytest.mark.full
def test_reset_forgets_files_and_keeps_the_cm(cluster):
    guest = cluster.guest("stock")
    guest.write("/usr/bin/planted", "text")
    guest.reset()
    guest.run("test ! -e /usr/bin/planted -a -e /dev/infiniband/rdma_cm")


@pytest.mark.full
def test_failed_boot_is_repeated(cluster, monkeypatch):
    guest = cluster.guest("none")
    machines = []

    def dying_at_first(*arguments):
        machines.append(Machine(*arguments))
        if len(machines) == 1:
            machines[0].power_off()
        return machines[-1]

    monkeypatch.setattr("rig.guest.Machine", dying_at_first)
    guest.reset()
    assert len(machines) == 2 and guest.query("hostname") == "node1\n"


@pytest.mark.full
def test_counted_clock_skips_idle_time(cluster):
    cluster.guest("none", counted=True).run("sleep 100", timeout=60)


@pytest.mark.full
def test_leftover_process_fails(cluster):
    cluster.guest("none").start("sleep 1000")
    with pytest.raises(RigError, match="still runs:\n.*sleep 1000"):
        cluster.end_scenario()
    cluster.abandon()


@pytest.mark.full
def test_pinned_module_fails(cluster):
    cluster.guest("none").insmod("rig_fault", pin=1)
    with pytest.raises(RigError, match="modules to unload"):
        cluster.end_scenario()
    cluster.abandon()


def spoil(guest):
    """Log what a guest logs when QEMU runs a stale breakpoint."""
    guest.run("echo '<0>Oops: int3: 0000 [#1] Code: 31 c0 0f <1f> 44' >/dev/kmsg")
    guest.dmesg()


def test_a_warning_fails_even_if_qemu_spoils_another_guest(cluster):
    warned, spoilt = cluster.guests(2, "none")
    spoil(spoilt)
    assert cluster.emulator_failed()

    warned.insmod("rig_fault", warn=1)
    assert not cluster.emulator_failed()
    with pytest.raises(RigError, match="WARNING:.*rig_fault"):
        cluster.end_scenario()
    cluster.abandon()


@pytest.mark.parametrize("fault, complaint", [("leak", "kmemleak"), ("overrun", "BUG: KASAN")])
@pytest.mark.full
@needs_debug
def test_memory_fault_fails(cluster, fault, complaint, monkeypatch):
    monkeypatch.setattr(cluster, "kmemleak", True)
    cluster.guest("none").insmod("rig_fault", **{fault: 1})
    with pytest.raises(RigError, match=complaint):
        cluster.end_scenario()
        cluster.retire()
    cluster.abandon()


@pytest.mark.full
def test_scenario_that_qemu_spoils_runs_again(cluster, request):
    runs = request.node.stash.setdefault(RUNS, itertools.count(1))
    guest = cluster.guest("none")
    if next(runs) == 1:
        spoil(guest)
        pytest.fail("only the second run can pass")
