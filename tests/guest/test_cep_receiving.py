# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What becomes of a message before any consumer sees it."""

import struct
from errno import ECONNREFUSED

import pytest

from cep import C, ONCE, SECOND, answer, drivers, send_req
from crowd import tune
from rig import wire
from rig.guest import data_interface, eventually
from tiers import needs_debian, on_host

PARKED_MAX = 2048


def stray_disconnect(number):
    """A DREQ for no connection. It draws a DREP that names the number."""
    return wire.cm_mad("DREQ", struct.pack(">III", number, 1, 0))


@on_host
def test_a_repeat_takes_no_room_and_is_known_by_its_sender(cluster):
    server, client = drivers(cluster)
    listener, switch = server.listen(backlog=1), cluster.switch
    active = send_req(client.reach(server), real=False, **ONCE)
    passive = listener.request()
    request = switch.messages("REQ")[0].mad

    # The backlog is full, so a new request would be dropped.
    for _ in range(5):
        switch.inject(request, client.guest.eth0, server.guest.eth0)
    eventually(lambda: server.counters().repeats[C.MSG_REQ] == 5, "the repeats")
    assert not server.counters().dropped[C.DROP_BACKLOG]
    answer(passive, real=False)
    active.expect("REPLY")

    # The same IDs from another address are no repeat, end nothing, and make nothing stale.
    stranger = cluster.phantom()
    gave_up = wire.cm_mad("REJ", struct.pack(">IIBBHQ", active.event.local_id, 0, 0, 8 << 1,
                                             C.REJ_TIMEOUT, client.port().node_guid))
    switch.inject(gave_up, stranger, server.guest.eth0)
    switch.inject(request, stranger, server.guest.eth0)
    eventually(lambda: server.counters().received[C.MSG_REQ] == 7, "the stranger's request")
    passive.expect_nothing()
    counters = server.counters()
    assert counters.repeats[C.MSG_REQ] == 5 and not counters.rejects_sent[C.REJ_STALE]
    switch.inject(gave_up, client.guest.eth0, server.guest.eth0)
    passive.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_TIMEOUT)


@on_host
def test_a_request_that_nobody_reads_expires(cluster):
    server, client = drivers(cluster)
    tune(server.guest, request_expiry_us=SECOND // 2)
    listener = server.listen()
    send_req(client.reach(server), real=False, **ONCE).expect("REJECTED", -ECONNREFUSED)
    listener.expect_nothing()
    assert [entry.pending for entry in server.entries()] == [0]


@pytest.mark.full
@needs_debian
def test_strangers_messages_wait_in_order_for_one_resolution(cluster):
    # QEMU 7.2 is not safe with code that is patched while another CPU runs it.
    server, client = drivers(cluster, cpus=1)
    guest, switch, numbers = server.guest, cluster.switch, range(1, 51)
    guest.discard()
    guest.run("cd /sys/kernel/tracing && "
              "echo p:resolutions cep_waiter_start >kprobe_events && "
              "echo 1 >events/kprobes/enable && ip neigh flush dev eth0")

    # ARP takes a round trip; injected messages take no time.
    switch.link_delay = 0.1
    for number in numbers:
        switch.inject(stray_disconnect(number), client.guest.eth0, guest.eth0)
    replies = switch.wait_for("DREP", count=len(numbers))
    assert [reply.remote_comm_id for reply in replies] == list(numbers)
    assert replies[0].time > switch.messages("DREQ")[-1].time
    assert guest.read("/sys/kernel/tracing/kprobe_profile").split()[:2] == ["resolutions", "1"]


@on_host
def test_messages_that_wait_for_a_resolution_are_bounded(cluster):
    server, = drivers(cluster, 1)
    absent = data_interface(98, "absent")

    def overflows():
        for number in range(PARKED_MAX // 8):
            cluster.switch.inject(stray_disconnect(number + 1), absent, server.guest.eth0)
        return server.counters().dropped[C.DROP_NO_ROOM]

    def all_dropped():
        counters = server.counters()
        return (counters.dropped[C.DROP_NO_ROUTE] + counters.dropped[C.DROP_NO_ROOM] ==
                counters.received[C.MSG_DREQ] > PARKED_MAX)

    eventually(overflows, "the queue to overflow")
    eventually(all_dropped, "the resolution to fail")
