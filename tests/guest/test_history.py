# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What is left to read after a program has failed and gone."""

import json
import signal
import time

import pytest

from crowd import ALICE, BOB
from operator_tools import ask, echo_server, until


def summary(records):
    return [(record.get("uid"), record["owner"], record["cause"], record["count"])
            for record in records]


def test_each_sees_their_own_failures(cluster):
    server, client = cluster.guests(2, "ours")
    follower = client.start("exec cepctl history --follow --json --owner rping")

    client.run(f"cepctl ping {server.ipv4} --port 7001 --count 3", user=ALICE, check=False)
    client.run(f"rping -c -a {server.ipv4} -p 7002", user=BOB, check=False)
    contained = client.run("unshare --map-root-user --net sh -c "
                           f"'cepctl ping {server.ipv4} >&2; cepctl history --json'", user=BOB)

    alices, bobs = (ALICE, "cepctl", "REJECTED", 3), (BOB, "rping", "REJECTED", 1)
    assert summary(json.loads(contained.stdout)) == [(0, "cepctl", "NO_ROUTE", 1)]
    assert summary(ask(client, "history", user=ALICE)) == [alices]
    everything = ask(client, "history --since 10m")
    assert summary(everything) == [alices, bobs, (BOB, "cepctl", "NO_ROUTE", 1)]
    assert everything[1]["peer"] == f"{server.ipv4}:7002"
    assert everything[1]["reason"] == "NO_LISTENER"
    assert abs(everything[1]["time_us"] / 1e6 - time.time()) < 600
    assert json.loads(follower.wait_for(r"^\{.*")[0]) == everything[1]
    follower.signal(signal.SIGINT)
    follower.wait()
    assert [(record["cause"], record["ip_port"]) for record in ask(server, "history")] == [
        ("NO_LISTENER", 7001), ("NO_LISTENER", 7002)]


@pytest.mark.full
def test_peers_and_the_report_outlast_the_programs(cluster):
    server, client = cluster.guests(2, "ours")
    echo_server(server)
    client.run(f"cepctl ping {server.ipv6} --count 3 && cepctl ping {server.ipv4} --tos 96")
    rule = cluster.switch.drop("REQ", count=None)
    client.run(f"cepctl ping {server.ipv4} --timeout 1s --count 2", check=False)
    client.wait_until("! cepctl list -H | grep .")

    worst, healthy = ask(client, "stats --peers")
    assert (worst["peer"], worst["expired"], worst["failures"]) == (server.ipv4, 2, 2)
    assert worst["resends"] >= rule.hits - 2 > 0 and worst["cause"] == "UNANSWERED"
    assert (healthy["peer"], healthy["expired"], healthy["failures"]) == (server.ipv6, 0, 0)
    assert healthy["rtt_us"] and healthy["silent_us"] > 2e6 and healthy["messages"] >= 9
    assert "CAP_NET_ADMIN" in client.run("cepctl stats --peers", user=ALICE, check=False).stderr

    written = client.run("cd /tmp && cepctl report && cat cepctl-report.json").stdout
    report = json.loads(written)
    assert "192.0.2." not in written and "2001:db8" not in written and report["errors"] == []
    assert report["history"][0]["peer"] == f"{report['peers'][0]['peer']}:18520"
    assert report["parameters"]["window"] == "64"


@pytest.mark.full
def test_a_stock_client_with_too_large_an_mtu(cluster):
    server, client = cluster.guests(2, ["ours", "stock"])
    server.serve("exec rping -s -p 7000")
    until(server, "list --listening")
    client.defer("ip link set eth0 mtu 1500")
    client.run("ip link set eth0 mtu 4200")

    client.run(f"rping -c -a {server.ipv4} -p 7000 -C 1", check=False)

    assert until(server, "history --cause mtu")[0]["peer"].startswith(client.ipv4)
    assert f"{client.ipv4}: the peer's MTU is larger" in server.run("cepctl doctor").stdout
