# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""IP addresses, VLANs and traffic classes on soft-RoCE."""

from errno import EHOSTUNREACH, ENETUNREACH, ENODEV

import pytest

from cep import C, ONCE, connect, drivers, exchange
from rig.guest import eventually

everywhere = pytest.mark.kernels("6.12", full=["6.1", "debug"])
TRAFFIC_CLASS = 0x68
GIDS = "/sys/class/infiniband/rxe0/ports/1/gids/?"


def packets_of_connection(cluster, listener, active):
    cluster.switch.forget()
    passive = connect(listener, active)
    exchange(active, passive)
    packets = cluster.switch.messages() + cluster.switch.messages("DATA")
    assert {packet.kind for packet in packets} >= {"REQ", "REP", "RTU", "DATA"}
    return passive, packets


@everywhere
def test_ipv4_and_ipv6_with_a_traffic_class(cluster):
    server, client = drivers(cluster)
    listener = server.listen()
    link_local = server.guest.run("ip -6 -br address show eth0 scope link").stdout.split()[2]
    for host, version in ((server.guest.ipv4, 4), (f"[{server.guest.ipv6}]", 6),
                          (f"[{link_local.split('/')[0]}%eth0]", 6)):
        active = client.resolve(f"{host}:7000", traffic_class=TRAFFIC_CLASS)
        passive, packets = packets_of_connection(cluster, listener, active)

        passive.event.check(local=dict(text=f"{host}:7000"))
        assert {(packet.ip_version, packet.traffic_class) for packet in packets} == {
            (version, TRAFFIC_CLASS)}
        for cep in (active, passive):
            assert cep.qp.attributes().ah_attr.grh.traffic_class == TRAFFIC_CLASS

    # The destination's cached address must not pass the class on to the next connection.
    _, packets = packets_of_connection(cluster, listener, client.reach(server))
    assert {packet.traffic_class for packet in packets} == {0}


@everywhere
def test_vlan(cluster):
    server, client = drivers(cluster)
    for number, driver in enumerate((server, client), 1):
        driver.guest.run(f"ip link add link eth0 name eth0.5 up type vlan id 5 && "
                         f"ip address add 203.0.113.{number}/24 dev eth0.5")
        driver.guest.defer("ip link delete eth0.5")
        driver.guest.wait_until(f"grep -qs cb00:710{number} {GIDS}")
    listener = server.listen()

    _, packets = packets_of_connection(cluster, listener, client.resolve("203.0.113.1:7000"))
    assert {packet.vlan for packet in packets} == {5}
    _, packets = packets_of_connection(cluster, listener, client.reach(server))
    assert {packet.vlan for packet in packets} == {None}


def test_loopback_service_ids_and_chosen_source(cluster):
    server, client = drivers(cluster)
    listener = server.listen()
    own = server.reach(server)
    exchange(own, connect(listener, own))

    # A service ID outside the IP range has all of the private data.
    by_id = server.listen("gid:*:0x1122334455667788")
    active = client.resolve(f"gid:[{server.guest.ipv6}]:0x1122334455667788")
    active.connect(qpn=active.make_qp().qpn, data=b"x" * C.REQ_DATA_MAX)
    by_id.request(data=b"x" * C.REQ_DATA_MAX, local=dict(service_id=0x1122334455667788))

    client.guest.run("ip address add 192.0.2.102/24 dev eth0")
    client.guest.defer("ip address delete 192.0.2.102/24 dev eth0")
    client.guest.wait_until(f"grep -qs c000:0266 {GIDS}")
    passive, packets = packets_of_connection(cluster, listener,
                                             client.reach(server, local="192.0.2.102"))
    # The request over IPv6 is still being delayed.
    assert {packet.source for packet in packets if packet.ip_version == 4} == {
        server.guest.ipv4, "192.0.2.102"}


@pytest.mark.full
def test_gateway_with_a_new_mac_address(cluster):
    server, client = drivers(cluster)
    gateway = "ip neighbour replace 192.0.2.200 dev eth0 lladdr"
    client.guest.run(f"{gateway} {server.guest.eth0.mac} && "
                     f"ip route add {server.guest.ipv4} via 192.0.2.200")
    client.guest.defer(f"ip route delete {server.guest.ipv4}; "
                       "ip neighbour delete 192.0.2.200 dev eth0")
    # With resends, repeated silence would bring the change to light as well.
    connect(server.listen(), active := client.reach(server), real=False, **ONCE)

    client.guest.run(f"{gateway} 02:00:00:00:00:99")
    active.disconnect()
    eventually(lambda: active.describe().path.out_dmac == bytes.fromhex("020000000099"),
               "the new next hop")


def test_unreachable_addresses(cluster):
    client, = drivers(cluster, 1)
    cep = client.create()
    for remote, error in (("203.0.113.9", ENETUNREACH), ("192.0.2.77", EHOSTUNREACH),
                          (client.guest.eth1.ipv4, ENODEV)):
        reply = cep.resolve(remote=f"{remote}:7000", timeout_us=500_000, wait=True, check=False)
        assert reply.result == -error, remote
        assert cep.describe().state == "IDLE"
