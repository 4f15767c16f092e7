# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Ports, addresses and modules change under CEPs in every state, whose files stay open."""

import time
from collections import Counter
from errno import EADDRNOTAVAIL, ENETDOWN, ENETUNREACH, ENODEV

import pytest

import every_state
from cep import SECOND, Driver, connect, disconnect, drivers, exchange, refused
from crowd import tune
from infiniband import SERVICE, Pair
from rig.guest import eventually
from tiers import checked

NEW_MAC, NEW_IP = "52:54:00:00:01:99", "198.51.100.150"
# The states of an end that has not been told that the other has gone.
WAITING = ("REQ_SENT", "REQ_RCVD", "REP_SENT", "REP_RCVD", "ESTABLISHED", "LAP_SENT", "LAP_RCVD",
           "DREQ_SENT", "SIDR_REQ_SENT")

slow = pytest.mark.full


def check_unchanged(ceps):
    """A look-up may fail; all else outlasts a disruption, as it does the loss of packets."""
    states = {state: cep.describe().state for state, cep in ceps.items() if state != "RESOLVING"}
    assert list(states) == list(states.values())


def close_and_check_that_peers_learn(near, far):
    def waiting():
        return Counter(entry.state for entry in far.entries() if entry.state in WAITING)

    assert len(waiting()) >= 7
    near.close()
    # The scenario forged the REJ behind PEER_GONE, so that one peer knows nothing.
    eventually(lambda: waiting() == {"ESTABLISHED": 1}, "the peers to learn", 30)


class Ethernet:
    """near and far, joined by eth1, where near has a CEP in each state."""

    def __init__(self, cluster):
        self.near, self.far = drivers(cluster)
        # Soft-RoCE's QP1 never recovers from a send that finds no route, so keep quiet meanwhile.
        for driver in (self.near, self.far):
            tune(driver.guest, early_resend=0)
        pairs = every_state.on_roce(cluster, self.near, self.far)
        self.ceps = {state: cep for state, (cep, _) in pairs.items()}
        self.ports = iter(range(7100, 7200))

    def connect_anew(self, address=None):
        """From far to near, which shows that addresses resolve both ways."""
        port = next(self.ports)
        active, listener = self.far.create(), self.near.create()
        there = f"{address or self.near.guest.eth1.ipv4}:{port}"
        eventually(lambda: not listener.listen(local=there, check=False).result, "near's GID")
        eventually(lambda: not active.resolve(remote=there, wait=True, check=False).result,
                   "a path")
        passive = connect(listener, active)
        exchange(active, passive)
        disconnect(active, passive, timewait=False)

    def address_change(self):
        guest = self.near.guest
        guest.run(f"ip address del {guest.eth1.ipv4}/24 dev eth1 && "
                  f"ip address add {NEW_IP}/24 dev eth1")
        self.connect_anew(NEW_IP)
        with refused(EADDRNOTAVAIL):
            self.near.listen(f"{guest.eth1.ipv4}:7099")
        check_unchanged(self.ceps)
        guest.run(f"ip address del {NEW_IP}/24 dev eth1 && "
                  f"ip address add {guest.eth1.ipv4}/24 dev eth1")

    def change_mac(self, guest):
        setting = "/proc/sys/net/ipv4/conf/eth1/arp_notify"
        guest.run(f"echo 1 >{setting} && ip link set eth1 address {NEW_MAC}")
        guest.defer(f"ip link set eth1 address {guest.eth1.mac} && echo 0 >{setting}")

    def own_mac_change(self):
        self.change_mac(self.near.guest)

    def peer_mac_change(self):
        self.change_mac(self.far.guest)
        self.near.guest.wait_until(f"ip neigh show dev eth1 | grep {NEW_MAC}")


