# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Cancel, and device removal, in every state that RoCE has."""

from errno import EBADFD, ECANCELED, ECONNREFUSED, ENODEV

import pytest

from cep import (C, SECOND, answer, connect, dial, disconnect, drivers, exchange, refused,
                 reject_mad)
from crowd import tune

IP_PORT = dict(family=C.FAMILY_IP, ip_port=7000)
PATIENT = dict(timeout_us=300 * SECOND, ack_timeout_us=SECOND // 2)


def one_cep_in_each_state(cluster, near, far):
    """Return, by state, a CEP of near's and its counterpart. They use rxe1, which can go."""
    for driver in (near, far):
        driver.guest.add_rxe()
    tune(near.guest, timewait_max_us=300 * SECOND)
    device = dict(device=near.port("rxe1").device)
    here, there = (f"{driver.guest.eth1.ipv4}:7000" for driver in (near, far))
    listener, far_listener = near.listen(device | IP_PORT), far.listen()
    service, far_service = near.create(), far.create()
    service.sidr_register(local=here)
    far_service.sidr_register(local=there)
    ceps = dict(LISTEN=(listener, None), RESOLVED=(near.resolve(there), None))

    def outgoing():
        return dial(near.resolve(there), real=False, **PATIENT), far_listener.request()

    def incoming():
        active = dial(far.resolve(here), real=False, **PATIENT)
        return listener.request(), active

    def connected(options=None, **arguments):
        active = near.resolve(there, options)
        return active, connect(far_listener, active, real=False, **PATIENT | arguments)

    for state in ("REQ_SENT", "REP_RCVD"):
        ceps[state] = outgoing()
    for state in ("REQ_RCVD", "REP_SENT"):
        ceps[state] = incoming()
    for passive, active in (ceps["REP_SENT"], reversed(ceps["REP_RCVD"])):
        answer(passive, real=False)
        active.expect("REPLY")

    for state in ("ESTABLISHED", "DREQ_SENT", "DREQ_RCVD"):
        ceps[state] = connected()
    for leaving, told in (ceps["DREQ_SENT"], reversed(ceps["DREQ_RCVD"])):
        leaving.disconnect()
        told.expect("DISCONNECT_REQUEST")

    gone, _ = ceps["PEER_GONE"] = connected(dict(flags=C.OPT_REJECT_AS_DISCONNECT))
    cluster.management.inject(reject_mad(gone, C.REJ_CONSUMER), far.guest.eth1, near.guest.eth1)
    gone.expect("DISCONNECT_REQUEST")

    query, far_query = near.resolve(there), far.resolve(here)
    for cep in (query, far_query):
        cep.sidr_query(timeout_us=300 * SECOND)
    ceps["SIDR_REQ_SENT"] = query, far_service.request("SIDR_REQUEST")
    ceps["SIDR_REQ_RCVD"] = service.request("SIDR_REQUEST"), far_query
    service.destroy()

    ceps["TIMEWAIT"] = connected(ack_timeout_us=60 * SECOND)
    disconnect(*ceps["TIMEWAIT"], timewait=False)

    near.guest.run("ip ntable change name arp_cache dev eth1 mcast_probes 100")
    near.guest.defer("ip ntable change name arp_cache dev eth1 mcast_probes 3; "
                     "ip neigh flush dev eth1 nud all")
    ceps["RESOLVING"] = near.create(), None
    ceps["RESOLVING"][0].resolve(remote="198.51.100.77:7000", timeout_us=60 * SECOND,
                                 local=device)

    assert {cep.describe().state: state for state, (cep, _) in ceps.items()} == {
        state: state for state in ceps}
    return ceps


def check_that_handshakes_were_refused(ceps):
    for state, reason in dict(REQ_SENT=C.REJ_TIMEOUT, REQ_RCVD=C.REJ_CONSUMER,
                              REP_SENT=C.REJ_CONSUMER, REP_RCVD=C.REJ_CONSUMER).items():
        ceps[state][1].expect("REJECTED", -ECONNREFUSED, reason=reason)
    ceps["SIDR_REQ_RCVD"][1].expect("SIDR_REPLY", -ECONNREFUSED, reason=C.SIDR_REJECTED)


def test_cancel_in_every_state(cluster):
    near, far = drivers(cluster)
    ceps = one_cep_in_each_state(cluster, near, far)

    for state, (cep, _) in reversed(ceps.items()):
        if state in ("ESTABLISHED", "DREQ_SENT", "DREQ_RCVD", "PEER_GONE", "TIMEWAIT"):
            with refused(EBADFD):
                cep.cancel()
            assert cep.describe().state == state
        else:
            cep.cancel()
            # Once its reply is out, the QP may have had traffic, so timewait comes first.
            cep.expect("CLOSED", 0 if state == "REP_SENT" else -ECANCELED, final=True)
            cep.expect_nothing()
    check_that_handshakes_were_refused(ceps)

    cep, _ = ceps["REQ_SENT"]
    with refused(EBADFD):
        cep.cancel()
    cep.listen(local="*:7000")


@pytest.mark.kernels("6.12", full=["6.1", "debug"])
def test_device_removal_in_every_state(cluster):
    near, far = drivers(cluster)
    anywhere = near.listen("*:7001")
    ceps = one_cep_in_each_state(cluster, near, far)

    near.guest.run("rdma link delete rxe1")
    for cep, _ in ceps.values():
        cep.expect("CLOSED", -ENODEV, timeout=0, final=True, state="IDLE")
    assert near.wait(timeout=0) == []
    assert [entry.state for entry in near.entries()] == ["LISTEN"]
    check_that_handshakes_were_refused(ceps)
    ceps["ESTABLISHED"][1].expect("DISCONNECT_REQUEST")
    ceps["DREQ_RCVD"][1].expect("DISCONNECTED")

    # The device comes back, and both the old listener and an old CEP serve again.
    near.guest.run("rdma link add rxe1 type rxe netdev eth1")
    active = far.resolve(f"{near.guest.eth1.ipv4}:7001")
    exchange(active, connect(anywhere, active))
    cep, _ = ceps["ESTABLISHED"]
    cep.resolve(remote=f"{far.guest.eth1.ipv4}:7002", wait=True)
    exchange(cep, connect(far.listen("*:7002"), cep))
