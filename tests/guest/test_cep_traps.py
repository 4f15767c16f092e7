# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What a new user of the API would expect without reading the small print."""

from errno import ECANCELED, ECONNREFUSED, ERANGE, ETIMEDOUT

from cep import (C, ONCE, PORT, SECOND, answer, confirm, drivers, made_up_qpn, microseconds,
                 refused, send_req)
from crowd import tune
from rig.guest import eventually
from tiers import on_host

pytestmark = on_host


def test_a_failure_says_what_became_of_the_peers_program(cluster):
    server, client = drivers(cluster)
    listener = server.listen(options=dict(turnaround_us=100 * SECOND))
    limited = send_req(client.reach(server), real=False, timeout_us=SECOND,
                       flags=C.CONN_HARD_TIMEOUT)
    patient = send_req(client.reach(server), real=False, timeout_us=SECOND)
    limited.expect("FAILED", -ETIMEDOUT, timeout=10, flags=C.EVENT_FINAL | C.EVENT_PEER_STALLED)
    patient.expect_nothing(0.5)

    listener.request(remote_id=patient.describe().local_id).destroy()
    patient.expect("REJECTED", -ECONNREFUSED, flags=C.EVENT_FINAL | C.EVENT_PEER_CLOSED, info=b"")
    send_req(patient, real=False, **ONCE)
    listener.request().reject()
    patient.expect("REJECTED", -ECONNREFUSED, flags=C.EVENT_FINAL)

    tune(server.guest, request_expiry_us=SECOND // 2)
    server.listen(f"*:{PORT + 1}")
    send_req(client.reach(server, PORT + 1), real=False).expect(
        "REJECTED", -ECONNREFUSED, flags=C.EVENT_FINAL | C.EVENT_PEER_STALLED)


def test_an_accept_ignores_nothing(cluster):
    server, client = drivers(cluster)
    listener = server.listen()
    active = send_req(client.reach(server), real=False, retry_count=7)
    passive = listener.request(qp=dict(retry_count=6))
    for contradiction in (dict(mtu=256), dict(transport=C.TRANSPORT_UC)):
        with refused(ERANGE):
            passive.accept(qpn=made_up_qpn(), **contradiction)

    answer(passive, real=False, retry_count=2, ack_timeout_us=microseconds(10), cm_retries=1,
           timeout_us=SECOND, flags=C.CONN_HARD_TIMEOUT)
    active.expect("REPLY", qp=dict(retry_count=7))
    passive.expect("FAILED", -ETIMEDOUT, timeout=10, tries=2, qp=dict(retry_count=2),
                   path=dict(out_ack_timeout_us=microseconds(10)))


def test_a_peer_keeps_its_own_source_port(cluster):
    lower, higher = sorted(drivers(cluster), key=lambda driver: driver.port().node_guid)
    passive = lower.reach(higher, local=f"{lower.guest.ipv4}:5001")
    active = higher.reach(lower, local=f"{higher.guest.ipv4}:5002")
    for end in (passive, active):
        send_req(end, real=False, flags=C.CONN_PEER_TO_PEER)
    passive.expect("REQUEST", remote=dict(ip_port=5002))
    passive.reject()
    passive.expect("CLOSED", -ECANCELED, final=True)
    active.destroy()

    listener = higher.listen()
    send_req(passive, real=False)
    listener.request(remote=dict(ip_port=5001))


def test_a_closing_listener_leaves_its_requests_to_another(cluster):
    server, client = drivers(cluster)
    wildcard, specific = server.listen(), server.listen(f"{server.guest.ipv4}:{PORT}")
    active = send_req(client.reach(server), real=False)
    eventually(lambda: any(entry.pending for entry in server.entries()), "the request")
    specific.destroy()
    answer(wildcard.request(), real=False)
    confirm(active)
