# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""libucm against the stock ib_cm in another guest, on simulated InfiniBand adapters."""

import errno

import pytest

import cep
from cep import C
from cmpeer import CmPeer
from infiniband import PARTITION, SERVICE, reach
from simhca import DEFAULT_PKEY, Subnet

SIDR_SERVICE = SERVICE + 1


class Mixed:
    """Our CM on the near device and the stock one on the far device, both listening."""

    def __init__(self, cluster, **device_options):
        guests = cluster.guests(2, ["native", "stock"])
        self.subnet = Subnet(*guests)
        self.ours, self.stock = cep.Driver(guests[0]), CmPeer(guests[1])
        self.near, self.far = self.subnet.add_devices(**device_options)
        (self.here, self.spare_here), (self.there, self.spare_there) = self.near, self.far
        self.our_listener = self.ours.listen({"service_id": SERVICE}, {"flags": C.OPT_ALTERNATES})
        self.registration = self.ours.create()
        self.registration.sidr_register(local={"service_id": SIDR_SERVICE})
        self.stock_listener = self.stock.listen(self.far, SERVICE)

    def reach(self, **fields):
        return reach(self.ours, self.here, self.there, **fields)

    def we_connect(self, active, **arguments):
        cep.send_req(active, real=False, data=b"from ours", **arguments)
        passive = self.stock_listener.next_request()
        assert passive.request.data.rstrip(b"\0") == b"from ours"
        passive.do("accept", data=b"from stock", qpn=(qpn := cep.made_up_qpn()))
        reply = cep.confirm(active).check(data=b"from stock", qp={"remote_qpn": qpn})
        passive.expect("RTU")
        return reply, passive

    def they_connect(self, path, **arguments):
        active = self.stock.connect(self.far, SERVICE, path, data=b"from stock", **arguments)
        passive = self.our_listener.request(data=b"from stock", remote_guid=self.far.guid)
        request = passive.event
        passive.accept(qpn=(qpn := cep.made_up_qpn()), data=b"from ours")
        reply = active.expect("REP", qpn=qpn)
        assert reply.data.rstrip(b"\0") == b"from ours"
        active.do("rtu")
        passive.expect("ESTABLISHED")
        return active, passive, request, reply


def we_leave(ours, theirs):
    ours.disconnect(data=b"bye")
    assert theirs.expect("DREQ").data.rstrip(b"\0") == b"bye"
    theirs.do("drep")
    ours.expect("DISCONNECTED", message="DREP")


def they_leave(ours, theirs):
    theirs.do("disconnect", data=b"bye")
    ours.expect("DISCONNECT_REQUEST", data=b"bye")
    ours.disconnect()
    theirs.expect("DREP")


def ours_to_stock(pair, fields):
    for leave in (we_leave, they_leave):
        active = pair.reach(**fields)
        _, passive = pair.we_connect(active)
        # A routed REQ has no LIDs, and the stock CM fills in only the path bits of its own.
        own_lid = 0 if fields["hop_limit"] > 1 else pair.there.lid
        assert passive.request.has(slid=own_lid, dlid=pair.here.lid, sl=fields["sl"],
                                   pkey=fields["pkey"], bth_pkey=fields["pkey"])
        leave(active, passive)

    active = cep.send_req(pair.reach(**fields), real=False)
    pair.stock_listener.next_request().do("reject", data=b"no")
    active.expect("REJECTED", -errno.ECONNREFUSED, reason=C.REJ_CONSUMER, data=b"no", final=True)

    query = pair.reach(**fields)
    query.sidr_query(data=b"who")
    asked = pair.stock_listener.next_request()
    assert asked.request.pkey == fields["pkey"] and asked.request.data.rstrip(b"\0") == b"who"
    asked.do("sidr_reply", qpn=77, qkey=0xabc)
    query.expect("SIDR_REPLY", qp={"remote_qpn": 77, "remote_qkey": 0xabc}, final=True)


