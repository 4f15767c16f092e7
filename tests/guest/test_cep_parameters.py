# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Module parameters and counters."""

from errno import EBUSY, ECONNABORTED, ECONNREFUSED, ETIMEDOUT

import pytest

from cep import C, SECOND, connect, disconnect, drivers, microseconds, refused, send_req
from crowd import tune
from rig import RigError
from rig.guest import eventually
from tiers import on_host

pytestmark = on_host


def test_retries_timeouts_and_their_bounds(cluster):
    client, = drivers(cluster, 1)
    silent = client.resolve(f"{cluster.phantom().ipv4}:7000")
    tune(client.guest, cm_retries=2, connect_timeout_us=2 * SECOND, sidr_timeout_us=SECOND)

    # The defaults would take 20 s and 8 s.
    send_req(silent, real=False).expect("FAILED", -ETIMEDOUT, timeout=15, tries=3)
    silent.sidr_query()
    silent.expect("FAILED", -ETIMEDOUT, timeout=6, unanswered="SIDR_REQ")
    assert len(cluster.switch.messages("REQ")) == 3

    for name, value in dict(cm_retries=16, backlog=0, sidr_timeout_us=0).items():
        with pytest.raises(RigError, match="Invalid argument"):
            tune(client.guest, **{name: value})
    assert client.guest.parameter("cm_retries") == "2"


def test_backlog_turnaround_and_expiry(cluster):
    server, client = drivers(cluster)
    tune(server.guest, backlog=3, turnaround_min_us=microseconds(24))
    listener = server.listen()
    assert [entry.backlog for entry in server.entries()] == [3]

    def asked_for():
        active = send_req(client.reach(server, options=dict(flags=C.OPT_REPORT_DELAY)), real=False,
                          remote_response_us=microseconds(14), timeout_us=20 * SECOND)
        passive = listener.request()
        return active, passive, active.expect("DELAYED").delay_us

    def asked_for_and_withdrawn():
        """A request that stayed would make a queue, whose length an MRA also reflects."""
        active, passive, delay_us = asked_for()
        active.destroy()
        passive.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_TIMEOUT)
        return delay_us

    assert asked_for_and_withdrawn() == microseconds(24)

    # One slow answer, and the kernel expects the next to be slow too.
    tune(server.guest, turnaround_min_us=1000, turnaround_max_us=100 * SECOND)
    _, passive, _ = asked_for()
    passive.expect_nothing(2)
    passive.accept(qpn=100)
    measured = asked_for_and_withdrawn()
    assert measured >= 4 * SECOND
    tune(server.guest, turnaround_max_us=1000, request_expiry_us=2 * SECOND)
    active, passive, bounded = asked_for()
    assert bounded < measured

    passive.expect("CLOSED", -ECONNABORTED, final=True)
    active.expect("REJECTED", -ECONNREFUSED, final=True)


def test_reuse_qp_frees_the_qp_in_timewait(cluster):
    server, client = drivers(cluster)
    listener = server.listen()
    for reuse in (False, True):
        tune(client.guest, reuse_qp=int(reuse))
        passive = connect(listener, first := client.reach(server), ack_timeout_us=60 * SECOND)
        second = client.reach(server)
        with refused(EBUSY):
            second.connect(qpn=first.qp.qpn)
        disconnect(first, passive, timewait=False)
        assert second.connect(qpn=first.qp.qpn, check=False).result == (0 if reuse else -EBUSY)
        assert first.describe().state == "TIMEWAIT"
    listener.request(qp=dict(remote_qpn=first.qp.qpn))


def test_counters_match_the_wire_and_can_be_cleared(cluster):
    server, client = drivers(cluster)
    listener, switch = server.listen(), cluster.switch
    switch.drop("REQ")
    disconnect(active := client.reach(server), connect(listener, active, real=False))
    send_req(client.reach(server, 7001), real=False).expect("REJECTED", -ECONNREFUSED)
    client.reach(server).sidr_query(wait=True, check=False)

    def agree():
        for me, peer in ((server, client), (client, server)):
            counters = me.counters()
            for kind in ("REQ", "MRA", "REJ", "REP", "RTU", "DREQ", "DREP", "SIDR_REQ", "SIDR_REP"):
                index = getattr(C, f"MSG_{kind}")
                arrived = switch.messages(kind, peer.guest, lambda packet: not packet.dropped)
                if (counters.sent[index], counters.received[index]) != (
                        len(switch.messages(kind, me.guest)), len(arrived)):
                    return False
        return True

    eventually(agree, "the counters to match the capture", 20)
    before = client.counters(flags=C.STATS_CLEAR)
    assert before.resent[C.MSG_REQ] == before.sent[C.MSG_REQ] - 2 >= 1
    assert before.rejects_received[C.REJ_NO_LISTENER] and sum(before.connects) == 1
    assert not any(client.counters().sent + client.counters().received)
    assert client.counters(flags=C.STATS_TOTAL) == before
