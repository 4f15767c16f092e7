# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The simulated adapter and cmpeer, shown to work with the stock ib_cm at both ends."""

import errno

import pytest

from cmpeer import CmPeer, path_of
from control import Refused
from rig import wire
from rig.guest import eventually
from simhca import FULL_MEMBER, Subnet

SERVICE = 0x1000_0000_0000_0042
PARTITION = 0x0123
CM_SUPPORTED = 1 << 16
REJ_NO_LISTENER, REJ_CONSUMER = 8, 28
# As exponents: 1.07 s, which a slow guest's answers still beat, and 4.3 s.
SHORT_TIMEOUT, MRA_TIMEOUT = 18, 24


class Pair:
    """A client in one guest, and a listening server in another."""

    def __init__(self, cluster, **device_options):
        guests = cluster.guests(2, "stock")
        self.subnet = Subnet(*guests)
        self.client, self.server = map(CmPeer, guests)
        self.add_devices(**device_options)

    def add_devices(self, **options):
        self.near, self.far = self.subnet.add_devices(**options)
        self.here, self.there = self.near.ports[0], self.far.ports[0]
        self.listener = self.server.listen(self.far, SERVICE)

    def send_req(self, path=None, **options):
        return self.client.connect(self.near, SERVICE, path or self.here.path_to(self.there),
                                   **options)

    def establish(self, active):
        passive = self.listener.next_request()
        passive.do("accept", data=b"welcome")
        assert active.expect("REP").data.rstrip(b"\0") == b"welcome"
        active.do("rtu")
        passive.expect("RTU")
        return active, passive

    def connect(self, path=None, **options):
        return self.establish(self.send_req(path, **options))


def disconnect(first, second):
    first.do("disconnect", data=b"bye")
    assert second.expect("DREQ").data.startswith(b"bye\0")
    second.do("drep")
    first.expect("DREP")


def exchange_every_message(pair, path):
    active, passive = pair.connect(path, data=b"hello", qpn=0x4321 + len(path))
    assert passive.request.data.rstrip(b"\0") == b"hello"
    assert passive.request.pick("qpn", "guid") == (0x4321 + len(path), pair.near.guid)
    disconnect(active, passive)

    active = pair.send_req(path, timeout=SHORT_TIMEOUT - 1, retries=15)
    passive = pair.listener.next_request()
    passive.do("mra")
    active.expect("MRA", timeout=MRA_TIMEOUT)
    passive.do("reject", data=b"not today")
    assert active.expect("REJ", reason=REJ_CONSUMER).data.startswith(b"not today\0")

    query = pair.client.sidr(pair.near, SERVICE, path, data=b"who")
    passive = pair.listener.next_request()
    assert passive.request.data.startswith(b"who\0")
    passive.do("sidr_reply", qpn=77, qkey=0xabc)
    query.expect("SIDR_REP", status=0, qpn=77, qkey=0xabc)


@pytest.mark.full
def test_addressing(cluster):
    pair = Pair(cluster, lmc=2)
    here, there = pair.here, pair.there
    port = "/sys/class/infiniband/sim0/ports/1"
    assert pair.client.guest.query(f"cat {port}/{{link_layer,lid,lid_mask_count}}").split() == [
        "InfiniBand", hex(here.lid), "2"]
    assert here.counters.cap_flags & CM_SUPPORTED

    # Without a GRH, the way back comes from the completion's LID, SL and path bits.
    exchange_every_message(pair, here.path_to(there, slid=here.lid + 1, dlid=there.lid + 3, sl=5))
    answers = here.packets(direction="rx")
    assert {packet.kind for packet in answers} == {"REP", "DREP", "MRA", "REJ", "SIDR_REP"}
    assert {(*packet.pick("slid", "dlid", "sl"), packet.has_grh) for packet in answers} == {
        (there.lid + 3, here.lid + 1, 5, False)}

    pair.subnet.clear_logs()
    here.set_pkey(1, PARTITION)
    there.set_pkey(3, PARTITION | FULL_MEMBER)
    exchange_every_message(pair, here.path_to(there, hop_limit=2, traffic_class=9, flow_label=77,
                                              pkey=PARTITION))
    assert {packet.pick("sgid", "dgid", "traffic_class", "flow_label", "pkey")
            for packet in there.packets(direction="rx")} == {
        (here.gid, there.gid, 9, 77, PARTITION)}
    assert {packet.pick("dgid", "pkey") for packet in here.packets(direction="rx")} == {
        (here.gid, PARTITION | FULL_MEMBER)}

    # Two limited members cannot talk, and a GRH must name the port.
    there.set_pkey(3, PARTITION)
    pair.send_req(here.path_to(there, pkey=PARTITION))
    there.wait_for("REQ", fate="bad_pkey")
    pair.send_req(here.path_to(there, hop_limit=2, dgid="fe80::77"))
    there.wait_for("REQ", fate="bad_gid")

    spare_here, spare_there = pair.near.ports[1], pair.far.ports[1]
    pair.send_req(alternate=spare_here.path_to(spare_there, sl=3))
    passive = pair.listener.next_request()
    assert passive.request.has(alt_dlid=spare_here.lid, alt_sgid=spare_there.gid, alt_sl=3)
    assert passive.modify_qp("init").port == 1
    assert passive.modify_qp("rtr").has(dlid=here.lid, alt_port=2, alt_dlid=spare_here.lid)

    pair.client.connect(pair.near, SERVICE + 1, here.path_to(there)).expect(
        "REJ", reason=REJ_NO_LISTENER)

    # Two ports of one device reach each other without the wire.
    pair.client.listen(pair.near, SERVICE + 2, auto=True)
    pair.client.connect(pair.near, SERVICE + 2, here.path_to(spare_here), auto=True).expect("REP")
    spare_here.wait_for("RTU", "rx")


