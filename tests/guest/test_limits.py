# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The stated limits, and what a host that is not the peer can do."""

import random
import struct
from errno import EADDRINUSE, ECONNREFUSED, ENOBUFS, ETIMEDOUT
from ipaddress import IPv6Address

import pytest

from cep import (C, PORT, SECOND, Driver, answer, connect, drivers, exchange, refused, reject_mad,
                 send_req)
from crowd import ALICE, BOB, figures, tune
from infiniband import SERVICE, port_info, reach
from rig import wire
from rig.guest import eventually
from simhca import Subnet
from tiers import checked, on_host, only_on_host

AGES = 2000 * SECOND
# Where a REQ has its sender's communication ID and GID.
REQ_ID, REQ_GID = wire.MAD_HEADER_BYTES, wire.MAD_HEADER_BYTES + 56


def patched(mad, offset, value):
    return mad[:offset] + value + mad[offset + len(value):]


def endings(passive, request):
    """Each message by which the peer could end this connection; the stale REQ is last."""
    now = passive.describe()
    return [wire.cm_mad("DREQ", struct.pack(">III", now.remote_id, now.local_id,
                                            now.qp.local_qpn << 8)),
            reject_mad(passive, C.REJ_CONSUMER),
            wire.cm_mad("REJ", struct.pack(">IIBBHQ", now.remote_id, 0, 0, 8 << 1, C.REJ_TIMEOUT,
                                           now.remote_guid)),
            patched(request.mad, REQ_ID, struct.pack(">I", now.remote_id ^ 1))]


@on_host
def test_a_third_address_cannot_end_a_connection(cluster):
    server, client = (Driver(guest, ALICE) for guest in cluster.guests(2, "native"))
    listener, active = server.listen(), client.reach(server)
    passive = connect(listener, active)
    mads, stranger = endings(passive, cluster.switch.messages("REQ")[0]), cluster.phantom()

    # Last, one that is honest about its sender: a new request, though it names the peer's QP.
    honest = patched(mads[-1], REQ_GID, IPv6Address(f"::ffff:{stranger.ipv4}").packed)
    for mad in (*mads, honest):
        cluster.switch.inject(mad, stranger, server.guest.eth0)
    assert stranger.ipv4 in listener.request().event.remote.text
    assert server.counters().dropped[C.DROP_WRONG_SENDER] >= 2
    passive.expect_nothing()
    exchange(passive, active)

    cluster.switch.inject(mads[-1], client.guest.eth0, server.guest.eth0)
    active.expect("DISCONNECT_REQUEST")


@on_host
def test_after_a_redirect_only_the_new_address_counts(cluster):
    server, client = (Driver(guest, ALICE) for guest in cluster.guests(2, "native"))
    listener, front = server.listen(), cluster.phantom()
    active = send_req(client.resolve(f"{front.ipv4}:{PORT}"))
    request = cluster.switch.wait_for("REQ")[0]
    cluster.switch.inject(reject_mad(active, C.REJ_PORT_REDIRECT), front, client.guest.eth0)
    active.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_PORT_REDIRECT, final=True)
    active.resolve(remote=f"{server.guest.ipv4}:{PORT}", wait=True)
    passive = connect(listener, active)

    disconnect_request, reject, *_ = endings(active, request)
    for mad in (disconnect_request, reject):
        cluster.switch.inject(mad, front, client.guest.eth0)
    eventually(lambda: client.counters().dropped[C.DROP_WRONG_SENDER] == 2, "both to be dropped")
    active.expect_nothing()
    exchange(active, passive)
    cluster.switch.inject(disconnect_request, server.guest.eth0, client.guest.eth0)
    active.expect("DISCONNECT_REQUEST")


