# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What programs and operators see of ib_cm: refusals, backlog, counters and modules."""

import errno

import pytest

from cep import connect, drivers, exchange, made_up_qpn, refused
from dropin import counters, pairs
from rig import host
from rig.guest import eventually
from tiers import checked, checked_and_portable, needs_debian, portable

PORT = 7471
REJ_NO_LISTENER, REJ_CONSUMER = 8, 28
SIDR_NO_SERVICE, SIDR_REJECTED = 1, 2
CONSUMERS = ("rdma_cm", "rdma_ucm", "ib_ipoib", "ib_srp", "ib_srpt", "ib_iser", "ib_isert",
             "nvme_rdma", "nvmet_rdma", "rpcrdma", "rds_rdma", "9pnet_rdma")
MESSAGES = ("req", "mra", "rej", "rep", "rtu", "dreq", "drep", "sidr_req", "sidr_rep", "lap", "apr")
GROUPS = ("cm_tx_msgs", "cm_tx_retries", "cm_rx_msgs", "cm_rx_duplicates")


def serve(guest, space, backlog=64, hold=False):
    server = guest.serve(f"rdmacm-peer serve {space} {guest.ipv4} {PORT} {backlog}")
    server.wait_for("listening")
    if not hold:
        server.close_stdin()
    return server


def outcomes(process):
    """Return each connection's event, status and private data."""
    lines = (line.split(" ") for line in process.stdout.splitlines())
    return [(event.removeprefix("RDMA_CM_EVENT_"), int(status), bytes.fromhex(data))
            for _, event, status, data in lines]


def attempt(client, server, space, wish, port=PORT):
    outcome, = outcomes(client.run(f"rdmacm-peer connect {space} {server.ipv4} {port} {wish}"))
    return outcome


@pairs("stock-to-ours", slow=["ours-to-stock"])
@checked
def test_rejections(cluster, cms):
    server, client = cluster.guests(2, cms)
    serve(server, "tcp")
    serve(server, "udp")
    refusal = b"not today"

    assert attempt(client, server, "tcp", "accept") == (
        "CONNECT_RESPONSE", 0, b"welcome".ljust(196, b"\0"))
    assert attempt(client, server, "tcp", "reject") == (
        "REJECTED", REJ_CONSUMER, refusal.ljust(148, b"\0"))
    assert attempt(client, server, "tcp", "destroy") == ("REJECTED", REJ_CONSUMER, bytes(148))
    assert attempt(client, server, "tcp", "accept", PORT + 1) == (
        "REJECTED", REJ_NO_LISTENER, bytes(148))

    assert attempt(client, server, "udp", "accept") == (
        "ESTABLISHED", 0, b"welcome".ljust(136, b"\0"))
    assert attempt(client, server, "udp", "reject") == (
        "UNREACHABLE", SIDR_REJECTED, refusal.ljust(136, b"\0"))
    assert attempt(client, server, "udp", "destroy") == ("UNREACHABLE", SIDR_REJECTED, bytes(136))
    assert attempt(client, server, "udp", "accept", PORT + 1) == (
        "UNREACHABLE", SIDR_NO_SERVICE, bytes(136))


@pairs("ours-to-ours")
@checked
def test_full_backlog_makes_clients_retry(cluster, cms):
    backlog, clients = 3, 5
    server, client = cluster.guests(2, cms)
    listener = serve(server, "tcp", backlog, hold=True)
    connecting = client.start(f"rdmacm-peer connect tcp {server.ipv4} {PORT}" + " accept" * clients)

    def senders(kind, field):
        return {getattr(message, field) for message in cluster.switch.messages(kind)}

    # A repeat draws an MRA only for the requests that have found room.
    eventually(lambda: len(senders("MRA", "remote_comm_id")) >= backlog, "repeats")
    eventually(lambda: len(senders("REQ", "local_comm_id")) == clients, "all requests")
    assert len(senders("MRA", "remote_comm_id")) == backlog
    listener.close_stdin()

    assert [outcome[:2] for outcome in outcomes(connecting.wait())] == [
        ("CONNECT_RESPONSE", 0)] * clients
    assert not cluster.switch.messages("REJ")


@pytest.mark.extra
def test_silent_peer_is_unreachable(cluster):
    client = cluster.guest("ours")
    phantom = cluster.phantom()
    done = client.run(f"rdmacm-peer connect tcp {phantom.ipv4} {PORT} accept", timeout=200)

    assert outcomes(done) == [("UNREACHABLE", -errno.ETIMEDOUT, b"")]
    assert len(cluster.switch.messages("REQ")) == 16


