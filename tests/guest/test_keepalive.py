# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Idle connections to a peer that has died, rebooted, or is only quiet."""

import time
from errno import ECONNRESET, EHOSTDOWN

import pytest

from cep import SECOND, Driver, confirm, connect, send_req
from crowd import tune
from operator_tools import ask, idle_rping, rping_server
from tiers import on_host

PROBE_SERVICE = 0x02ff_ffff_ffff_ffff
# For an emulated guest to be scheduled, and its driver's line to arrive.
SLACK = 2


def probes(cluster, sender):
    return cluster.switch.messages("SIDR_REQ", sender,
                                   lambda packet: packet.field(8, 64) == PROBE_SERVICE)


@on_host
def test_only_those_who_ask_lose_their_connection_in_an_outage(cluster):
    server, client = map(Driver, cluster.guests(2, "native"))
    listener = server.listen()
    watched = client.reach(server, options=dict(keepalive_us=2 * SECOND))
    patient = client.reach(server)
    for active in (patient, watched):
        connect(listener, active, real=False)

    cluster.switch.drop(count=None)
    watched.expect("DISCONNECT_REQUEST", -EHOSTDOWN, timeout=2 + SLACK)

    assert probes(cluster, client.guest) and not probes(cluster, server.guest)
    assert patient.describe().state == "ESTABLISHED"
    cluster.switch.heal()


@pytest.mark.full
def test_a_stock_peer_lives_and_then_loses_power(cluster):
    seconds = 6
    ours, stock = cluster.guests(2, ["ours", "stock"])
    tune(ours, keepalive_ports=7001, keepalive_us=seconds * SECOND)
    listed, unlisted = rping_server(ours, 7001), rping_server(ours, 7002)
    for port in (7002, 7001):
        idle_rping(stock, ours, port)
    stock.serve(f"exec rdmacm-peer serve tcp {stock.ipv4} 7000 8 </dev/null").wait_for("listening")
    driver = Driver(ours)
    ceps = [driver.resolve(f"{stock.ipv4}:7000", dict(keepalive_us=seconds * SECOND))
            for _ in range(4)]
    for cep in ceps:
        confirm(send_req(cep, real=False, data=b"accept"))

    cluster.switch.forget()
    assert driver.wait(timeout=2 * seconds) == []
    # Five connections share a probe every half of the time; one whose answer is late is repeated.
    times = [packet.time for packet in probes(cluster, ours)]
    rounds = 1 + sum(later - earlier > 1 for earlier, later in zip(times, times[1:]))
    assert 3 <= rounds <= 5 and len(times) < 3 * rounds, times
    assert {packet.kind for packet in cluster.switch.messages(sender=stock)} == {"SIDR_REP"}
    assert listed.returncode is None

    stock.power_off()
    died = time.monotonic()
    for cep in ceps:
        cep.expect("DISCONNECT_REQUEST", -EHOSTDOWN)
    listed.wait_for("DISCONNECT EVENT")
    assert time.monotonic() - died < seconds + SLACK

    assert [cep["ip_port"] for cep in ask(ours, "list --state established")] == [7002]
    assert unlisted.returncode is None
    assert {(record["owner"], record["count"]) for record in
            ask(ours, "history --cause peer-dead")} == {("cep-driver", 4), ("rping", 1)}
    assert f"{stock.ipv4}: no answer to keepalive probes" in ours.run("cepctl doctor").stdout


@pytest.mark.full
def test_a_peer_of_ours_reboots(cluster):
    server, client = map(Driver, cluster.guests(2, "ours"))
    # The first probe comes after half of this, and the peer must be back before the last.
    active = client.reach(server, options=dict(keepalive_us=60 * SECOND))
    connect(server.listen(), active, real=False)

    server.guest.reset()

    active.expect("DISCONNECT_REQUEST", -ECONNRESET)
    assert [record["cause"] for record in ask(client.guest, "history")] == ["PEER_RESTARTED"]
