# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""cepctl, against a running CM."""

import json
import re
import signal
import time

import pytest

from cep import Driver
from dropin import start_server
from rig.guest import eventually
from simhca import Subnet
from tiers import needs_debian, portable

NOBODY = 65534


def ask(guest, arguments, **options):
    return json.loads(guest.run(f"cepctl --json {arguments}", **options).stdout)


def listen(guest, arguments=""):
    listener = guest.serve(f"cepctl ping --listen {arguments}")
    listener.wait_for("Listening")
    return listener


def failure(guest, arguments, **options):
    result = guest.run(f"cepctl {arguments}", check=False, **options)
    assert result.returncode == 1, result.output
    return result.output


def test_ping_moves_data_and_is_counted(cluster):
    server, client = cluster.guests(2, "ours")
    listener = listen(server, "--count 5")

    text = client.run(f"cepctl ping {server.ipv4} --count 2 --tos 0x60", user=NOBODY).stdout
    marked = [packet for kind in (None, "DATA") for packet in cluster.switch.messages(kind, client)]
    big, = ask(client, f"ping {server.ipv6} --size 65536 --source {client.ipv6}")
    client.run(f"cepctl ping gid:{server.ipv4} --size 0 --device rxe0/1")
    assert "accepted in" in client.run(f"cepctl probe {server.ipv4}").stdout

    assert len(re.findall(r"1024 bytes verified .* connect=[\d.]+ .* ms", text)) == 2
    assert "2 of 2 connections succeeded" in text
    assert {packet.traffic_class & ~3 for packet in marked} == {0x60}
    assert big["ok"] and big["bytes"] == 65536
    assert re.findall(r"echoed (\d+)", listener.wait().stdout) == ["1024"] * 2 + ["65536", "0", "0"]

    assert "rejected: nobody listens on that service" in failure(client, f"ping {server.ipv4}")
    # A request that is resent early is rejected more than once.
    assert re.search(r"\nNO_LISTENER +0 +[1-9]", client.run("cepctl stats rxe0").stdout)
    assert "cannot clear" in failure(client, "stats --clear", user=NOBODY)
    port, = ask(client, "stats --clear")
    assert port["sent"]["REQ"] - port["resent"]["REQ"] == 6
    assert port["connects"]["count"] == sum(port["connects"]["under_us"].values()) == 5
    assert ask(client, "stats")[0]["connects"]["count"] == 0

    metrics = client.run("cepctl stats --prometheus").stdout.splitlines()
    labels = 'device="rxe0",port="1"'
    assert f'ib_cep_rejects_received_total{{{labels},reason="NO_LISTENER"}} 0' not in metrics
    assert f'ib_cep_rejects_sent_total{{{labels},reason="NO_LISTENER"}} 0' in metrics
    assert f'ib_cep_connect_seconds_bucket{{{labels},le="+Inf"}} 5' in metrics
    assert all(re.fullmatch(r"# (HELP|TYPE) \w+ .+|\w+\{.+\} [\d.]+", line) for line in metrics)


def test_probe_leaves_a_stock_listener_serving(cluster):
    server, client = cluster.guests(2, ["stock", "ours"])
    start_server(server, "rping -s -P -p 7000")

    client.run(f"cepctl probe {server.ipv4} --port 7000")
    assert cluster.switch.messages("DREQ") and not cluster.switch.messages("REJ")
    client.run(f"rping -c -a {server.ipv4} -p 7000 -C 1")

    refusal = ask(client, f"probe {server.ipv4}:7001", check=False)
    assert (refusal["ok"], refusal["reason"], refusal["reason_code"]) == (False, "NO_LISTENER", 8)
    assert (refusal["errno"], refusal["ip_port"]) == ("ECONNREFUSED", 7001)
    rule = cluster.switch.drop("REQ", count=None)
    silence = failure(client, f"probe {server.ipv4} -W 2s")
    eventually(lambda: f"no answer to REQ after {rule.hits} tr" in silence, silence, 20)


