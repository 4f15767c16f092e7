# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""IP addresses, VLANs and traffic classes on soft-RoCE."""

import time
from errno import EHOSTUNREACH, EMEDIUMTYPE, ENETUNREACH

import pytest

from cep import C, ONCE, SECOND, connect, drivers, exchange, refused, send_req
from network import GIDS, add_vlan
from rig.guest import eventually
from tiers import checked, checked_and_portable, on_host

TRAFFIC_CLASS = 0x68


def packets_of_connection(cluster, listener, active):
    cluster.switch.forget()
    passive = connect(listener, active)
    exchange(active, passive)
    packets = cluster.switch.messages() + cluster.switch.messages("DATA")
    assert {packet.kind for packet in packets} >= {"REQ", "REP", "RTU", "DATA"}
    return passive, packets


@checked_and_portable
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


@checked_and_portable
def test_vlan(cluster):
    server, client = drivers(cluster)
    add_vlan((server.guest, client.guest), 5)
    listener = server.listen()

    _, packets = packets_of_connection(cluster, listener, client.resolve("203.0.113.1:7000"))
    assert {packet.vlan for packet in packets} == {5}
    _, packets = packets_of_connection(cluster, listener, client.reach(server))
    assert {packet.vlan for packet in packets} == {None}


@checked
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
@checked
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


@checked_and_portable
def test_unreachable_addresses(cluster):
    client, = drivers(cluster, 1)
    cep = client.create()
    for remote, error in (("203.0.113.9", ENETUNREACH), ("192.0.2.77", EHOSTUNREACH),
                          (client.guest.eth1.ipv4, EMEDIUMTYPE)):
        reply = cep.resolve(remote=f"{remote}:7000", timeout_us=500_000, wait=True, check=False)
        assert reply.result == -error, remote
        assert cep.describe().state == "IDLE"


@on_host
def test_a_short_limit_ends_a_look_up(cluster):
    client, = drivers(cluster, 1)
    cep, began = client.create(), time.monotonic()
    for _ in range(5):
        with refused(EHOSTUNREACH):
            cep.resolve(remote="192.0.2.77:7000", timeout_us=50_000, wait=True)
    # Each query of the neighbour table lasts a second.
    assert 0.25 < time.monotonic() - began < 2.5


@pytest.mark.full
def test_a_chosen_device_keeps_to_the_routing_table(cluster):
    server, client = drivers(cluster)
    add_vlan((server.guest, client.guest), 100)
    listener, first = server.listen(), dict(device=client.port().device)

    _, packets = packets_of_connection(cluster, listener,
                                       client.resolve("203.0.113.1:7000", local=first))
    assert {packet.vlan for packet in packets} == {100}
    with refused(ENETUNREACH):
        client.create().resolve(remote=f"{server.guest.eth1.ipv4}:7000", local=first, wait=True)

    # Of two adapters on one subnet, the routing table knows only one.
    client.guest.add_rxe()
    client.guest.run("ip address add 192.0.2.102/24 dev eth1 && "
                     "ip address add 2001:db8::102/64 dev eth1 nodad")
    client.guest.discard()
    client.guest.wait_until(f"grep -qs 0000:0102 {GIDS.replace('rxe0', 'rxe1')}")
    second = client.port("rxe1").device
    for far, near in (("192.0.2.9", "192.0.2.102"), ("2001:db8::9", "2001:db8::102")):
        client.guest.run(f"ip neighbour add {far} dev eth1 lladdr 02:00:00:00:00:09")
        event = client.resolve(f"[{far}]:7000" if ":" in far else f"{far}:7000",
                               local=dict(device=second)).event
        assert near in event.local.text and event.path.device == second


@checked_and_portable
def test_resends_and_disconnects_follow_a_new_route(cluster):
    server, client = drivers(cluster)
    guest, listener, switch = client.guest, server.listen(), cluster.switch
    gateway = bytes.fromhex("020000000099")
    guest.run("ip neighbour replace 192.0.2.200 dev eth0 lladdr 02:00:00:00:00:99")
    guest.defer(f"ip route flush {server.guest.ipv4}; ip neighbour delete 192.0.2.200 dev eth0")

    # Soft-RoCE routes each packet afresh, so only the path shows what other adapters would use.
    connect(listener, leaving := client.reach(server), real=False, **ONCE)
    switch.drop("REQ", count=None)
    resending = send_req(client.reach(server, traffic_class=TRAFFIC_CLASS), real=False,
                         timeout_us=4 * SECOND, cm_retries=1)
    guest.run(f"ip route add {server.guest.ipv4} via 192.0.2.200")
    leaving.disconnect()
    for cep in (leaving, resending):
        eventually(lambda: cep.describe().path.out_dmac == gateway, "the new next hop", 10)
