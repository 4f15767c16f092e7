# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The life of a connection between two soft-RoCE guests, on a good link and a bad one."""

from errno import EBADFD, EBUSY, ECANCELED, ECONNREFUSED, ETIMEDOUT

import pytest

from cep import (C, SECOND, Driver, answer, confirm, connect, disconnect, drivers, exchange,
                 made_up_qpn, microseconds, refused, send_req)
from rig.guest import eventually
from tiers import checked, on_host, only_on_host

pytestmark = on_host


def pattern(length):
    return bytes(1 + i % 255 for i in range(length))


@pytest.mark.kernels("debug", "6.12", "6.1", full=["newest", "5.10", "rt"])
def test_connection_carries_private_data_and_real_data(cluster):
    server, client = drivers(cluster)
    listener = server.listen()
    active = client.reach(server)
    active.event.check(type="RESOLVED", local=dict(device=client.port().device, port=1))

    request = pattern(C.REQ_DATA_MAX - C.IP_HEADER_SIZE)
    send_req(active, data=request)
    passive = listener.request(data=request, message="REQ", qp=dict(remote_qpn=active.qp.qpn),
                               local=dict(text=f"{server.guest.ipv4}:7000"),
                               remote=dict(gid=f"::ffff:{client.guest.ipv4}"),
                               remote_guid=client.port().node_guid)
    answer(passive, data=pattern(C.REP_DATA_MAX))
    confirm(active, data=pattern(C.RTU_DATA_MAX)).check(data=pattern(C.REP_DATA_MAX))
    passive.expect("ESTABLISHED", data=pattern(C.RTU_DATA_MAX))

    active.qp.deliver(passive.qp, b"several packets", size=5000)
    exchange(active, passive)
    active.qp.read(**passive.qp.window).check(data=b"and back")

    passive.disconnect(data=pattern(C.DREQ_DATA_MAX))
    active.expect("DISCONNECT_REQUEST", data=pattern(C.DREQ_DATA_MAX))
    active.disconnect(data=pattern(C.DREP_DATA_MAX))
    passive.expect("DISCONNECTED", data=pattern(C.DREP_DATA_MAX), final=False)
    active.expect("DISCONNECTED", final=False)
    for cep in (active, passive):
        cep.expect("CLOSED", final=True, state="IDLE")
        cep.expect_nothing()

    passive = connect(listener, unreliable := client.reach(server), transport=C.TRANSPORT_UC)
    passive.event.check(qp=dict(transport=C.TRANSPORT_UC, initiator_depth=0))
    exchange(unreliable, passive)


def test_each_lost_message_is_made_good(cluster):
    server, client = drivers(cluster)
    listener, switch = server.listen(), cluster.switch
    for lost, asked_again in dict(REQ="REQ", REP="REP", RTU="REP", DREQ="DREQ",
                                  DREP="DREQ").items():
        switch.forget()
        rule = switch.drop(lost)
        passive = connect(listener, active := client.reach(server))
        exchange(active, passive)
        disconnect(active, passive, timewait=False)
        assert rule.hits == 1 and len(switch.messages(asked_again)) >= 2
        passive.destroy()
        active.destroy()

    rule = switch.drop("REJ")
    active = send_req(client.reach(server, 7001))
    active.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_NO_LISTENER, final=True)
    assert rule.hits == 1 and server.wait(timeout=0) == []


def test_resend_that_crosses_a_reject_is_taken_back(cluster):
    server, client = drivers(cluster)
    listener, switch = server.listen(), cluster.switch
    active = send_req(client.reach(server))
    rejected = listener.request()
    switch.wait_for("REQ", count=2)

    # The REJ is held up until a resend has become a new request.
    held = switch.drop("REJ", server.guest)
    rejected.reject()
    ghost = listener.request(again=True)
    assert held.hits == 1
    switch.inject(switch.messages("REJ")[0].mad, server.guest.eth0, client.guest.eth0)
    active.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_CONSUMER, final=True)
    ghost.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_TIMEOUT, final=True)
    exchange(active, connect(listener, active))


@only_on_host
def test_repeated_messages_cause_no_second_event(cluster):
    server, client = drivers(cluster)
    listener = server.listen()
    cluster.switch.repeat(copies=2, count=None)
    passive = connect(listener, active := client.reach(server), ack_timeout_us=4 * SECOND)
    exchange(active, passive)
    disconnect(active, passive, timewait=False)

    # Not even in timewait is a late copy of the REQ a new request.
    request = cluster.switch.messages("REQ")[0]
    cluster.switch.inject(request.mad, client.guest.eth0, server.guest.eth0)
    for cep in (passive, active):
        cep.expect("CLOSED", final=True)
    repeats = server.counters().repeats
    assert repeats[C.MSG_REQ] >= 3 and repeats[C.MSG_RTU] >= 2 and repeats[C.MSG_DREQ] >= 2
    assert server.wait(timeout=0) == client.wait(timeout=0) == []


