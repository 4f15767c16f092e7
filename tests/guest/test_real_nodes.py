# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Unchanged programs on nodes with VLANs, containers, changing addresses and stalled services."""

import re
import signal
import time

import pytest

from cep import Driver, connect, drivers, exchange
from crowd import BOB
from dropin import pairs, start_server
from network import GIDS, add_vlan
from rig.guest import eventually
from tiers import checked


def serve(guest, port, backlog=64, address=None):
    """It takes no request until its input is closed."""
    server = guest.serve(f"exec rdmacm-peer serve tcp {address or guest.ipv4} {port} {backlog}")
    server.wait_for("listening")
    return server


def is_accepted(client, address, port):
    done = client.run(f"rdmacm-peer connect tcp {address} {port} accept")
    return "CONNECT_RESPONSE" in done.stdout


@pairs(slow=["ours-to-ours"])
@checked
def test_priority_tagging(cluster, cms):
    server, client = guests = cluster.guests(2, cms)
    add_vlan(guests, 0, "egress-qos-map 0:3")
    start_server(server, "rping -s -C 1")
    client.run("rping -c -a 203.0.113.1 -C 1", timeout=30)
    assert {(packet.vlan, packet.priority) for packet in cluster.switch.messages()} == {(0, 3)}

    if cms == ("ours", "ours"):
        listener = Driver(server).listen()
        active = Driver(client).resolve("203.0.113.1:7000")
        exchange(active, connect(listener, active))


@pytest.mark.full
@pairs("ours-to-stock")
def test_an_address_returns_to_its_gid_index(cluster, cms):
    server, client = cluster.guests(2, cms)
    client.discard()
    address = f"{client.ipv4}/24 dev eth0"

    def index():
        return eventually(lambda: client.query(f"grep -ls ffff:c000:0202 {GIDS}; true"), "a GID")

    def lose_address():
        client.run(f"ip address delete {address}")
        client.wait_until(f"! grep -qs ffff:c000:0202 {GIDS}")

    # An address takes the lowest free index, and an earlier scenario may have left it higher.
    lose_address()
    client.run(f"ip address add {address}")

    # After a finished connection, with no time between the two changes.
    before = index()
    serve(server, 7000).close_stdin()
    assert is_accepted(client, server.ipv4, 7000)
    cluster.switch.wait_for("DREQ")
    time.sleep(0.5)
    client.run("ip -batch -", stdin=f"address delete {address}\naddress add {address}\n")
    time.sleep(0.5)
    assert index() == before

    # After a connection that could not be ended, since its address had gone.
    start_server(server, "rping -s -p 7001")
    pinging = client.serve(f"exec rping -c -a {server.ipv4} -p 7001")
    cluster.switch.wait_for("DATA")
    pinging.signal(signal.SIGSTOP)
    lose_address()
    pinging.kill()
    time.sleep(1)
    if client.cm == "ours":
        assert "DREQ_SENT" in {entry.state for entry in Driver(client).entries()}
    client.run(f"ip address add {address}")
    assert index() == before


@pytest.mark.soak
def test_a_server_that_stops_for_minutes_loses_no_client(cluster):
    """Each CM serves a client of each, all at once."""
    guests = cluster.guests(2, ["ours", "stock"])
    servers, clients = [], []
    for guest in guests:
        for port, client in enumerate(guests, 7000):
            servers.append(guest.serve(f"exec rping -s -C 1 -p {port}"))
            guest.wait_until(f"rdma resource show cm_id | grep LISTEN | grep :{port}")
            servers[-1].signal(signal.SIGSTOP)
            clients.append(client.start(f"rping -c -C 1 -a {guest.ipv4} -p {port}"))

    time.sleep(200)
    assert [client.returncode for client in clients] == [None] * 4
    for server in servers:
        server.signal(signal.SIGCONT)
    for client in clients:
        client.wait()


