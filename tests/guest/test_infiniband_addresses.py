# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""LIDs, partitions and the subnet administrator through libucm, on simulated adapters."""

import errno
import json

import pytest

import cep
from cep import C, SECOND, refused
from infiniband import PARTITION, QPS_INIT, QPS_RTR, SERVICE, Pair, port_info, reach
from rig import wire
from rig.guest import eventually
from simhca import FULL_MEMBER

METHOD_GET, METHOD_SET, METHOD_GET_RESPONSE = 1, 2, 0x81
STATUS_UNSUPPORTED_METHOD = 8
CM_SUPPORTED = 1 << 16


def test_path_lookup(cluster):
    pair = Pair(cluster)
    here, there = pair.here, pair.there
    listener = pair.listen()
    there.publish(sl=4, mtu=3)
    by_gid = {"gid": there.gid}
    found = {"slid": here.lid, "dlid": there.lid, "dgid": there.gid, "sl": 4, "mtu": 1024,
             "hop_limit": 0, "link": C.LINK_INFINIBAND,
             "device": port_info(pair.client, here).device}
    for remote in (by_gid, {"lid": there.lid}):
        active, event = pair.resolve(remote)
        event.check(type="RESOLVED", path=found)
        cep.disconnect(*pair.connect(listener, active), timewait=False)

    # The port is chosen by the partition.
    for port in (pair.spare_here, there):
        port.set_pkey(1, PARTITION)
    pair.subnet.clear_logs()
    active, _ = pair.resolve(by_gid, flags=C.RESOLVE_GRH, pkey=PARTITION, sl=9, traffic_class=32)
    pair.connect(listener, active)
    assert pair.spare_here.packets("REQ")[0].has(dgid=there.gid, pkey=PARTITION, sl=9,
                                                 traffic_class=32)

    pair.resolve({"gid": "fe80::77"}, local={"gid": here.gid})[1].check(
        type="FAILED", status=-errno.EHOSTUNREACH, final=True)
    pair.subnet.set_sa("silent")
    asked = here.node.sa.path_queries
    _, event = pair.resolve({"gid": pair.spare_there.gid}, timeout_us=SECOND // 4)
    event.check(type="FAILED", status=-errno.ECOMM, final=True)
    assert "subnet administrator" in event.explanation and here.node.sa.path_queries > asked
    waiting = pair.client.create()
    waiting.resolve(remote={"gid": pair.spare_there.gid, "service_id": SERVICE},
                    timeout_us=60 * SECOND)
    waiting.cancel()
    waiting.expect("CLOSED", -errno.ECANCELED, final=True)
    pair.subnet.set_sa("answer")

    # Both ends get new LIDs, and nothing remembered may be used.
    here.set_lid(0x666)
    there.set_lid(0x777)
    active, event = pair.resolve(by_gid)
    event.check(path={"slid": 0x666, "dlid": 0x777})
    _, passive = pair.connect(listener, active)
    passive.describe().check(path={"slid": 0x777, "dlid": 0x666})

    # A port that is down is passed over, unless it is asked for.
    here.down()
    pair.resolve(by_gid)[1].check(type="RESOLVED", path={"port": 2})
    reply = pair.client.create().resolve(remote={**by_gid, "service_id": SERVICE}, wait=True,
                                         local={"gid": here.gid}, check=False)
    assert -reply.result in (errno.ENETDOWN, errno.EADDRNOTAVAIL)


def test_path_bits_and_partitions(cluster):
    pair = Pair(cluster, lmc=2)
    here, there = pair.here, pair.there
    listener = pair.listen()
    here.set_pkey(1, PARTITION & ~FULL_MEMBER)
    there.set_pkey(4, PARTITION)

    # With a hop limit above 1 the REQ has no LIDs, and they are taken from the packet.
    for hop_limit in (0, 8):
        pair.subnet.clear_logs()
        active = cep.send_req(pair.reach(slid=here.lid + 1, dlid=there.lid + 3, sl=5,
                                         pkey=PARTITION, hop_limit=hop_limit), real=False)
        passive = listener.request(path={"slid": there.lid + 3, "dlid": here.lid + 1, "sl": 5})
        passive.qp_attr(state=QPS_INIT).attr.check(pkey_index=4, port_num=1)
        passive.qp_attr(state=QPS_RTR).attr.check(ah_attr={
            "dlid": here.lid + 1, "src_path_bits": 3, "sl": 5, "is_global": hop_limit > 0})
        cep.answer(passive, real=False)
        cep.confirm(active).check(path={"out_path_bits": 1, "out_pkey_index": 1})
        passive.expect("ESTABLISHED")
        cep.disconnect(passive, active, timewait=False)
        assert {packet.pick("slid", "dlid", "sl", "pkey")
                for packet in there.packets(direction="tx")} == {
                    (there.lid + 3, here.lid + 1, 5, PARTITION)}

    # A connection follows its P_Key to another place in the table.
    active, passive = pair.connect(listener, pair.reach(pkey=PARTITION))
    there.set_pkey(6, PARTITION)
    there.set_pkey(4, 0x8999)
    cep.disconnect(passive, active, timewait=False)
    assert here.counters.bad_pkey == 0

    for wrong in ({"pkey": 0x8777}, {"slid": here.lid + 64}, {"sgid": "fe80::77"}):
        with refused(errno.EADDRNOTAVAIL):
            pair.reach(**wrong)

    # A third party cannot end a connection, but the peer may use any of its LIDs.
    active, passive = pair.connect(listener)
    farewell = cep.reject_mad(passive, C.REJ_CONSUMER)
    pair.spare_here.inject(farewell, there)
    eventually(lambda: pair.server.counters("sim0").dropped[C.DROP_WRONG_SENDER], "the drop")
    passive.expect_nothing()
    here.inject(farewell, there, slid=here.lid + 2)
    passive.expect("REJECTED", -errno.ECONNREFUSED)

    pair.add_devices(opa=True)
    device = port_info(pair.client, pair.here).check(link=C.LINK_OPA, lid=pair.here.lid).device
    for remote in ({"gid": pair.there.gid}, {"lid": pair.there.lid}):
        active, event = pair.resolve(remote, local={"device": device})
        event.check(type="RESOLVED", path={"slid": pair.here.lid, "dlid": pair.there.lid})
        _, passive = pair.connect(listener, active)
        passive.describe().check(path={"slid": pair.there.lid, "dlid": pair.here.lid})
        cep.disconnect(passive, active, timewait=False)
    assert pair.here.packets("REQ")[0].field(52, 32) == 0


@pytest.mark.full
def test_listening_by_address(cluster):
    pair = Pair(cluster, lmc=1)
    here, there = pair.here, pair.there
    second, _ = pair.far.node.add_device()

    def taken_by(listener, source, target, service_id, **fields):
        active = reach(pair.client, source, target, service_id, **fields)
        if listener:
            pair.connect(listener, active)
        else:
            cep.send_req(active, real=False).expect("REJECTED", -errno.ECONNREFUSED,
                                                    reason=C.REJ_NO_LISTENER)

    on_second = pair.listen(device=port_info(pair.server, second).device)
    taken_by(on_second, here, second, SERVICE)
    taken_by(None, here, there, SERVICE)

    on_lid = [pair.listen(SERVICE + 1, lid=port.lid) for port in pair.far]
    for listener, port in zip(on_lid, pair.far):
        taken_by(listener, here, port, SERVICE + 1)
    taken_by(None, here, second, SERVICE + 1)

    on_gid = pair.listen(SERVICE + 2, gid=pair.spare_there.gid)
    taken_by(on_gid, here, pair.spare_there, SERVICE + 2)
    taken_by(None, here, there, SERVICE + 2)

    for service_id, remote in ((SERVICE + 3, {"lid": here.lid}), (SERVICE + 4, {"gid": here.gid})):
        taken_by(pair.listen(service_id, remote=remote), here, there, service_id)
        taken_by(None, pair.spare_here, there, service_id)

    cep.send_req(pair.reach(dgid="fe80::77"), real=False).expect("REJECTED", -errno.ECONNREFUSED)

    # cepctl takes the same addresses.
    listener = pair.listen(SERVICE + 5)
    for address in (f"gid:{there.gid}", f"lid:{there.lid:#x}"):
        probe = pair.client.guest.start(f"cepctl probe {address} --service {SERVICE + 5:#x} --json")
        passive = cep.answer(listener.request(), real=False)
        passive.expect("ESTABLISHED")
        passive.expect("DISCONNECT_REQUEST")
        passive.disconnect()
        assert json.loads(probe.wait().stdout)["ok"]
    nobody = pair.client.guest.run(f"cepctl probe lid:{there.lid} --service {SERVICE + 6:#x}",
                                   check=False)
    assert nobody.returncode == 1 and "nobody listens" in nobody.output


@pytest.mark.full
def test_wire_formats(cluster):
    pair = Pair(cluster)
    here, there = pair.here, pair.there
    listener = pair.listen()

    active, passive = pair.connect(listener, transport=C.TRANSPORT_XRC)
    request, reply = here.packets("REQ")[0], here.packets("REP")[0]
    target = passive.describe().check(qp={"transport": C.TRANSPORT_XRC}).qp.local_qpn
    assert (request.field(43, 2, 5), request.field(51, 3, 5)) == (3, 1)
    assert reply.field(16, 24) == target == active.describe().qp.remote_qpn
    cep.disconnect(active, passive, timewait=False)

    pair.subnet.clear_logs()
    contexts = {"transport": C.TRANSPORT_RD, "eecn": 0x111, "remote_eecn": 0x222, "qkey": 0xaa}
    active, passive = pair.connect(listener, accept={"eecn": 0x222, "qkey": 0xbb}, **contexts)
    request, reply = here.packets("REQ")[0], here.packets("REP")[0]
    assert [request.field(*at) for at in ((43, 2, 5), (36, 24), (40, 24), (28, 32))] == [
        2, 0x111, 0x222, 0xaa]
    assert (reply.field(16, 24), reply.field(8, 32)) == (0x222, 0xbb)
    passive.describe().check(qp={"remote_eecn": 0x111, "remote_qkey": 0xaa})

    # The same QP with another context is a new connection; with the same context, a stale one.
    def repeat_request(comm_id, eecn, named_lid=there.lid):
        body = (comm_id.to_bytes(4) + request.body[4:36] + eecn.to_bytes(3) + request.body[39:54] +
                named_lid.to_bytes(2) + request.body[56:])
        here.inject(wire.cm_mad("REQ", body), there)

    repeat_request(1, 0x333)
    listener.request(qp={"remote_eecn": 0x333}).discard()
    # The LID that a request was sent to counts, not the one that it names.
    repeat_request(3, 0x444, named_lid=there.lid + 0x100)
    listener.request(path={"slid": there.lid}).discard()
    repeat_request(2, 0x111)
    assert there.wait_for("REJ", "tx")[0].field(10, 16) == C.REJ_STALE
    active.expect("DISCONNECT_REQUEST")

    assert there.counters.cap_flags & CM_SUPPORTED
    for count, (method, status) in enumerate(((METHOD_GET, 0),
                                              (METHOD_SET, STATUS_UNSUPPORTED_METHOD)), 1):
        here.inject(wire.cm_mad("ClassPortInfo", transaction_id=count, method=method), there, sl=2)
        answer = here.wait_for("ClassPortInfo", "rx", count)[-1]
        assert (answer.mad[3], answer.mad[5], answer.transaction_id, answer.sl) == (
            METHOD_GET_RESPONSE, status, count, 2)
        assert answer.body[:2] == b"\1\2"