def stock_to_ours(pair, fields):
    path = pair.there.path_to(pair.here, **fields)
    for leave in (we_leave, they_leave):
        active, passive, request, _ = pair.they_connect(path)
        request.check(packet_pkey=fields["pkey"], path={
            "slid": pair.here.lid, "dlid": pair.there.lid, "sl": fields["sl"],
            "pkey": fields["pkey"], "port": 1})
        assert bool(request.path.hop_limit) == bool(fields["hop_limit"])
        leave(passive, active)

    active = pair.stock.connect(pair.far, SERVICE, path)
    pair.our_listener.request().reject(data=b"no")
    assert active.expect("REJ", reason=C.REJ_CONSUMER).data.rstrip(b"\0") == b"no"
    pair.stock.connect(pair.far, SERVICE + 9, path).expect("REJ", reason=C.REJ_NO_LISTENER)

    query = pair.stock.sidr(pair.far, SIDR_SERVICE, path, data=b"who")
    pair.registration.request("SIDR_REQUEST", data=b"who").sidr_respond(qpn=78, qkey=0xdef)
    query.expect("SIDR_REP", status=0, qpn=78, qkey=0xdef)


def in_both_directions(pair, **fields):
    pair.subnet.clear_logs()
    ours_to_stock(pair, fields)
    stock_to_ours(pair, fields)
    return pair.here.packets(direction="tx")


def on_each_path(cluster, *paths):
    pair = Mixed(cluster)
    pair.here.set_pkey(2, PARTITION)
    pair.there.set_pkey(5, PARTITION)
    for hop_limit, pkey, sl in paths:
        sent = in_both_directions(pair, hop_limit=hop_limit, pkey=pkey, sl=sl)
        assert {packet.kind for packet in sent} >= {"REQ", "REP", "RTU", "REJ", "DREQ", "DREP",
                                                    "SIDR_REQ", "SIDR_REP"}
        assert [packet for packet in sent if (packet.has_grh, packet.pkey, packet.sl) !=
                (hop_limit > 0, pkey, sl)] == []


def test_stock_peer_on_infiniband(cluster):
    on_each_path(cluster, (0, DEFAULT_PKEY, 0), (1, DEFAULT_PKEY, 2), (0, PARTITION, 3))


@pytest.mark.full
def test_stock_peer_on_a_routed_path(cluster):
    on_each_path(cluster, (8, PARTITION, 4))


def test_stock_peer_with_alternate_paths(cluster):
    pair = Mixed(cluster)
    active = pair.reach()
    active.set_alternate(path=pair.spare_here.path_to(pair.spare_there, sl=6))
    reply, passive = pair.we_connect(active)
    assert passive.request.has(alt_slid=pair.spare_there.lid, alt_dlid=pair.spare_here.lid,
                               alt_dgid=pair.spare_here.gid, alt_sl=6)
    assert reply.qp.flags & C.QP_ALTERNATE
    active.migrated()
    passive.do("notify", event="migrated")
    we_leave(active, passive)
    assert pair.spare_here.packets("DREQ", "tx") and pair.spare_here.packets("DREP", "rx")

    active, passive, request, reply = pair.they_connect(
        pair.there.path_to(pair.here), alternate=pair.spare_there.path_to(pair.spare_here, sl=7))
    request.check(alternate={"port": 2, "slid": pair.spare_here.lid, "sl": 7,
                             "dlid": pair.spare_there.lid, "dgid": pair.spare_there.gid})
    assert reply.failover == C.FAILOVER_ACCEPTED
    they_leave(passive, active)

    # The stock CM hears a LAP, but has no way to answer it.
    active = pair.reach()
    _, passive = pair.we_connect(active)
    active.set_alternate(path=pair.spare_here.path_to(pair.spare_there), data=b"try this")
    proposal = passive.expect("LAP", alt_slid=pair.spare_there.lid, alt_dlid=pair.spare_here.lid)
    assert proposal.data.rstrip(b"\0") == b"try this"
    we_leave(active, passive)

    active, passive, request, _ = pair.they_connect(pair.there.path_to(pair.here), qp_type="xrc")
    assert request.qp.transport == C.TRANSPORT_XRC


@pytest.mark.full
def test_stock_peer_with_extended_lids(cluster):
    pair = Mixed(cluster, opa=True)
    sent = in_both_directions(pair, hop_limit=0, pkey=DEFAULT_PKEY, sl=1)
    assert {packet.pick("slid", "dlid") for packet in sent} == {(pair.here.lid, pair.there.lid)}
