# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Alternate paths through libucm, on simulated InfiniBand adapters."""

import errno
import struct
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv6Address

import pytest

import cep
from cep import C, SECOND, refused
from infiniband import QPS_RTR, SERVICE, Pair
from rig import wire

ALTERNATES = {"flags": C.OPT_ALTERNATES}
ABOUT_LAP = 2


def spare_path(pair, **fields):
    return pair.spare_here.path_to(pair.spare_there, **fields)


def load_alternate(active, passive, **path):
    """Answer the LAP that is under way; path is how the passive side must see it."""
    passive.expect("ALTERNATE_REQUEST", alternate=path)
    passive.alternate_respond(data=b"loaded")
    reply = active.expect("ALTERNATE_REPLY", data=b"loaded")
    assert reply.qp.flags & C.QP_ALTERNATE
    return reply


def test_failover(cluster):
    pair = Pair(cluster)
    listener = pair.listen(options=ALTERNATES)
    active, passive = pair.connect(listener)
    with refused(errno.EBADFD):
        active.migrated()

    lost = [pair.here.fault("drop", "LAP"), pair.there.fault("drop", "APR")]
    active.set_alternate(path=spare_path(pair, sl=3))
    load_alternate(active, passive, port=2, slid=pair.spare_there.lid, dlid=pair.spare_here.lid,
                   sl=3).check(alternate={"port": 2, "dlid": pair.spare_there.lid})
    assert [fault.heal() for fault in lost] == [1, 1]
    with refused(errno.EBADFD):
        active.set_alternate(path=spare_path(pair, sl=4))

    pair.here.down()
    assert active.migrated().old_path.port == 1
    passive.migrated()
    for end, port in ((active, pair.spare_here), (passive, pair.spare_there)):
        now = end.describe().check(path={"port": 2, "slid": port.lid, "sl": 3})
        assert now.qp.flags & (C.QP_MIGRATED | C.QP_ALTERNATE) == C.QP_MIGRATED

    # The repaired path becomes the alternate. Then the second fails, and is reloaded in turn.
    pair.here.up()
    active.set_alternate(path=pair.here.path_to(pair.there))
    load_alternate(active, passive, port=1, dlid=pair.here.lid)
    assert pair.spare_here.packets("LAP", "tx") and pair.spare_here.packets("APR", "rx")
    with refused(errno.EBADFD):
        passive.migrated_reload()
    passive.migrated()
    active.migrated_reload()
    load_alternate(active, passive, port=2, dlid=pair.spare_here.lid)

    pair.here.down()
    pair.subnet.clear_logs()
    active.migrated()
    passive.migrated()
    cep.disconnect(active, passive)
    assert {packet.pick("port", "fate", "sl") for packet in pair.near.node.packets()} == {
        (2, "sent", 3), (2, "received", 3)}
    pair.here.up()

    # An alternate in the request. The DREQ may come over it before this side has noticed.
    active = pair.reach()
    active.set_alternate(path=spare_path(pair, hop_limit=1))
    cep.send_req(active, real=False)
    passive = cep.answer(listener.request(alternate={"port": 2}), real=False)
    active.expect("REPLY", qp={"failover": C.FAILOVER_ACCEPTED})
    active.qp_attr(state=QPS_RTR).attr.check(alt_port_num=2, alt_ah_attr={
        "dlid": pair.spare_there.lid, "is_global": 1, "port_num": 2})
    active.confirm(wait=True)
    passive.expect("ESTABLISHED")
    pair.there.down()
    active.migrated()
    active.disconnect()
    passive.expect("DISCONNECT_REQUEST")
    passive.disconnect()
    active.expect("DISCONNECTED", message="DREP")


@pytest.mark.full
def test_failover_in_the_kernel(cluster):
    pair = Pair(cluster)
    listener = pair.listen(options=ALTERNATES)
    ports = pair.here, pair.there, pair.spare_here, pair.spare_there
    # The passive side must migrate before it hears of the next alternate.
    held = pair.spare_here.fault("drop", "LAP", count=None)
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(
            pair.client.guest.insmod, "cep_failover", service=SERVICE,
            lids=",".join(str(port.lid) for port in ports),
            guids=",".join(str(int(IPv6Address(port.gid)) % 2**64) for port in ports))
        passive = cep.answer(listener.request(alternate={"port": 2}), real=False)
        passive.expect("ESTABLISHED")
        passive.migrated()
        held.heal()
        passive.expect("ALTERNATE_REQUEST", data=b"again", alternate={"port": 1})
        passive.alternate_respond()
        loading.result()


