# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The rig's switch, with sockets in place of guests."""

import time

import pytest

from rig import RigError, wire
from rig.guest import data_interface
from rig.switch import Switch

LEFT, RIGHT = data_interface(1, "left"), data_interface(2, "right")


class Link:
    def __init__(self, switch, left, right):
        self.switch, self.left, self.right = switch, left, right

    def carry(self, frames):
        """Send frames and then a DREP, and return those that arrive before it."""
        last = frame("DREP")
        self.left.sendall(b"".join(len(each).to_bytes(4) + each for each in (*frames, last)))
        return list(iter(self.receive, last))

    def receive(self):
        return self.right.read(int.from_bytes(self.right.read(4)))


def frame(kind, number=0, ipv6=False):
    return wire.mad_frame(wire.cm_mad(kind, number.to_bytes(4)), LEFT, RIGHT, ipv6)


@pytest.fixture
def link():
    switch = Switch()
    with switch.plug(LEFT.name) as left, switch.plug(RIGHT.name) as right:
        right.settimeout(60)
        yield Link(switch, left, right.makefile("rb"))
    switch.close()


def test_drop_takes_the_chosen_packets(link):
    frames = [frame("REQ", number) for number in range(5)]
    rule = link.switch.drop("REQ", LEFT, skip=1, count=2)
    other = link.switch.drop("REQ", RIGHT)
    assert link.carry(frames) == [frames[0], *frames[3:]]
    assert (rule.hits, other.hits) == (2, 0)
    assert [packet.local_comm_id for packet in link.switch.messages() if packet.dropped] == [1, 2]


def test_repeat(link):
    link.switch.repeat("RTU", copies=2)
    assert link.carry([frame("RTU"), frame("RTU", 1)]) == [frame("RTU")] * 3 + [frame("RTU", 1)]


def test_delayed_packet_is_overtaken(link):
    link.switch.delay("REQ", seconds=1)
    assert link.carry([frame("REQ"), frame("REJ")]) == [frame("REJ")]
    assert link.receive() == frame("REQ")


def test_link_delay(link):
    link.switch.link_delay = 0.2
    start = time.monotonic()
    assert link.carry([frame("REQ")]) == [frame("REQ")]
    assert time.monotonic() - start >= 0.2


def test_loss_follows_its_seed(link):
    frames = [frame("REQ", number) for number in range(20000)]

    def survivors(seed):
        link.switch.heal()
        link.switch.delay("DREP", seconds=0)
        rule = link.switch.lose(0.05, seed=seed)
        arrived = link.carry(frames)
        assert 900 < rule.hits == len(frames) - len(arrived) < 1100
        return arrived

    assert survivors(1) == survivors(1) != survivors(2)


@pytest.mark.parametrize("ipv6, first_bytes", [(False, b"\x45\x68"), (True, b"\x66\x80")],
                         ids=["ipv4", "ipv6"])
def test_vlan_and_traffic_class_are_read(link, ipv6, first_bytes):
    plain = frame("REQ", 0x12345678, ipv6)
    link.carry([plain[:12] + b"\x81\x00\x60\x64" + plain[12:14] + first_bytes + plain[16:]])
    packet, = link.switch.messages("REQ")
    assert (packet.vlan, packet.priority, packet.traffic_class) == (100, 3, 0x68)
    assert packet.field(1, 8, bit=4) == 0x45


def test_misspelt_kind_is_refused(link):
    with pytest.raises(RigError, match="no packet is of kind"):
        link.switch.drop("REQUEST")
