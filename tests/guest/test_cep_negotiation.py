# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the two sides agree on reaches both QPs."""

from errno import ECONNREFUSED, ERANGE

from cep import (C, ONCE, answer, confirm, connect, drivers, exchange, microseconds, refused,
                 send_req)
from tiers import checked, on_host

IBV_MTU_256, IBV_MTU_512, IBV_MTU_1024 = 1, 2, 3
IBV_ACCESS_REMOTE_READ = 4
RXE_MAX_READS = 128

pytestmark = on_host


@checked
def test_depths_counts_and_timeouts(cluster):
    server, client = drivers(cluster)
    listener = server.listen()

    active = send_req(client.reach(server), responder_resources=8, initiator_depth=255, psn=11,
                      retry_count=2, rnr_retry_count=3, ack_timeout_us=microseconds(18) - 1)
    passive = listener.request(qp=dict(initiator_depth=8, responder_resources=RXE_MAX_READS))
    with refused(ERANGE):
        passive.accept(qpn=passive.make_qp().qpn, initiator_depth=9)
    lower = dict(initiator_depth=2, responder_resources=4)
    passive.qp.ready(qp=dict(lower, recv_psn=22))
    passive.accept(qpn=passive.qp.qpn, psn=22, rnr_retry_count=5, **lower)
    confirm(active)
    active.qp.attributes().check(max_rd_atomic=4, max_dest_rd_atomic=2, rq_psn=11, sq_psn=22,
                                 retry_cnt=2, rnr_retry=5, timeout=18, min_rnr_timer=12)
    passive.qp.attributes().check(max_rd_atomic=2, max_dest_rd_atomic=4, rq_psn=22, sq_psn=11,
                                  retry_cnt=2, rnr_retry=3, timeout=18, min_rnr_timer=12)
    exchange(active, passive)

    # By default: twice the packet lifetime of code 16, rxe's ack delay of 15 being shorter.
    passive = connect(listener, active := client.reach(server))
    for cep in (active, passive):
        cep.qp.attributes().check(max_rd_atomic=RXE_MAX_READS, retry_cnt=6, rnr_retry=7,
                                  timeout=17, path_mtu=IBV_MTU_1024)

    # With a short lifetime, the adapter's delay decides.
    short = client.create()
    short.set_path(path=dict(active.event.path, packet_life_us=microseconds(8)),
                   service_id=listener.bound.service_id)
    short.describe()
    passive = connect(listener, short)
    assert short.qp.attributes().timeout == passive.qp.attributes().timeout == 15

    zeros = C.ZERO_PSN | C.ZERO_RESPONDER_RESOURCES | C.ZERO_RETRY_COUNT | C.ZERO_RNR_RETRY_COUNT
    passive = connect(listener, active := client.reach(server), zero=zeros)
    passive.qp.attributes().check(sq_psn=0, max_rd_atomic=0, retry_cnt=0, rnr_retry=0)
    assert not active.qp.attributes().qp_access_flags & IBV_ACCESS_REMOTE_READ


@checked
def test_mtu_is_lowered_after_a_reject(cluster):
    server, client = drivers(cluster)
    listener = server.listen()
    active = send_req(client.reach(server), **ONCE)
    listener.request(path=dict(mtu=1024)).reject(reason=C.REJ_BAD_MTU)
    passive = answer(listener.request(path=dict(mtu=512)))
    confirm(active)
    assert active.qp.attributes().path_mtu == passive.qp.attributes().path_mtu == IBV_MTU_512
    active.qp.deliver(passive.qp, b"long", size=3000)

    # The peer may name the MTU that it wants; below the smallest, the reject stands.
    active = send_req(client.reach(server), real=False, **ONCE)
    listener.request().reject(reason=C.REJ_BAD_MTU, info=bytes([IBV_MTU_256 << 4]), info_len=1)
    listener.request(path=dict(mtu=256)).reject(reason=C.REJ_BAD_MTU)
    active.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_BAD_MTU, final=True)

    # So it does when the caller has chosen the MTU.
    send_req(active, real=False, mtu=512, **ONCE)
    listener.request(path=dict(mtu=512)).reject(reason=C.REJ_BAD_MTU)
    active.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_BAD_MTU, final=True)


def test_ece_passes_through(cluster):
    server, client = drivers(cluster)
    listener = server.listen()
    offered = dict(vendor_id=0xa1b2c3, options=0x11223344)
    agreed = dict(vendor_id=0xd4e5f6, options=0x55667788)
    active = send_req(client.reach(server), ece=offered)
    passive = answer(listener.request(ece=offered), ece=agreed)
    confirm(active).check(ece=agreed)
    exchange(active, passive)

    service = server.create()
    service.sidr_register(local="*:7001")
    query = client.reach(server, 7001)
    query.sidr_query()
    service.request("SIDR_REQUEST").sidr_respond(qpn=5, ece=agreed)
    query.expect("SIDR_REPLY", ece=agreed)
