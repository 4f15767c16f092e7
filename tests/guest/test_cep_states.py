# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Cancel, and device removal, in every state that RoCE has."""

from errno import EBADFD, ECANCELED, ECONNREFUSED, ENODEV

import every_state
from cep import C, connect, drivers, exchange, refused
from tiers import checked_and_portable, on_host


def check_that_handshakes_were_refused(ceps):
    for state, reason in dict(REQ_SENT=C.REJ_TIMEOUT, REQ_RCVD=C.REJ_CONSUMER,
                              REP_SENT=C.REJ_CONSUMER, REP_RCVD=C.REJ_CONSUMER).items():
        ceps[state][1].expect("REJECTED", -ECONNREFUSED, reason=reason)
    ceps["SIDR_REQ_RCVD"][1].expect("SIDR_REPLY", -ECONNREFUSED, reason=C.SIDR_REJECTED)


@on_host
def test_cancel_in_every_state(cluster):
    near, far = drivers(cluster)
    ceps = every_state.on_roce(cluster, near, far)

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


@checked_and_portable
def test_device_removal_in_every_state(cluster):
    near, far = drivers(cluster)
    anywhere = near.listen("*:7001")
    ceps = every_state.on_roce(cluster, near, far)

    near.guest.remove_rxe()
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