@pytest.mark.full
@portable
def test_counters_match_the_wire(cluster):
    server, client = guests = cluster.guests(2, "ours")
    assert counters(server) == {f"{group}/{name}": 0 for group in GROUPS for name in MESSAGES}
    serve(server, "tcp")
    serve(server, "udp")
    lost = cluster.switch.drop("REP")
    for space, wish in (("tcp", "accept"), ("tcp", "reject"), ("udp", "accept")):
        attempt(client, server, space, wish)

    def agree(guest, peer):
        seen = counters(guest)
        return all(
            seen[f"cm_tx_msgs/{name}"] == len(cluster.switch.messages(name.upper(), guest)) and
            seen[f"cm_rx_msgs/{name}"] == sum(
                not message.dropped for message in cluster.switch.messages(name.upper(), peer))
            for name in MESSAGES)

    eventually(lambda: agree(*guests) and agree(*reversed(guests)), "the counters to agree")
    assert lost.hits == 1
    assert counters(server)["cm_tx_retries/rep"] >= 1
    server.run("cat /sys/class/infiniband/rxe0/ports/1/cm_tx_msgs/rep", user="nobody")

    server.add_rxe()
    assert set(counters(server, "rxe1").values()) == {0}


def ib_cm_versions(symvers):
    rows = (line.split("\t") for line in symvers.read_text().splitlines())
    return {name: version for version, name, module, *_ in rows if module.endswith("/ib_cm")}


@needs_debian
@pytest.mark.kernels("6.12", "6.1", full=["newest", "5.10"])
def test_versions_are_the_kernels(cluster):
    stock = ib_cm_versions(cluster.kernel.headers / "Module.symvers")
    assert "ib_create_cm_id" in stock
    assert ib_cm_versions(host.BUILD / "modules" / cluster.kernel.name / "Module.symvers") == stock


@needs_debian
@pytest.mark.kernels("6.12", "6.1", full=["newest", "5.10"])
def test_distribution_modules_load_unforced(cluster):
    guest = cluster.guest("ours")
    guest.run(f"modprobe -a {' '.join(CONSUMERS)}", timeout=200)

    assert set(CONSUMERS) <= set(guest.loaded_modules())
    holders = guest.query("ls /sys/module/ib_cm/holders").split()
    assert sorted(holders) == ["ib_ipoib", "ib_srp", "ib_srpt", "rdma_cm"]
    assert "ib_cm" in guest.query("ls /sys/module/ib_cep/holders").split()
    assert "F" not in guest.query("cat /sys/module/*/taint")


@checked_and_portable
def test_native_and_rdma_cm_side_by_side(cluster):
    native, caller = drivers(cluster, cm="ours")
    server, client = native.guest, caller.guest
    serve(server, "tcp")
    listener = native.listen(f"*:{PORT + 1}")

    # One space of service IDs: neither can take what the other has.
    with refused(errno.EADDRINUSE):
        native.listen(f"{server.ipv4}:{PORT}")
    clash = server.run(f"rdmacm-peer serve tcp {server.ipv4} {PORT + 1} 1", check=False)
    assert clash.returncode and "rdma_listen" in clash.stderr

    active = caller.reach(native, PORT + 1)
    passive = connect(listener, active)
    assert attempt(client, server, "tcp", "accept")[0] == "CONNECT_RESPONSE"
    exchange(active, passive)
    assert "rdmacm-peer" in {entry.owner for entry in native.entries()}

    # Each kind of client reaches the other kind of server.
    crossing = caller.reach(native, PORT)
    crossing.connect(qpn=made_up_qpn(), data=b"accept")
    crossing.expect("REPLY", data=b"welcome")
    connecting = client.start(f"rdmacm-peer connect tcp {server.ipv4} {PORT + 1} hello")
    listener.request(data=b"hello").reject(data=b"no")
    assert outcomes(connecting.wait()) == [("REJECTED", REJ_CONSUMER, b"no".ljust(148, b"\0"))]


@pytest.mark.full
@checked
def test_wildcard_listener_covers_new_device(cluster):
    server, client = cluster.guests(2, "ours")
    listener = server.serve(f"rdmacm-peer serve tcp 0.0.0.0 {PORT} 8")
    listener.wait_for("listening")
    listener.close_stdin()
    client.add_rxe()
    server.add_rxe()

    done = client.run(f"rdmacm-peer connect tcp {server.eth1.ipv4} {PORT} reject")
    assert outcomes(done)[0][2].startswith(b"not today")