@slow
@pytest.mark.parametrize("disruption", ["address_change", "peer_mac_change", "own_mac_change"])
@checked
def test_ethernet(cluster, disruption):
    network = Ethernet(cluster)
    getattr(network, disruption)()
    network.connect_anew()
    check_unchanged(network.ceps)

    cluster.management.forget()
    close_and_check_that_peers_learn(network.near, network.far)
    if disruption == "peer_mac_change":
        sent = cluster.management.messages("DREQ", network.near.guest)
        assert {packet.frame[:6].hex(":") for packet in sent} == {NEW_MAC}


@slow
def test_ethernet_link_down(cluster):
    network = Ethernet(cluster)
    near, setting = network.near, "/proc/sys/net/ipv6/conf/eth1/keep_addr_on_down"
    near.guest.run(f"echo 1 >{setting} && ip link set eth1 down")
    near.guest.defer(f"ip link set eth1 up && echo 0 >{setting}")
    eventually(lambda: not near.port("rxe1").active, "the port to go down")
    with refused(ENETUNREACH):
        near.resolve(f"{network.far.guest.eth1.ipv4}:7000")
    check_unchanged(network.ceps)
    for cep in network.ceps.values():
        cep.destroy()

    # Soft-RoCE has put all its QPs in error, QP1 too, so only a new device works again.
    near.guest.run("ip link set eth1 up && rdma link delete rxe1 && "
                   "rdma link add rxe1 type rxe netdev eth1")
    assert near.entries() == []
    network.connect_anew()


class InfiniBand(Pair):
    """The client has a CEP in each state."""

    def __init__(self, cluster):
        super().__init__(cluster)
        tune(self.client.guest, timewait_max_us=300 * SECOND)
        self.ceps, self.registration, self.survivor = every_state.on_infiniband(self)
        self.listener = self.listen(SERVICE + 5)

    def resolve_anew(self):
        self.subnet.set_sa("answer")
        return self.resolve(dict(gid=self.there.gid, service_id=SERVICE + 5),
                            local=dict(gid=self.here.gid), timeout_us=30 * SECOND)

    def connect_anew(self):
        return self.connect(self.listener, self.resolve_anew()[0])[1]


@slow
@checked
def test_infiniband_port_down(cluster):
    pair = InfiniBand(cluster)
    pair.here.down()
    pair.resolve_anew()[1].check(type="FAILED", status=-ENETDOWN)
    check_unchanged(pair.ceps)
    pair.here.up()
    pair.connect_anew()
    check_unchanged(pair.ceps)
    close_and_check_that_peers_learn(pair.client, pair.server)


@slow
def test_infiniband_new_lid(cluster):
    pair = InfiniBand(cluster)
    lid = pair.here.lid
    pair.here.set_lid(0x666)
    pair.connect_anew().event.check(remote=dict(lid=0x666))
    pair.here.set_lid(lid)

    # A resend from the new LID is a stranger's, and the answer to it may end the attempt.
    check_unchanged({state: cep for state, cep in pair.ceps.items() if "SENT" not in state})
    pair.client.close()
    pair.survivor.expect("DISCONNECT_REQUEST")


@slow
@checked
def test_unload(cluster):
    pair = InfiniBand(cluster)
    guest = pair.client.guest
    assert "in use" in guest.run("rmmod ib_cep", check=False).stderr
    check_unchanged(pair.ceps)

    # Orphans that would go on for minutes, and a look-up, do not hold the module.
    lost = pair.here.fault("drop", count=None)
    pair.client.close()
    observer = Driver(guest)
    assert {entry.state for entry in observer.entries()} == {"DREQ_SENT", "TIMEWAIT"}
    observer.close()
    started = time.monotonic()
    guest.rmmod("ib_cep")
    assert time.monotonic() - started < 30 and lost.heal()

    guest.insmod("ib_cep")
    pair.client = Driver(guest)
    pair.connect(pair.listener, pair.reach(SERVICE + 5))


@slow
@checked
def test_unload_of_the_adapters_driver(cluster):
    pair = InfiniBand(cluster)
    pair.client.guest.rmmod("simhca")
    for cep in (*pair.ceps.values(), pair.registration):
        cep.expect("CLOSED", -ENODEV, final=True, state="IDLE")
    assert pair.client.wait(timeout=0) == []
