# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The ways to wait: blocking calls, many CEPs at once, poll and callbacks."""

import os
import signal
import time
from errno import EAGAIN, ECANCELED, ECONNREFUSED, ECONNRESET, EINVAL, EIO, EISCONN, ENOENT, ETIME

import pytest

from cep import (C, ONCE, SECOND, Driver, answer, confirm, connect, drivers, exchange, made_up_qpn,
                 microseconds, refused, reject_mad, send_req)
from infiniband import Pair
from rig.guest import eventually
from tiers import checked, checked_and_portable, on_host

IBV_EVENT_COMM_EST = 4

pytestmark = on_host


def wait_for_state(driver, state, count=1):
    eventually(lambda: [entry.state for entry in driver.entries()].count(state) == count, state)


def test_blocking_calls(cluster):
    server, client = drivers(cluster)
    listener, switch = server.listen(), cluster.switch
    active = client.reach(server, options=dict(flags=C.OPT_REPORT_DELAY))

    # Neither an MRA nor a signal ends the wait.
    active.begin("connect", qpn=active.make_qp().qpn)
    passive = listener.request()
    switch.wait_for("MRA")
    client.process.signal(signal.SIGUSR1)
    passive.make_qp().ready()
    passive.begin("accept", qpn=passive.qp.qpn)
    client.finish().event.check(type="REPLY")
    active.qp.ready()
    active.confirm(wait=True, data=b"yes")
    server.finish().event.check(type="ESTABLISHED", data=b"yes")
    exchange(active, passive)

    # A signal handler can end it by cancelling.
    client.reach(server).begin("connect", qpn=made_up_qpn())
    passive = listener.request()
    client.process.signal(signal.SIGUSR2)
    client.finish(check=False).check(result=-ECANCELED)
    passive.expect("REJECTED", -ECONNREFUSED)

    active = send_req(client.reach(server), real=False)
    listener.request().begin("accept", qpn=made_up_qpn())
    active.expect("REPLY")
    active.reject()
    server.finish(check=False).check(result=-ECONNREFUSED)

    active = send_req(client.reach(server), real=False)
    listener.request().begin("accept", qpn=made_up_qpn())
    active.expect("REPLY")
    server.process.signal(signal.SIGUSR2)
    server.finish(check=False).check(result=-ECANCELED, event=dict(type="CLOSED", final=True))

    rule = switch.drop("RTU", count=None)
    active = send_req(client.reach(server), real=False)
    listener.request().begin("accept", qpn=made_up_qpn())
    confirm(active)
    active.disconnect()
    server.finish(check=False).check(result=-ECONNRESET, event=dict(type="DISCONNECT_REQUEST"))
    assert rule.hits


@checked_and_portable
def test_blocking_calls_in_the_kernel(cluster):
    server, client = drivers(cluster)
    server.guest.insmod("cep_waiter")
    parameters = "/sys/module/cep_waiter/parameters"

    def call(words):
        return server.guest.start(f"exec /bin/echo {words} >{parameters}/call")

    def error_of(process):
        return process.wait(check=False).stderr.rpartition(": ")[2].strip()

    def take_request(first, count):
        call(f"wait {first} {count} {60 * SECOND}").wait()
        return int(server.guest.read(f"{parameters}/port"))

    # A request to a listener that is not waited for stays queued.
    early = send_req(client.reach(server, 7000), real=False)
    wait_for_state(server, "REQ_RCVD")
    began = time.monotonic()
    assert error_of(call(f"wait 1 2 {SECOND}")) == os.strerror(ETIME)
    assert time.monotonic() - began >= 1

    active = send_req(client.reach(server, 7002), real=False)
    assert take_request(1, 2) == 7002
    accepting = call(f"accept {made_up_qpn()}")
    active.expect("REPLY", data=b"kernel")
    active.reject()
    assert error_of(accepting) == os.strerror(ECONNREFUSED)

    assert take_request(0, 0) == 7000
    accepting = call(f"accept {made_up_qpn()}")
    confirm(early)
    accepting.wait()
    assert [entry.state for entry in server.entries()].count("ESTABLISHED") == 1

    # The peer's request, still unread, is answered and is no failure.
    early.disconnect()
    wait_for_state(server, "DREQ_RCVD")
    call("disconnect").wait()

    assert error_of(call("await")) == os.strerror(EINVAL)
    waiting = call(f"wait 0 3 {2**64 - 1}")
    server.guest.wait_until("grep -qs ib_cep_wait /proc/[0-9]*/stack")
    waiting.kill()
    assert error_of(call("wait 0 3 0")) == os.strerror(ETIME)


@checked
def test_sleeping_callback_delays_no_other(cluster):
    cluster.guest("native").insmod("cep_sleepers")


@pytest.mark.full
@checked
def test_blocking_alternate_before_and_after_the_connect(cluster):
    pair = Pair(cluster)
    spare = pair.spare_here.path_to(pair.spare_there)
    active, passive = pair.connect(pair.listen(options=dict(flags=C.OPT_ALTERNATES)))

    early = active.driver.create()
    early.set_path(path=pair.here.path_to(pair.there), service_id=1)
    early.set_alternate(path=spare, wait=True)
    assert early.describe().qp.flags & C.QP_ALTERNATE

    active.begin("set_alternate", path=spare)
    passive.expect("ALTERNATE_REQUEST")
    passive.alternate_respond()
    active.driver.finish().event.check(type="ALTERNATE_REPLY")