@pytest.mark.full
def test_a_third_lid_cannot_end_a_connection(cluster):
    driver, = drivers(cluster, 1)
    here, there = Subnet(driver.guest).add_devices()[0]
    listener, active = driver.listen(dict(service_id=SERVICE)), reach(driver, here, there)
    passive = connect(listener, active, real=False)
    mads = endings(passive, there.packets("REQ", "rx")[0])

    for mad in mads:
        here.inject(mad, there, slid=0x777)
    listener.request().discard()
    assert passive.describe().state == "ESTABLISHED"
    here.inject(mads[-1], there)
    active.expect("DISCONNECT_REQUEST")


@on_host
def test_communication_ids_follow_no_pattern(cluster):
    guest = cluster.guest("native")

    def first_ids():
        guest.use_cm("native")
        driver = Driver(guest, ALICE)
        ids = [driver.reach(driver).event.local_id for _ in range(64)]
        driver.close()
        return ids

    ids, again = first_ids(), first_ids()
    assert len({*ids, *again}) >= 127
    assert len({(b - a) % 2**32 for a, b in zip(ids, ids[1:])}) >= 62
    # From one ID to the next, each bit changes about half the time.
    changes = [a ^ b for run in (ids, again) for a, b in zip(run, run[1:])]
    assert all(23 < sum(change >> bit & 1 for change in changes) < 103 for bit in range(32))


