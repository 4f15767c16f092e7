# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Peer to peer: both ends connect, and exactly one connection results."""

from errno import EINVAL, ETIMEDOUT

from cep import (C, SECOND, answer, confirm, connect, disconnect, drivers, exchange, made_up_qpn,
                 refused, send_req)
from tiers import on_host

PEER = dict(flags=C.CONN_PEER_TO_PEER)

pytestmark = on_host


def complete(active, passive):
    request = passive.expect("REQUEST", cep=passive.handle, qp=dict(remote_qpn=active.qp.qpn))
    assert not request.flags & C.EVENT_NEW_CEP
    with refused(EINVAL):
        passive.accept(qpn=made_up_qpn())
    answer(passive)
    confirm(active)
    passive.expect("ESTABLISHED")
    exchange(active, passive)


def test_peers_in_each_order(cluster):
    lower, higher = sorted(drivers(cluster), key=lambda driver: driver.port().node_guid)
    switch = cluster.switch
    passive, active = lower.reach(higher), higher.reach(lower)

    for first, second, together in ((passive, active, False), (active, passive, False),
                                    (active, passive, True)):
        switch.forget()
        held = switch.drop("REQ", count=None if together else 0)
        send_req(first, **PEER)
        switch.wait_for("REQ" if together else "REJ")
        send_req(second, **PEER)
        held.remove()

        complete(active, passive)
        for driver in (lower, higher):
            assert [entry.state for entry in driver.entries()] == ["ESTABLISHED"]
            assert driver.wait(timeout=0) == []
        disconnect(active, passive)


def test_peers_on_loopback(cluster):
    driver, = drivers(cluster, 1)
    ends = [driver.reach(driver), driver.reach(driver)]
    passive, active = sorted(ends, key=lambda cep: cep.make_qp().qpn)
    for order in ((passive, active), (active, passive)):
        for cep in order:
            send_req(cep, **PEER)
        complete(active, passive)
        disconnect(active, passive)

    # Alone, a peer must not take its own request.
    send_req(active, timeout_us=SECOND, **PEER).expect("FAILED", -ETIMEDOUT, final=True)


def test_peers_pair_up_by_discriminator_and_reach_listeners(cluster):
    lower, higher = sorted(drivers(cluster), key=lambda driver: driver.port().node_guid)

    def start(driver, peer, name):
        cep = driver.reach(peer)
        cep.set_discriminator(data=name)
        return send_req(cep, data=name, **PEER)

    passive = {name: start(lower, higher, name) for name in (b"red", b"blue")}
    for name in reversed(passive):
        complete(start(higher, lower, name), passive[name])

    active = lower.reach(higher, 7001)
    exchange(active, connect(higher.listen("*:7001"), active, **PEER))