@only_on_host
def test_refusals_and_silence_say_what_happened(cluster):
    server, client = drivers(cluster)
    listener, switch = server.listen(), cluster.switch
    send_req(client.reach(server, 7001), real=False).expect(
        "REJECTED", -ECONNREFUSED, explanation="rejected: nobody listens on that service")

    active = send_req(client.reach(server), real=False)
    passive = listener.request()
    passive.reject(data=pattern(C.REJ_DATA_MAX), info=b"why", info_len=3)
    passive.expect("CLOSED", -ECANCELED, final=True)
    active.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_CONSUMER, info=b"why",
                  data=pattern(C.REJ_DATA_MAX), final=True)

    send_req(active, real=False)
    passive = answer(listener.request(), real=False)
    active.expect("REPLY")
    active.reject(reason=C.REJ_TOO_FEW_READS)
    active.expect("CLOSED", -ECANCELED, final=True)
    passive.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_TOO_FEW_READS, final=True)

    switch.forget()
    rule = switch.drop("REQ", count=None)
    send_req(active, real=False, timeout_us=2 * SECOND, cm_retries=2)
    active.expect("FAILED", -ETIMEDOUT, final=True, explanation="no answer to REQ after 3 tries")
    assert rule.hits == 3
    rule.remove()

    switch.drop("RTU", count=None)
    send_req(active, real=False, local_response_us=SECOND // 4, cm_retries=7)
    passive = answer(listener.request(), real=False)
    confirm(active)
    passive.expect("FAILED", -ETIMEDOUT, unanswered="REP", final=False)
    passive.expect("CLOSED", final=True)
    active.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_TIMEOUT)


def test_disconnect_ends_without_an_answer_and_when_crossed(cluster):
    server, client = drivers(cluster)
    listener, switch = server.listen(), cluster.switch
    passive = connect(listener, active := client.reach(server), real=False, timeout_us=3 * SECOND)
    rule = switch.drop("DREQ", count=None)
    active.disconnect()
    active.expect("DISCONNECTED", -ETIMEDOUT, unanswered="DREQ", final=False)
    active.expect("CLOSED", final=True)
    rule.remove()

    # The other side learns of it when it leaves: an unknown connection still gets a DREP.
    passive.disconnect(wait=True).event.check(type="DISCONNECTED", message="DREP")

    passive = connect(listener, active, real=False)
    rule = switch.drop("DREQ", count=None)
    switch.forget()
    for cep in (active, passive):
        cep.begin("disconnect")
        switch.wait_for("DREQ", cep.driver.guest)
    rule.remove()
    for driver in (server, client):
        driver.finish().event.check(type="DISCONNECTED", status=0)


def test_stale_connection_gives_way(cluster):
    server, client = drivers(cluster)
    listener, qpn = server.listen(), made_up_qpn()
    active = client.reach(server)
    active.connect(qpn=qpn)
    stale = answer(listener.request(), real=False)
    confirm(active)
    stale.expect("ESTABLISHED")

    # The client forgets everything, and the server does not hear of it.
    rule = cluster.switch.drop("DREQ", client.guest, count=None)
    client.process.kill()
    client.guest.use_cm("native")
    assert rule.hits
    client = Driver(client.guest)

    active = client.reach(server)
    active.connect(qpn=qpn)
    active.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_STALE, final=False)
    stale.expect("DISCONNECTED")
    active.expect("CLOSED", final=True)
    active.connect(qpn=qpn)
    listener.request(qp=dict(remote_qpn=qpn))


@checked
def test_killed_process_leaks_nothing_and_its_peers_are_told(cluster):
    server, client = drivers(cluster)
    listener = server.listen()
    connected = connect(listener, client.reach(server))
    send_req(client.reach(server), real=False)
    asked = listener.request()
    doomed_listener = client.listen()
    asking = send_req(server.reach(client), real=False)
    doomed_listener.request()

    rule = cluster.switch.drop("DREQ")
    client.process.kill()
    connected.expect("DISCONNECT_REQUEST")
    connected.destroy()
    asked.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_TIMEOUT, final=True)
    asking.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_CONSUMER, final=True)
    assert rule.hits == 1

    # When both ends die at once, nobody is left to answer either DREQ.
    client = Driver(client.guest)
    connect(listener, client.reach(server), real=False)
    rule = cluster.switch.drop("DREQ", count=None)
    for driver in (server, client):
        driver.process.kill()
    rule.remove()
    for driver in (server, client):
        Driver(driver.guest).wait_until_empty()
        assert driver.guest.read("/sys/module/ib_cep/refcnt") == "1\n"


@only_on_host
def test_timewait_then_reuse_of_cep_and_qp(cluster):
    server, client = drivers(cluster)
    listener, switch = server.listen(), cluster.switch
    active, other = client.reach(server), client.reach(server)
    timewait = microseconds(20)
    passive = connect(listener, active, ack_timeout_us=timewait)
    first_id, qpn = active.event.local_id, active.qp.qpn
    with refused(EBUSY):
        other.connect(qpn=qpn)

    disconnect(active, passive, timewait=False)
    with refused(EBUSY):
        other.connect(qpn=qpn)
    with refused(EBADFD):
        active.connect(qpn=qpn)
    for cep in (active, passive):
        cep.expect("CLOSED", final=True)
    assert switch.now() - switch.messages("DREP")[0].time > 0.9 * timewait / SECOND

    # The same CEP and QP again; then the roles change, and the passive CEP connects.
    second = connect(listener, active)
    assert active.event.local_id != first_id
    exchange(active, second)
    disconnect(second, active)
    active.listen(local="*:7001")
    passive.resolve(remote=f"{client.guest.ipv4}:7001", wait=True)
    exchange(passive, connect(active, passive))


def test_recycled_qp_number_is_accepted(cluster):
    server, client = drivers(cluster)
    listener, qpn = server.listen(), made_up_qpn()
    for _ in range(3):
        active = client.reach(server)
        active.connect(qpn=qpn)
        answer(listener.request(qp=dict(remote_qpn=qpn)), real=False)
        confirm(active)
        active.destroy()
    eventually(lambda: server.counters().received[C.MSG_DREQ] >= 3, "three DREQs")
    assert server.counters().rejects_sent[C.REJ_STALE] == 0