def test_waiting_on_many(cluster):
    server, client = drivers(cluster)
    listener = server.listen()
    actives = [client.reach(server) for _ in range(20)]
    started = time.monotonic()
    with refused(ETIME):
        client.call("wait", timeout_us=SECOND // 2)
    assert time.monotonic() - started > 0.45
    assert client.call("poll").result == 0

    for number, active in enumerate(actives):
        active.set_context(context=number)
        send_req(active, real=False)
    for _ in actives:
        answer(listener.request(), real=False)
    wait_for_state(client, "REP_RCVD", len(actives))
    assert client.call("poll").result == 1

    chosen = [event for _ in range(5) for event in client.wait(actives[5:10])]
    assert sorted(event.context for event in chosen) == [5, 6, 7, 8, 9]
    assert client.wait(actives[5:10], timeout=0) == []
    actives[0].destroy()
    with refused(ENOENT):
        client.wait(actives)
    # However much room there is, so that no event outlives its CEP in the caller's array.
    rest = client.call("read", max_events=64).events + client.wait(max_events=64)
    assert len(rest) == 2
    assert client.call("read_ahead").result == 12
    rest += client.call("next_events").events
    assert sorted(event.context for event in rest) == [*range(1, 5), *range(10, 20)]

    with refused(EAGAIN):
        Driver(client.guest, command="cep-driver --nonblock").call("read")


def test_callback_may_destroy_a_cep_whose_event_waits(cluster):
    server, client = drivers(cluster)
    first, second, third = (client.reach(server, options=dict(callback=True)) for _ in range(3))
    for cep in (first, second, third):
        send_req(cep, real=False)
        eventually(lambda: cep.describe().state == "IDLE", "the reject")

    reply = client.call("dispatch", destroy=second.handle)
    assert [event.cep for event in reply.events] == [first.handle, third.handle]
    with refused(ETIME):
        client.call("dispatch", timeout_us=0)


def test_buffered_events_count_as_unread(cluster):
    server, client = drivers(cluster)
    doomed, kept = (server.listen(f"*:{port}", options=dict(context=1)) for port in (7000, 7001))
    turned_away, served = (send_req(client.reach(server, port), real=False, **ONCE)
                           for port in (7000, 7001))
    wait_for_state(server, "REQ_RCVD", 2)
    assert server.call("read_ahead").result == 2

    doomed.destroy()
    kept.set_context(context=2)
    passive = kept.request(context=2)
    assert passive.describe().context == 2
    assert server.call("next_events").events == []
    turned_away.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_NO_LISTENER)

    # A blocking call takes the CEP's buffered events along, so none comes late.
    answer(passive, real=False)
    confirm(served)
    served.disconnect()
    wait_for_state(server, "DREQ_RCVD")
    assert server.call("read_ahead").result == 2
    passive.disconnect(wait=True).event.check(type="DISCONNECTED")
    assert server.call("next_events").events == []


@pytest.mark.full
@pytest.mark.kernels("6.12")
def test_a_send_to_a_dead_host_fails(cluster):
    """Each side in turn, by default and on the terms of an accept."""
    survivor, victim = drivers(cluster)
    listener = survivor.listen()
    victims_listener = victim.listen()
    active = survivor.reach(victim)
    connect(victims_listener, active)
    passive = connect(listener, victim.reach(survivor), retry_count=7)

    terms = dict(retry_count=1, ack_timeout_us=microseconds(14))
    caller = send_req(victim.reach(survivor))
    hasty = listener.request()
    hasty.make_qp().ready(for_accept=True, accept=terms)
    hasty.accept(qpn=hasty.qp.qpn, **terms)
    confirm(caller)
    hasty.qp.attributes().check(retry_cnt=1, timeout=14)

    victim.guest.power_off()
    for cep in (hasty, active, passive):
        cep.qp.send(data=b"anybody?", check=False).check(
            result=-EIO, completion="transport retry counter exceeded")


@checked
def test_first_data_stands_in_for_a_lost_rtu(cluster):
    server, client = drivers(cluster)
    listener = server.listen()
    rule = cluster.switch.drop("RTU", count=None)
    active = send_req(client.reach(server))
    passive = answer(listener.request())
    confirm(active, data=b"lost")
    active.qp.deliver(passive.qp, b"first")
    passive.expect_nothing()

    passive.qp_event(type=IBV_EVENT_COMM_EST)
    passive.expect("ESTABLISHED", data=b"")
    exchange(active, passive)
    with refused(EISCONN):
        passive.establish()
    passive.qp_event(type=IBV_EVENT_COMM_EST)
    assert rule.hits


def test_reject_after_establishment(cluster):
    server, client = drivers(cluster)
    listener = server.listen()

    def rejected(**options):
        connect(listener, active := client.reach(server, options=options))
        cluster.switch.inject(reject_mad(active, C.REJ_CONSUMER), server.guest.eth0,
                              client.guest.eth0)
        return active

    active = rejected()
    active.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_CONSUMER, final=False)
    active.expect("CLOSED", final=True)

    active = rejected(flags=C.OPT_REJECT_AS_DISCONNECT)
    active.expect("DISCONNECT_REQUEST", message="REJ", state="PEER_GONE")
    active.disconnect(wait=True)
    active.expect("CLOSED", final=True)
    assert not cluster.switch.messages("DREQ") + cluster.switch.messages("DREP")