@pytest.mark.full
@pairs("ours-to-stock")
@pytest.mark.parametrize("waiting", [500, pytest.param(2000, marks=pytest.mark.full)])
def test_a_stalled_service_delays_no_other(cluster, cms, waiting):
    server, client = cluster.guests(2, cms)
    serve(server, 4420, backlog=1)
    serve(server, 4441).close_stdin()
    for _ in range(waiting // 250):
        client.serve(f"exec rdmacm-peer connect tcp {server.ipv4} 4420" + " accept" * 250)
    client.wait_until(f"[ $(rdma resource show cm_id | grep -c CONNECT) -ge {waiting} ]")

    assert is_accepted(client, server.ipv4, 4441)
    if client.cm == "ours":
        # It has passed a queue that is still there.
        assert len({packet.local_comm_id for packet in cluster.switch.messages("REQ")}) < waiting
    began = time.monotonic()
    client.run(f"rdmacm-peer connect tcp {server.ipv4} 4441" + " accept" * 20)
    print(f"figures: 20 connects behind {waiting} took {time.monotonic() - began:.2f} s")


@checked
def test_other_namespaces_keep_out_of_rdma_cms_way(cluster):
    server, client = cluster.guests(2, "ours")
    bob = Driver(server, BOB, "unshare --map-root-user --net cep-driver")

    # His listener comes first, then second.
    bob.listen("*:7000")
    serve(server, 7000).close_stdin()
    serve(server, 7001).close_stdin()
    bob.listen("*:7001")
    assert is_accepted(client, server.ipv4, 7000) and is_accepted(client, server.ipv4, 7001)
    assert bob.wait(timeout=0) == []

    # Nor does rdma_cm in a container take the host's native port, whichever is first.
    host, caller = Driver(server), Driver(client)
    early = host.listen("*:7002")
    for port in (7002, 7003):
        server.serve(f"exec unshare --net rdmacm-peer serve tcp 0.0.0.0 {port} 8").wait_for(
            "listening")
    for port, listener in ((7002, early), (7003, host.listen("*:7003"))):
        connect(listener, caller.reach(host, port), real=False)
    clash = server.run(f"rdmacm-peer serve tcp {server.ipv4} 7002 1", check=False)
    assert clash.returncode and "rdma_listen" in clash.stderr


@pytest.mark.parametrize("low, high", [(32768, 60999), (20000, 65535)])
def test_assigned_ports_are_not_those_that_rdma_cm_picks(cluster, low, high):
    driver, = drivers(cluster, 1)
    setting = "/proc/sys/net/ipv4/ip_local_port_range"
    driver.guest.defer(f"echo {driver.guest.read(setting).strip()} >{setting}")
    driver.guest.write(setting, f"{low} {high}")
    ports = {driver.listen("*:0").bound.ip_port for _ in range(40)}
    assert len(ports) == 40
    assert not [port for port in ports if port < 1024 or low <= port <= high]


@pairs("ours-to-ours", slow=["stock-to-ours"])
def test_a_client_with_a_larger_mtu(cluster, cms):
    server, client = cluster.guests(2, cms)
    client.defer("ip link set eth0 mtu 1500")
    client.run("ip link set eth0 mtu 9000")
    both_ours = cms == ("ours", "ours")

    # Linux's CM cannot be told to lower it, and must not be refused: small messages work.
    size = 8000 if both_ours else 100
    start_server(server, f"rping -s -C 1 -S {size}")
    client.run(f"rping -c -a {server.ipv4} -C 1 -V -S {size}", timeout=30)
    offered = [128 << packet.field(50, 4) for packet in cluster.switch.messages("REQ")]
    assert (offered[0], offered[-1]) == (4096, 1024 if both_ours else 4096)
    warned = re.search(r"192\.0\.2\.2 connects with MTU 4096, but port 1 carries 1024",
                       server.dmesg())
    assert bool(warned) == (cms == ("ours", "stock"))
