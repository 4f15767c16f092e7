# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Who may do what, tried as ordinary users; and what a third host's messages can do."""

import errno
import struct

import pytest

from cep import C, ONCE, PORT, Driver, connect, exchange, made_up_qpn, refused, send_req
from crowd import ALICE, BOB, tune
from rig.guest import eventually
from tiers import checked_and_portable, on_host

STREAM_SERVICES = 0x01060000

pytestmark = on_host


def users(cluster):
    """Root and two ordinary users in one guest."""
    guest = cluster.guest("native")
    return guest, *(Driver(guest, user) for user in (0, ALICE, BOB))


def test_privileged_and_reserved_services(cluster):
    guest, root, alice, _ = users(cluster)
    tune(guest, reserved_services=0x4242)
    listener = alice.create()

    for local in ("*:80", "*:4420", dict(service_id=STREAM_SERVICES + 80), dict(service_id=0x4242),
                  dict(service_id=0x10 << 56 | 5), dict(service_id=root.port().node_guid)):
        with refused(errno.EACCES):
            listener.listen(local=local)
        root.listen(local).destroy()
    with refused(errno.EACCES):
        listener.resolve(remote=f"{guest.ipv4}:{PORT}", local=f"{guest.ipv4}:665")
    with refused(errno.EADDRNOTAVAIL):
        listener.resolve(remote=f"{guest.ipv4}:{PORT}", local="192.0.2.77:5000")
    crossing = alice.reach(alice, 80)
    with refused(errno.EACCES):
        send_req(crossing, flags=C.CONN_PEER_TO_PEER)
    listener.listen(local="*:1024")


@checked_and_portable
def test_a_user_names_only_their_own_qps(cluster):
    _, _, alice, bob = users(cluster)
    listener, active = alice.listen(), bob.reach(alice)
    alices = alice.reach(bob).make_qp()

    for qpn in (alices.qpn, made_up_qpn()):
        with refused(errno.EPERM):
            active.connect(qpn=qpn)
    exchange(connect(listener, active), active)


@pytest.mark.kernels("host", full=["debug"])
def test_a_user_advertises_only_their_own_qps(cluster):
    guest, _, alice, bob = users(cluster)
    own, foreign = (driver.reach(driver).make_qp().qpn for driver in (alice, bob))
    service, query = alice.create(), bob.reach(alice)
    service.sidr_register(local=f"*:{PORT}")
    query.sidr_query(**ONCE)
    request = service.request("SIDR_REQUEST")
    with refused(errno.EPERM):
        request.sidr_respond(qpn=foreign)
    request.sidr_respond(qpn=own)
    query.expect("SIDR_REPLY", qp=dict(remote_qpn=own))

    # On a second device, her number could be anybody's.
    guest.add_rxe()
    for local, qpn in ((guest.ipv4, foreign), ("*", own)):
        with refused(errno.EPERM):
            alice.create().sidr_register(local=f"{local}:7001", flags=C.LISTEN_SIDR_ANSWER,
                                         sidr_qpn=qpn)
    alice.create().sidr_register(local=f"{guest.ipv4}:7001", flags=C.LISTEN_SIDR_ANSWER,
                                 sidr_qpn=own)


def test_xrc_ends_obey_the_rule_for_qps(cluster):
    """No device here makes XRC QPs for programs; the CM looks only at who made a number's QP."""
    _, _, alice, bob = users(cluster)
    listener, active = alice.listen(), bob.reach(alice)
    target, initiator = alice.reach(bob).make_qp().qpn, active.make_qp().qpn
    with refused(errno.EPERM):
        active.connect(qpn=target, transport=C.TRANSPORT_XRC)
    active.connect(qpn=initiator, transport=C.TRANSPORT_XRC)

    passive = listener.request(qp=dict(transport=C.TRANSPORT_XRC))
    for qpn in (initiator, made_up_qpn()):
        with refused(errno.EPERM):
            passive.accept(qpn=qpn)
    passive.accept(qpn=target)
    active.expect("REPLY", qp=dict(remote_qpn=target))

    # The CM holds no reference, so the QP can go first.
    active.qp.destroy()
    active.confirm()
    passive.expect("ESTABLISHED")


def test_the_kernel_writes_the_ip_header(cluster):
    guest, root, alice, _ = users(cluster)
    listener, active = root.listen(), alice.create()
    active.set_path(path=alice.reach(root).event.path, service_id=STREAM_SERVICES + PORT)
    forged = struct.pack(">BBH", 0, 4 << 4, 665).ljust(C.IP_HEADER_SIZE, b"\1")
    active.connect(qpn=alice.reach(root).make_qp().qpn, data=forged)

    source = listener.request(data=forged).event.remote
    assert source.ip_port >= 1024 and source.gid == f"::ffff:{guest.ipv4}"


def test_a_listener_cannot_be_shadowed_or_seen(cluster):
    guest, root, alice, bob = users(cluster)
    alice.listen()

    with refused(errno.EADDRINUSE):
        bob.listen(f"{guest.ipv4}:{PORT}")
    thief = bob.create()
    thief.set_discriminator(data=b"x")
    with refused(errno.EADDRINUSE):
        thief.listen(local=f"*:{PORT}")
    alice.listen(f"{guest.ipv4}:{PORT}")

    assert bob.entries() == []
    assert [entry.uid for entry in root.entries()] == [ALICE, ALICE]
    with refused(errno.EACCES):
        bob.counters(flags=C.STATS_CLEAR)


def test_the_limit_evicts_orphans_before_it_refuses(cluster):
    guest, root, alice, bob = users(cluster)
    tune(guest, max_user_ceps=2, timewait_max_us=10**9)
    active = alice.reach(root)
    connect(root.listen(), active, ack_timeout_us=500 * 10**6)
    active.destroy()
    assert [entry.flags & C.ENTRY_ORPHAN for entry in alice.entries()] == [C.ENTRY_ORPHAN]

    alice.create()
    alice.create()
    eventually(lambda: not alice.entries(), "the orphan to go")
    with refused(errno.EDQUOT):
        alice.create()
    bob.create()