@pytest.mark.full
def test_no_peer_extends_the_timeout(cluster):
    server, client = cluster.guests(2, "ours")
    listener = server.serve("exec cepctl ping --listen")
    listener.wait_for("Listening")
    listener.signal(signal.SIGSTOP)

    for command in ("ping", "probe"):
        began = time.monotonic()
        assert "the program did not answer" in failure(client, f"{command} -W 1s {server.ipv4}")
        assert time.monotonic() - began < 15
    assert cluster.switch.messages("MRA")

    listener.signal(signal.SIGCONT)
    client.run(f"cepctl ping {server.ipv4}")

    # Killed with the request in its hands.
    driver = Driver(server)
    service = driver.listen()
    ping = client.start(f"cepctl ping --port 7000 {server.ipv4}")
    service.request()
    driver.process.kill()
    assert "program exited or closed without answering" in ping.wait(check=False).stdout


def test_a_connect_that_hangs_is_explained(cluster):
    server, client = cluster.guests(2, "ours")
    server.serve("rping -s -p 7000")
    listen(server)
    cluster.switch.drop("REQ", count=None)
    ping = client.start(f"exec cepctl ping {server.ipv4} --timeout 10m", user=NOBODY)

    cep, = eventually(lambda: ask(client, "list --state req-sent"), "the connect")
    assert (cep["owner"], cep["uid"], cep["device"]) == ("cepctl", NOBODY, "rxe0")
    assert (cep["peer"], cep["max_tries"]) == (f"{server.ipv4}:18520", 16)
    cluster.switch.wait_for("REQ")
    heading, row = client.run("cepctl list").stdout.splitlines()
    assert re.search(rf"cepctl/{cep['pid']} +\d+/16  REP \(.* so far, .* left\)$", row)
    assert heading.index("WAITS-FOR") == row.index("REP (")

    kept = [f"--peer {server.ipv4}", f"--qp {cep['local_qpn']}", f"--pid {cep['pid']}",
            "--port 18520 --state Connecting --device rxe0:1 --owner cepctl"]
    dropped = [f"--local {server.ipv4}", "--port 1", "--listening", "--owner rping", "--service 1"]
    counts = client.run(";".join(f"cepctl list -H {each} | wc -l" for each in kept + dropped))
    assert counts.stdout.split() == ["1"] * len(kept) + ["0"] * len(dropped)
    assert ask(client, "list --summary")["REQ_SENT"] == 1
    assert ask(client, "list", user=NOBODY - 1) == []

    adapted, = eventually(lambda: ask(server, "list --port 7000"), "rping's listener")
    assert adapted["state"] == "LISTEN" and "ib_cm" in adapted["flags"]
    assert ask(server, "list --listening --port 18520")[0]["peer"] == "*"

    ping.signal(signal.SIGINT)
    assert ping.wait(check=False).returncode == 1
    assert ask(client, "list --state connecting") == []


@portable
def test_watch_follows_a_rejected_request(cluster):
    server, client = cluster.guests(2, "ours")
    everything = client.start("exec cepctl watch --json")
    narrow = client.start("cepctl watch --events receive,drop --match rej --count 1")
    by_peer = client.start(f"cepctl watch --json --events state --match ::ffff:{server.ipv4} -c 3")
    for watch in (everything, narrow, by_peer):
        watch.wait_for("Watching")

    failure(client, f"probe {server.ipv4}")

    everything.wait_for("ECONNREFUSED")
    everything.signal(signal.SIGINT)
    events = [json.loads(line) for line in everything.wait().stdout.splitlines()]
    request = next(event for event in events if event.get("message") == "REQ")
    assert (request["event"], request["device"], request["peer"]) == ("send", "rxe0", server.ipv4)
    assert int(request["local_id"], 16) == cluster.switch.messages("REQ")[0].local_comm_id
    assert any(event.get("to") == "REQ_SENT" for event in events)
    changes = [json.loads(line) for line in by_peer.wait().stdout.splitlines()]
    assert [change["to"] for change in changes] == ["RESOLVING", "RESOLVED", "REQ_SENT"]
    for key in ("device", "port", "peer", "local_id", "service_id"):
        assert changes[-1][key] == request[key]
    assert re.fullmatch(r"[\d:.]{15} receive REJ  device=rxe0 .*=NO_LISTENER reason_code=8\n",
                        narrow.wait().stdout)
    assert client.run("ls /sys/kernel/tracing/instances").stdout == ""
    assert "needs root" in failure(client, "watch", user=NOBODY)


