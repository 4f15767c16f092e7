# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Service ID resolution."""

from errno import ECANCELED, ECONNREFUSED, ETIMEDOUT

from cep import C, ONCE, SECOND, drivers, send_req
from rig.guest import eventually
from tiers import on_host

pytestmark = on_host


def test_kernel_answers_until_deregistered(cluster):
    server, client = drivers(cluster)
    service = server.create()
    service.sidr_register(local="*:7000", flags=C.LISTEN_SIDR_ANSWER, sidr_qpn=77, sidr_qkey=0xabc)
    query = client.reach(server)

    for lost in ("SIDR_REQ", "SIDR_REP"):
        rule = cluster.switch.drop(lost)
        query.sidr_query(wait=True).event.check(type="SIDR_REPLY", final=True,
                                                qp=dict(remote_qpn=77, remote_qkey=0xabc))
        assert rule.hits == 1
    assert server.wait(timeout=0) == []

    # A registration takes no connections, and a listener no queries.
    send_req(query, real=False).expect("REJECTED", -ECONNREFUSED, reason=C.REJ_NO_LISTENER)
    service.cancel()
    service.expect("CLOSED", -ECANCELED, final=True)
    server.listen()
    query.sidr_query()
    query.expect("SIDR_REPLY", -ECONNREFUSED, reason=C.SIDR_NO_SERVICE, final=True)


def test_consumer_answers_refuses_or_stays_silent(cluster):
    server, client = drivers(cluster)
    service = server.create()
    service.sidr_register(local="gid:*:0x5000000000000001")
    query = client.resolve(f"gid:{server.guest.ipv4}:0x5000000000000001")

    cluster.switch.repeat("SIDR_REQ")
    query.sidr_query(data=b"q" * C.SIDR_REQ_DATA_MAX, **ONCE)
    asked = service.request("SIDR_REQUEST", data=b"q" * C.SIDR_REQ_DATA_MAX)
    eventually(lambda: server.counters().repeats[C.MSG_SIDR_REQ], "the copy to be recognised")
    service.expect_nothing()
    asked.sidr_respond(qpn=9, qkey=10, data=b"a" * C.SIDR_REP_DATA_MAX)
    asked.expect("CLOSED", final=True)
    query.expect("SIDR_REPLY", data=b"a" * C.SIDR_REP_DATA_MAX,
                 qp=dict(remote_qpn=9, remote_qkey=10))

    query.sidr_query(**ONCE)
    service.request("SIDR_REQUEST").sidr_respond(reason=C.SIDR_NO_QP, info=b"busy", info_len=4)
    query.expect("SIDR_REPLY", -ECONNREFUSED, reason=C.SIDR_NO_QP, info=b"busy", final=True)

    query.sidr_query(timeout_us=2 * SECOND, cm_retries=1)
    query.expect("FAILED", -ETIMEDOUT, explanation="no answer to SIDR_REQ after 2 tries",
                 final=True)
