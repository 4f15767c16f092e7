# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Debian's librdmacm programs, unchanged, between two guests."""

import pytest

from dropin import pairs, start_server

# A server, its client, and what the client prints when all is well.
TOOLS = [
    ("rping -s -a {address} -C 3", "rping -c -a {address} -C 3 -v -V", "rdma-ping-2"),
    ("rping -s -a {address} -C 3 -q", "rping -c -a {address} -C 3 -v -V -q", "rdma-ping-2"),
    ("ucmatose -b {address} -c 4", "ucmatose -s {address} -c 4", "return status 0"),
    ("udaddy -b {address} -c 2", "udaddy -s {address} -c 2", "return status 0"),
    ("rdma_server -s {address}", "rdma_client -s {address}", "rdma_client: end 0"),
    ("rstream -b {address} -S 4096 -C 4 -I 1 -T b -T v",
     "rstream -s {address} -S 4096 -C 4 -I 1 -T b -T v", "custom"),
    ("ib_write_bw -R -F -d rxe0 -n 20 -s 4096",
     "ib_write_bw -R -F -d rxe0 -n 20 -s 4096 {address}", " 4096 "),
]
# This release of perftest has no IPv6 with -R.
IPV4_ONLY = ("ib_write_bw",)
CMTIME_CONNECTIONS = 50


def distinct(messages):
    return len({message.local_comm_id for message in messages})


def run_tools(cluster, server, client, address):
    for serve, connect, success in TOOLS:
        if ":" in address and connect.startswith(IPV4_ONLY):
            continue
        cluster.switch.forget()
        listener = start_server(server, serve.format(address=address))
        if "ib_write_bw" in connect:
            # Its second connect does not wait for the server's second listen.
            cluster.switch.delay("REQ", seconds=0.5, count=None)
        assert success in client.run(connect.format(address=address)).stdout
        cluster.switch.heal()
        if "rstream" in connect:
            # Its last write may meet a closed QP, and soft-RoCE then retries for ever.
            listener.kill()
        else:
            # rping's server takes its client's leaving for an error.
            listener.wait(check=not serve.startswith("rping"))
        reply = cluster.switch.messages("SIDR_REP" if "udaddy" in connect else "REP", server)[0]
        assert reply.source == address


def run_cmtime(cluster, server, client, address):
    cluster.switch.forget()
    listener = start_server(server, f"cmtime -b {address}")
    report = client.run(f"cmtime -s {address} -c {CMTIME_CONNECTIONS} -t 30000").output
    listener.kill()
    assert "disconnect" in report and "error" not in report and "failure" not in report
    for kind in ("REP", "RTU"):
        assert distinct(cluster.switch.messages(kind)) == CMTIME_CONNECTIONS


@pairs("stock-to-ours", slow=["ours-to-stock"])
def test_tools_over_ipv4(cluster, cms):
    server, client = cluster.guests(2, cms)
    run_tools(cluster, server, client, server.ipv4)
    run_cmtime(cluster, server, client, server.ipv4)


@pairs(slow=["ours-to-ours"])
def test_tools_over_ipv6(cluster, cms):
    server, client = cluster.guests(2, cms)
    run_tools(cluster, server, client, server.ipv6)
    run_cmtime(cluster, server, client, server.ipv6)


def rping(server, client, address):
    listener = start_server(server, "rping -s -a :: -C 1")
    assert "rdma-ping-0" in client.run(f"rping -c -a {address} -C 1 -v -V").stdout
    listener.wait(check=False)


@pytest.mark.full
@pytest.mark.parametrize("cm", ["ours", "stock"])
def test_other_kinds_of_address(cluster, cm):
    server, client = cluster.guests(2, cm)
    for number, guest in enumerate((server, client), 1):
        guest.defer("ip link delete eth0.7")
        guest.run("ip link add eth0.7 link eth0 up type vlan id 7 && "
                  f"ip address add 203.0.113.{number}/24 dev eth0.7")
        guest.add_rxe()
    link_local = server.query("ip -6 -br address show eth0 scope link").split()[2].split("/")[0]

    rping(server, server, server.ipv4)
    rping(server, server, server.ipv6)
    rping(server, client, f"{link_local}%eth0")
    rping(server, client, server.eth1.ipv4)
    assert cluster.management.messages("RTU", client)
    rping(server, client, "203.0.113.1")
    assert {cluster.switch.messages(kind)[-1].vlan for kind in ("REQ", "REP")} == {7}