@pytest.mark.full
def test_subnet_administration(cluster):
    pair = Pair(cluster)
    here, there, resolve = pair.here, pair.there, pair.client.resolve
    there.publish(sl=4, mtu=3)
    path = resolve(here, there.gid)
    assert path.has(status=0, slid=here.lid, dlid=there.lid, sl=4, mtu=3)
    disconnect(*pair.connect(path_of(path)))
    assert resolve(here, "fe80::77").status == -errno.EINVAL

    pair.subnet.set_sa("refuse")
    assert resolve(here, there.gid).status == -errno.EINVAL
    pair.subnet.set_sa("silent")
    asked = here.node.sa.path_queries
    assert resolve(here, there.gid, timeout_ms=100).status == -errno.ETIMEDOUT
    assert here.node.sa.path_queries > asked

    pair.subnet.set_sa("answer", lid=9)
    assert resolve(here, there.gid, timeout_ms=100).status == -errno.ETIMEDOUT
    here.configure(sm_lid=9)
    there.set_lid(0x777)
    there.set_gid(2, "fe80::77")
    path = resolve(here, "fe80::77")
    assert path.has(status=0, dlid=0x777)
    disconnect(*pair.connect({**path_of(path), "hop_limit": 1}))

    there.down()
    assert "DOWN" in pair.server.guest.read("/sys/class/infiniband/sim0/ports/1/state")
    active = pair.send_req(timeout=SHORT_TIMEOUT)
    there.wait_for("REQ", fate="port_down")
    there.up()
    pair.establish(active)

    pair.subnet.set_sa(lid=1)
    pair.add_devices(opa=True)
    path = eventually(lambda: (found := resolve(pair.here, pair.there.gid)).status == 0 and found,
                      "an OPA path")
    assert path.dlid == pair.there.lid > 0xffff
    active, passive = pair.connect(path_of(path))
    assert passive.request.pick("slid", "dlid") == (pair.there.lid, pair.here.lid)
    disconnect(passive, active)


@pytest.mark.full
def test_faults(cluster):
    pair = Pair(cluster)
    here, there = pair.here, pair.there
    for refused in ({"action": "mangle"}, {"action": "drop", "colour": 1}):
        with pytest.raises(Refused, match="Invalid argument"):
            here.node.command("fault", name="bad", **refused)

    lost, failed = here.fault("drop", "REQ"), here.fault("fail", "SIDR_REQ")
    repeated = here.fault("repeat", "RTU", times=2)
    late = there.fault("delay", "DREQ", "rx", ms=300)
    elsewhere = pair.near.ports[1].fault("drop", count=None)
    disconnect(*pair.connect(timeout=SHORT_TIMEOUT))
    # Later kernels retry a send that has failed.
    pair.client.sidr(pair.near, SERVICE, here.path_to(there), retries=0).expect("SIDR_REQ_ERROR")
    assert [fault.heal() for fault in (lost, failed, repeated, late, elsewhere)] == [1, 1, 1, 1, 0]
    assert [packet.fate for packet in here.packets("REQ")][:2] == ["dropped", "sent"]
    assert len(there.packets("RTU")) == len(here.packets("RTU")) >= 3
    arrived, *_, delivered = there.packets("DREQ")
    assert arrived.fate == "delayed" and delivered.time_us - arrived.time_us >= 300_000

    parked = here.fault("delay", "REQ", count=None)
    active = pair.send_req()
    parked.wait()
    assert here.node.held.packets >= 1
    parked.heal()
    here.node.release()
    active, passive = pair.establish(active)

    # The stock CM keeps an address handle for as long as a send has not completed.
    eventually(lambda: there.counters.ahs_live == 1, "only ib_sa's address handle to be left")
    created = there.counters.ahs_created
    stuck = there.fault("withhold", "DREP")
    disconnect(active, passive)
    assert (stuck.heal(), there.node.held.completions) == (1, 1)
    assert there.counters.ahs_live == 2 and there.counters.ahs_created > created
    there.node.release()
    eventually(lambda: there.counters.ahs_live == 1, "the DREP's address handle to go")

    # While ib_mad sees no receive completion, it posts no new buffer.
    buffers = int(pair.server.guest.read("/sys/module/ib_core/parameters/recv_queue_size"))
    stalled = there.fault("withhold", "RTU", "rx", count=None)
    there.fault("repeat", "RTU", "rx", times=buffers + 9)
    here.inject(wire.cm_mad("RTU"), there)
    stalled.wait()
    assert there.counters.no_buffer >= 10 and there.node.held.completions <= buffers
    stalled.heal()
    there.node.release()
    active, passive = pair.connect(timeout=SHORT_TIMEOUT)

    # Removal ends withheld sends itself, or ib_mad would wait for ever.
    stuck = here.fault("withhold", count=None)
    active.do("disconnect")
    stuck.wait()
    pair.near.remove()
    assert here.node.held.completions == 0
    assert "sim0" not in pair.client.guest.query("ls /sys/class/infiniband")