def lap_mad(active, path, remote_id=None, qpn=None):
    """A LAP as the active side would write it."""
    now = active.describe()
    ids = struct.pack(">IIII", now.local_id, remote_id or now.remote_id, 0,
                      (qpn or now.qp.remote_qpn) << 8 | 20 << 3)
    route = struct.pack(">IHH16s16sIBBBB", 0, path["slid"], path["dlid"],
                        IPv6Address(path["sgid"]).packed, IPv6Address(path["dgid"]).packed,
                        0, 0, 16, 1 << 3, 14 << 3)
    return wire.cm_mad("LAP", ids + route)


def automatic_answer(pair, mad):
    pair.subnet.clear_logs()
    pair.here.inject(mad, pair.there)
    return pair.there.wait_for("APR", "tx")[0].field(9, 8)


def test_answers_to_proposals(cluster):
    pair = Pair(cluster, lmc=1)
    listener = pair.listen(options=ALTERNATES)
    active, passive = pair.connect(listener, remote_response_us=SECOND)
    with refused(errno.EINVAL):
        active.set_alternate(path=pair.here.path_to(pair.there))
    with refused(errno.EBADFD):
        passive.set_alternate(path=pair.spare_there.path_to(pair.spare_here))

    spare, other = spare_path(pair), spare_path(pair, dlid=pair.spare_there.lid + 1)
    for mad, status in (
            (lap_mad(active, pair.here.path_to(pair.there)), C.APR_IS_CURRENT),
            (lap_mad(active, spare_path(pair, dgid="fe80::77")), C.APR_BAD_GID),
            (lap_mad(active, spare, remote_id=active.describe().remote_id ^ 0x5555),
             C.APR_BAD_COMM_ID)):
        assert automatic_answer(pair, mad) == status
    passive.expect_nothing()

    # A slow consumer is covered by an MRA, and its refusal leaves room for another proposal.
    active.set_options(flags=C.OPT_REPORT_DELAY)
    active.set_alternate(path=spare, data=b"this one?")
    passive.expect("ALTERNATE_REQUEST", data=b"this one?")
    active.expect("DELAYED")
    assert pair.there.packets("MRA", "tx")[-1].field(8, 2) == ABOUT_LAP
    passive.alternate_respond(reason=C.APR_BAD_SL)
    active.expect("ALTERNATE_REPLY", -errno.ECONNREFUSED, reason=C.APR_BAD_SL, final=False)

    active.set_options(flags=0)
    active.set_alternate(path=spare)
    load_alternate(active, passive, port=2)
    assert automatic_answer(pair, lap_mad(active, spare)) == C.APR_LOADED
    assert automatic_answer(pair, lap_mad(active, other)) == C.APR_REJECTED
    passive.expect_nothing()

    # A listener that did not ask for alternate paths.
    plain = pair.listen(SERVICE + 1)
    active, passive = pair.connect(plain, pair.reach(SERVICE + 1))
    active.set_alternate(path=spare)
    active.expect("ALTERNATE_REPLY", -errno.ECONNREFUSED, reason=C.APR_UNSUPPORTED)
    with refused(errno.EOPNOTSUPP):
        active.set_alternate(path=spare)
    active = pair.reach(SERVICE + 1)
    active.set_alternate(path=spare)
    pair.connect(plain, active)
    now = active.describe().check(qp={"failover": C.FAILOVER_UNSUPPORTED})
    assert not now.qp.flags & C.QP_ALTERNATE

    # A LAP stands in for a lost RTU. One that is never answered leaves the connection up.
    lost = pair.here.fault("drop", "RTU", count=None)
    active = cep.send_req(pair.reach(), real=False, remote_response_us=SECOND, cm_retries=2,
                          local_response_us=30 * SECOND)
    passive = cep.answer(listener.request(), real=False)
    cep.confirm(active)
    deaf = pair.here.fault("drop", direction="rx", count=None)
    active.set_alternate(path=spare)
    passive.expect("ESTABLISHED")
    passive.expect("ALTERNATE_REQUEST")
    passive.alternate_respond()
    active.expect("ALTERNATE_REPLY", -errno.ETIMEDOUT, unanswered="LAP", state="ESTABLISHED")
    assert lost.heal() and deaf.heal()
