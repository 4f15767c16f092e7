# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""MRAs: a slow consumer does not lose its connection."""

import time

import pytest

from cep import C, ONCE, SECOND, answer, confirm, drivers, exchange, microseconds, send_req
from tiers import only_on_host

REPORT = dict(flags=C.OPT_REPORT_DELAY)

pytestmark = only_on_host


@pytest.mark.parametrize("seconds, timeout", [(4, 2), (30, None)])
def test_slow_acceptor_keeps_the_connection(cluster, seconds, timeout):
    server, client = drivers(cluster)
    listener = server.listen()
    rule = cluster.switch.drop("MRA")
    active = send_req(client.reach(server), timeout_us=timeout and timeout * SECOND)
    passive = listener.request()
    time.sleep(seconds)

    answer(passive)
    confirm(active)
    passive.expect("ESTABLISHED")
    exchange(active, passive)
    assert rule.hits == 1 and len(cluster.switch.messages("MRA", server.guest)) >= 2


def test_slow_confirmation_keeps_the_connection(cluster):
    server, client = drivers(cluster)
    listener = server.listen(options=REPORT)
    active = send_req(client.reach(server), local_response_us=microseconds(15))
    passive = answer(listener.request())
    active.expect("REPLY")
    passive.expect("DELAYED")
    # Sixteen tries at that pace last 2.2 s.
    time.sleep(3)

    active.qp.ready()
    active.confirm()
    passive.expect("ESTABLISHED")
    exchange(active, passive)


def test_stated_turnaround_and_explicit_delay(cluster):
    server, client = drivers(cluster)
    stated = server.listen(options=dict(turnaround_us=100 * SECOND))

    # With no repeat to prompt it, the MRA comes from the stated time alone.
    active = send_req(client.reach(server, options=REPORT), real=False, **ONCE)
    stated.request()
    active.expect("DELAYED", timeout=10, delay_us=microseconds(25))

    plain = server.listen("*:7001")
    active = send_req(client.reach(server, 7001, options=REPORT), real=False, **ONCE)
    plain.request().delay(time_us=microseconds(24), data=b"hold on")
    active.expect("DELAYED", delay_us=microseconds(24), data=b"hold on")
