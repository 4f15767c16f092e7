# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""libucm, the kernel API, cepctl and the job layer on a subnet that OpenSM manages."""

import pytest

from cep import Driver
from dropin import start_server
from fabric import Fabric
from infiniband import SERVICE
from interop import meet_rdma_server_and_client
from launcher import mesh
from test_cep_examples import build_outside_the_tree
from tiers import checked_and_portable


def listen(host, command):
    server = host.serve(f"exec {command}")
    server.wait_for("(?i)listening")
    return server


def test_subnet_comes_up(cluster):
    with Fabric(cluster, ["ours", "stock"], ipoib="connected") as fabric:
        ours, stock = fabric
        assert len({port.lid for host in fabric for port in host.ports} - {0}) == 4
        ours.ping(stock.ipv4)

        start_server(stock, "rping -s -C 1")
        assert "rdma-ping-0" in ours.run(f"rping -c -a {stock.ipv4} -C 1 -v -V").stdout
        assert not fabric.sm.errors


@checked_and_portable
def test_ping_by_every_address(cluster):
    with Fabric(cluster, ["ours", "ours"]) as (server, client):
        listen(server, "cepctl ping --listen")
        listen(server, f"cepctl ping --listen --service {SERVICE:#x}")
        for target in (server.ipv4, server.ipv6, f"gid:{server.spare.gid} --service {SERVICE:#x}",
                       f"lid:{server.port.lid} --service {SERVICE:#x}"):
            assert "bytes verified" in client.run(f"cepctl ping {target}").stdout


@pytest.mark.full
def test_examples_on_infiniband(cluster):
    module = build_outside_the_tree(cluster)
    with Fabric(cluster, ["ours", "ours"]) as (one, two):
        for host, service in ((one.ipv4, 7000), (one.ipv6, 7000), (f"gid:{one.port.gid}", SERVICE),
                              (f"lid:{one.spare.lid}", SERVICE)):
            server = listen(one, f"example-server {service:#x}")
            client = two.run(f"example-client {host} {service:#x}", user=1000)
            assert client.stdout == "received: hello from the server\n"
            assert server.wait().stdout == "received: hello from the client\n"

            server = listen(one, f"example-sidr {service:#x}")
            two.run(f"example-sidr {host} {service:#x}")
            assert server.wait().stdout == "received: hello by datagram\n"

        peers = [one.start(f"example-peer {two.ipv4} 7001"),
                 two.start(f"example-peer {one.ipv4} 7001")]
        assert sorted(peer.wait().stdout for peer in peers) == [
            f"received: hello from the {role} peer\n" for role in ("active", "passive")]

        server = listen(one, "example-server 7000")
        two.run(f"insmod {module} host={one.ipv4} port=7000")
        assert server.wait().stdout == "received: hello from the kernel\n"
        two.wait_until("dmesg | grep 'cep_hello: received: hello from the server'")
        two.rmmod("cep_hello")


@pytest.mark.full
def test_libucm_meets_rdma_cm_by_ip(cluster):
    with Fabric(cluster, ["ours", "stock"]) as (ours, stock):
        meet_rdma_server_and_client(Driver(ours), ours, stock)


@pytest.mark.full
def test_mesh_by_every_method_and_address(cluster):
    with Fabric(cluster, ["ours", "ours"]) as fabric:
        for method, by in (("cm", "lid"), ("cm", "gid"), ("cm", "ip"), ("ud", "lid"), ("ud", "gid"),
                           ("oob", "lid"), ("oob", "gid")):
            report, qps = mesh(fabric.guests, "pmi1", 4, f"--pattern alltoall --method {method} "
                               f"--by {by} --messages 8", 45, devices="sim0:1")
            assert (report["methods"], report["connections"]) == ([method], 6)
            assert [(qp["ifname"], qp["state"]) for qp in qps] == [("sim0", "RTS")] * 12
