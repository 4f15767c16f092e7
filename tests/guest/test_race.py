# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Random ioctls from racing threads, on soft-RoCE and a simulated adapter at once."""

import time

import pytest

from cep import SECOND, Driver, connect
from crowd import figures, tune
from padding import check_padding
from rig import build, kernels
from rig.guest import eventually, guest_path
from scarcity import Scarcity
from simhca import Subnet
from tiers import needs_debug

# How long cep-race may go on beyond its time, for the last command, event or state.
OVERTIME = 400


class Race:
    """cep-race fails unless it reaches every command, event and state."""

    def __init__(self, guest):
        self.guest, self.kinds_seen = guest, set()
        tune(guest, timewait_max_us=SECOND, peer_wait_max_us=5 * SECOND, max_user_ceps=200,
             request_expiry_us=2 * SECOND)
        self.node, = Subnet(guest)
        self.device = self.node.add_device()

    def run(self, seed, seconds, meddle=None):
        ports = " ".join(f"{port.gid},{port.lid}" for port in self.device)
        racers = self.guest.start(f"exec cep-race {seed} {seconds} {self.guest.ipv4} {ports}")
        end = time.monotonic() + seconds
        while meddle and time.monotonic() < end and racers.returncode is None:
            meddle()
        try:
            racers.wait(seconds + OVERTIME)
        finally:
            # So that a run that never got everywhere shows what it missed.
            racers.signal(15)
            tally = figures(racers, "tally")
        assert tally.connections and tally.kills > 3 and tally.records

    def read_the_wire(self):
        for packet in self.node.packets(direction="tx"):
            check_padding(packet, b"\x5a")
            self.kinds_seen.add(packet.kind)

    def check_aftermath(self):
        self.read_the_wire()
        assert self.kinds_seen
        driver = Driver(self.guest)
        # A spoilt command may have asked for a long wait on a path that leads nowhere.
        eventually(lambda: all(entry.state == "DREQ_SENT" and entry.remaining_us > 20 * SECOND
                               for entry in driver.entries()), "the orphans to go")
        connect(driver.listen(), driver.reach(driver), real=False)
        assert self.guest.read("/sys/module/ib_cep/refcnt") == "1\n"


def check_that_lockdep_is_on(guest):
    guest.run("grep 'debug_locks: *1' /proc/lockdep_stats")


@pytest.mark.parametrize("seed, seconds", [(1, 5), pytest.param(2, 30, marks=pytest.mark.soak)])
@needs_debug
def test_racing_ioctls(cluster, seed, seconds):
    race = Race(cluster.guest("native"))
    race.run(seed, seconds)
    race.check_aftermath()
    check_that_lockdep_is_on(race.guest)


@pytest.mark.soak
@pytest.mark.time_limit(900)
@needs_debug
def test_racing_ioctls_while_everything_fails(cluster):
    """Allocations fail, packets are lost and repeated, ports flap and the adapter goes."""
    guest = cluster.guest("none")
    scarcity = Scarcity(cluster, guest)
    scarcity.load()
    race = Race(guest)
    device, node = race.device, race.node
    faults = [node.fault(action, count=None, percent=5) for action in ("drop", "repeat", "fail")]
    failures = []

    def meddle():
        scarcity.fail(one_in=50)
        for port in device:
            time.sleep(2)
            port.down()
            port.up()
        failures.append(scarcity.status.failures)
        scarcity.fail()
        node.command("remove", dev=device.name)
        node.command("add", dev=device.name, guid=device.guid, lid=device.ports[0].lid)

    race.run(3, 40, meddle)
    hits = [fault.heal() for fault in faults]
    print(f"figures: removals={len(failures)} failed_allocations={sum(failures)} packets={hits}")
    assert all(hits) and sum(failures)
    race.check_aftermath()
    check_that_lockdep_is_on(guest)


@pytest.mark.full
@pytest.mark.needs_kernel("6.12")
def test_no_uninitialised_memory_leaves_the_kernel(cluster):
    """Debian's kernels zero the stack, which would hide a leak; here stack and heap are marked."""
    modules, _ = build.kbuild(kernels.get("6.12"), "marked",
                              "KCFLAGS=-g0 -ftrivial-auto-var-init=pattern")
    guest, = cluster.guests(1, "none", kernel_arguments="slab_debug=P")
    guest.run("grep -x 1 /sys/kernel/slab/kmalloc-512/poison")
    guest.run(f"insmod {guest_path(modules['ib_cep'])}")
    race = Race(guest)
    race.run(4, 15, race.read_the_wire)
    assert len(race.kinds_seen) == 11, race.kinds_seen