@pytest.mark.full
@needs_debian
def test_perf_and_ftrace_read_the_tracepoints(cluster):
    server, client = cluster.guests(2, "ours")
    listen(server)
    client.run("cd /sys/kernel/tracing && mkdir instances/mine && "
               "echo 1 >instances/mine/events/ib_cep/enable")
    client.defer("rmdir /sys/kernel/tracing/instances/mine")

    client.run("perf record --no-buildid --synth=no -o /tmp/perf.data -e 'ib_cep:*' -a -- "
               f"cepctl ping {server.ipv4}")

    for trace in (client.run("perf script -i /tmp/perf.data -F event,trace").stdout,
                  client.read("/sys/kernel/tracing/instances/mine/trace")):
        assert re.search(r"cep_send: +REQ device=\d+ port=1 peer=::ffff:192.0.2.1 ", trace), trace
        assert "REP_RCVD -> ESTABLISHED" in trace


@pytest.mark.full
def test_ports_and_doctor(cluster):
    ours, stock = cluster.guests(2, ["ours", "stock"])

    def findings(guest):
        return [each for each in ask(guest, "doctor", check=False) if each["level"] != "ok"]

    port, = ask(ours, "ports")
    assert (port["device"], port["cm"], port["port_state"]) == ("rxe0", "ours", "ACTIVE")
    assert {ours.ipv4, ours.ipv6} < {each["address"] for each in port["addresses"]}
    assert re.search(rf"^rxe0/1 +ACTIVE +stock .* {stock.ipv4}$", stock.run("cepctl ports").stdout,
                     re.MULTILINE)
    assert findings(ours) == []
    assert "not installed for this kernel" in failure(stock, "doctor")
    assert "'cepctl doctor' says what to do" in failure(stock, "list")

    ours.defer("chmod 666 /dev/infiniband/cep")
    ours.run("chmod 600 /dev/infiniband/cep")
    assert "$ chmod 666 /dev/infiniband/cep" in failure(ours, "doctor", user=NOBODY)

    ours.defer("ip link delete spare")
    ours.run("ip link add spare type dummy")
    ours.add_rxe("rxe1", "spare")
    down, = findings(ours)
    assert (down["subject"], down["finding"]) == ("rxe1/1", "the link is down")
    ours.run(down["fix"])
    assert "ip address add" in eventually(
        lambda: [each for each in findings(ours) if each != down], "the link")[0]["fix"]


@pytest.mark.full
def test_probe_on_infiniband_without_user_verbs(cluster):
    guest = cluster.guest("ours")
    device, = Subnet(guest).add_devices()
    _, there = device
    listener = guest.serve("cepctl ping --listen --service 0x1234")
    listener.wait_for("Listening")

    port, = ask(guest, "ports sim0/2")
    assert [each["address"] for each in port["addresses"]] == [f"lid:{there.lid}",
                                                               f"gid:{there.gid}"]
    for address in port["addresses"]:
        call = f"probe {address['address']} --device sim0/1"
        assert "nobody listens" in failure(guest, f"{call} --service 0x1235")
        assert "the peer has no QP" in failure(guest, f"{call} --service 0x1234")
    assert "cannot make a queue pair" in failure(guest, f"{call} --service 0x1234", user=NOBODY)