@only_on_host
def test_waits_that_a_peer_chooses_are_cut_short(cluster):
    guest = cluster.guest("native")
    alice, peer = Driver(guest, ALICE), Driver(guest)
    tune(guest, peer_wait_max_us=SECOND, timewait_max_us=SECOND // 10)

    # The peer promises its RTU within ages, then asks for more, and wants as long a timewait.
    listener, active = alice.listen(), peer.reach(alice)
    qpn = alice.reach(peer).make_qp().qpn
    send_req(active, real=False, local_response_us=AGES, ack_timeout_us=AGES)
    passive = listener.request()
    assert passive.event.remote_response_us >= AGES
    passive.accept(qpn=qpn)
    active.expect("REPLY")
    active.delay(time_us=AGES, check=False)
    passive.expect("FAILED", -ETIMEDOUT, unanswered="REP")
    passive.expect("CLOSED", final=True)

    peer.listen("*:7001", dict(turnaround_us=AGES))
    active = alice.reach(peer, 7001, options=dict(flags=C.OPT_REPORT_DELAY))
    active.connect(qpn=qpn, timeout_us=2 * SECOND)
    assert active.expect("DELAYED").delay_us >= AGES
    active.expect("FAILED", -ETIMEDOUT, final=True)


@on_host
def test_half_open_requests_stop_at_the_backlog(cluster):
    guest = cluster.guest("native")
    alice = Driver(guest, ALICE)
    alice.listen(backlog=50)
    crowd = guest.serve(f"exec cep-crowd ask 300 {guest.ipv4}")
    eventually(lambda: alice.counters().dropped[C.DROP_BACKLOG], "a request to be dropped")
    assert sorted((entry.state, entry.pending) for entry in alice.entries()) == [
        ("LISTEN", 50), *[("REQ_RCVD", 0)] * 50]

    crowd.kill()
    eventually(lambda: [entry.pending for entry in alice.entries()] == [0], "the places to be free")


@on_host
def test_unread_events_hold_a_message_back(cluster):
    guest = cluster.guest("native")
    alice, peer = Driver(guest, ALICE), Driver(guest)
    listener = peer.listen(options=dict(turnaround_us=AGES))
    qpn = alice.reach(peer).make_qp().qpn
    active = alice.create(flags=C.OPT_REPORT_DELAY)

    def reaches(state):
        eventually(lambda: active.describe().state == state, state)

    active.resolve(remote=f"{guest.ipv4}:{PORT}")
    reaches("RESOLVED")
    active.connect(qpn=qpn)
    passive = answer(listener.request(), real=False)
    reaches("REP_RCVD")
    active.confirm()
    passive.expect("ESTABLISHED")
    passive.disconnect()
    eventually(lambda: alice.counters().dropped[C.DROP_NO_ROOM], "the DREQ to be dropped")
    for kind in ("RESOLVED", "DELAYED", "REPLY", "ESTABLISHED", "DISCONNECT_REQUEST"):
        active.expect(kind)


@checked
def test_no_packet_writes_to_the_log(cluster):
    alice = Driver(guest := cluster.guest("native"), ALICE)
    alice.listen()
    stranger, dice, log = cluster.phantom(), random.Random(1), guest.dmesg()

    def heard():
        counters = alice.counters()
        return sum(counters.received) + counters.dropped[C.DROP_MALFORMED]

    for lap in range(1, 6):
        for kind in wire.ATTRIBUTES:
            for length in (0, 8, 40, 231, 232):
                cluster.switch.inject(wire.cm_mad(kind, dice.randbytes(length)), stranger,
                                      guest.eth0)
        eventually(lambda: heard() >= lap * 5 * len(wire.ATTRIBUTES), "the packets to arrive")
    assert guest.dmesg() == log


@only_on_host
def test_listeners_on_one_service(cluster):
    alice = Driver(cluster.guest("native"), ALICE)

    def listen(number):
        cep = alice.create()
        cep.set_discriminator(data=struct.pack(">H", number))
        cep.listen(local=f"*:{PORT}")

    for number in range(1024):
        listen(number)
    with refused(EADDRINUSE):
        listen(1024)


@only_on_host
def test_look_ups_of_one_user(cluster):
    """Look-ups are short, so only a counted clock is slow enough for so many at once."""
    guest = cluster.guest("native", counted=True)
    bob = Driver(guest, BOB)
    crowd = guest.serve("exec cep-crowd look-up 20000 192.0.2.77", user=ALICE)
    assert figures(crowd, "looking", 300).has(made=16384, errno=ENOBUFS)
    bob.create().resolve(remote=f"{guest.ipv4}:{PORT}")
    crowd.kill()


@pytest.mark.full
@only_on_host
def test_peer_to_peer_connects_to_one_service(cluster):
    guest = cluster.guest("native")
    crowd = guest.run(f"cep-crowd cross 20000 {cluster.phantom().ipv4}", 300)
    assert figures(crowd, "crossed").has(made=16384, errno=ENOBUFS)


@pytest.mark.soak
def test_strangers_get_a_bounded_number_of_handles_and_sends(cluster):
    """A counted guest, so that no destination grows idle while the others are made."""
    driver, = drivers(cluster, 1, counted=True)
    node, = Subnet(driver.guest)
    here, there = node.add_device()
    log = driver.guest.dmesg()
    # Its clock would jump ahead whenever it waits for the host.
    spinner = driver.guest.serve("exec chrt --idle 0 sh -c 'while :; do :; done'")

    def flood(count, source):
        """Each DREQ draws a DREP."""
        driver.guest.run(f"""awk 'BEGIN {{ for (i = 0; i < {count}; i++) {{
            printf "inject dlid={there.lid} slid=%d sl=%d mad=%s\\n", {source},
                "{wire.cm_mad("DREQ", bytes(range(1, 12))).hex()}"; fflush() }}
            }}' >{node.directory}/control""", 400)
        return port_info(driver, there)

    there.fault("drop", "DREP", count=None)
    stalled = there.fault("withhold", "DREP", count=None)
    assert flood(20_000, "4096, 0").sends_in_flight == 16384
    stalled.heal()
    node.release()
    eventually(lambda: not port_info(driver, there).sends_in_flight, "the sends to complete")

    port = flood(80_000, "4096 + i / 16, i % 16")
    print(f"figures: destinations={port.destinations} address_handles={port.address_handles}")
    assert port.destinations == 65536 and 0 < port.address_handles <= 65536
    connect(driver.listen(dict(service_id=SERVICE)), reach(driver, here, there), real=False)
    spinner.kill()
    driver.guest.run("sleep 45")
    assert port_info(driver, there).address_handles == 0
    assert driver.guest.dmesg() == log
