# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Resending early harms nobody, and can be turned off."""

from collections import Counter

import pytest

import connbench
from cep import SECOND, answer, confirm, drivers, send_req
from crowd import tune
from rig.guest import eventually
from tiers import on_host

COUNT = 24
SENDS_ALLOWED = 16
# The server's sleep over each request in ms, and the link's delay each way in seconds.
CONDITIONS = {"slow": (100, 0), "far": (0, 0.2), "slow-and-far": (100, 0.2)}


def case(client, server, condition, marks=pytest.mark.full):
    return pytest.param(client, server, *CONDITIONS[condition], id=f"{client}-{server}-{condition}",
                        marks=marks)


@pytest.mark.parametrize("client_cm, server_cm, think_ms, delay", [
    case("native", "stock", "slow-and-far", marks=()), case("stock", "ours", "far"),
    case("native", "stock", "slow", pytest.mark.extra),
    case("native", "stock", "far", pytest.mark.extra),
    case("ours", "stock", "slow"), case("ours", "stock", "far"),
    case("ours", "ours", "slow-and-far"), case("native", "native", "slow-and-far")])
def test_early_resends_neither_double_nor_lose_a_connection(cluster, client_cm, server_cm,
                                                            think_ms, delay):
    far, near = cluster.guests(2, [server_cm, client_cm])
    # In two rounds, so that the first one's copies are about while the second begins.
    window = f"-w {COUNT // 2}"
    server = connbench.Server(far, COUNT, f"{window} -t {think_ms}")
    cluster.switch.link_delay = delay

    connected = connbench.next_tally(connbench.send_req(near, far, COUNT, window).wait())
    served = server.finish()

    for tally in (connected, served):
        assert [tally[key] for key in ("established", "twice", "ended", "failed")] == [
            COUNT, 0, COUNT, 0]
    assert served["requests"] == COUNT
    sends = Counter((packet.kind, packet.local_comm_id)
                    for packet in cluster.switch.messages(
                        "REP" if client_cm == "stock" else "REQ"))
    assert len(sends) == COUNT and 1 < max(sends.values()) <= SENDS_ALLOWED


@on_host
def test_operator_turns_early_resending_off(cluster):
    server, client = drivers(cluster)
    listener, switch = server.listen(), cluster.switch

    def lose_request():
        switch.forget()
        rule = switch.drop("REQ")
        # Evenly spaced, the tries are 200 s apart.
        active = send_req(client.reach(server), real=False, timeout_us=3200 * SECOND)
        eventually(lambda: rule.hits, "the request")
        return active

    tune(client.guest, early_resend=0)
    patient = lose_request()
    # Twice the longest that an early resend takes.
    listener.expect_nothing(2)
    assert len(switch.messages("REQ")) == 1
    # The wait is the CM's own: ib_mad holds nothing.
    assert client.port().sends_in_flight == 0
    patient.destroy()

    tune(client.guest, early_resend=1)
    eager = lose_request()
    answer(listener.request(), real=False)
    confirm(eager)
