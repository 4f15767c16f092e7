# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""When address handles are shared and when dropped. test_infiniband_adapter.py has LIDs and SMs."""

from errno import ETIMEDOUT

import pytest

from cep import ONCE, SECOND, connect, drivers, send_req
from infiniband import Pair
from rig.guest import eventually
from tiers import portable

pytestmark = pytest.mark.full

# Well under the time after which an idle handle goes anyway.
PROMPTLY = 20


@portable
def test_handles_on_roce(cluster):
    server, client = drivers(cluster)
    guest, listener = client.guest, server.listen()
    guest.discard()

    def expect_handles(count, when):
        eventually(lambda: client.port().address_handles == count, f"{count} handles {when}",
                   PROMPTLY)

    def connection(**arguments):
        active = client.reach(server, **arguments)
        return active, connect(listener, active, real=False)

    for traffic_class in (0, 0, 32, 32, 0):
        connection(traffic_class=traffic_class)
    expect_handles(2, "for two classes")

    stranger = cluster.phantom()
    active, _ = connection()
    guest.run("ip address add 192.0.2.77/24 dev eth0")
    guest.wait_until("grep -qs c000:024d /sys/class/infiniband/rxe0/ports/1/gids/?")
    assert client.port().address_handles == 2

    guest.run(f"ip neigh replace {server.guest.ipv4} lladdr {stranger.mac} dev eth0")
    cluster.switch.forget()
    active.disconnect()
    assert cluster.switch.wait_for("DREQ", guest)[0].frame[:6].hex(":") == stranger.mac
    guest.run(f"ip neigh flush to {server.guest.ipv4} nud all")

    connection()
    guest.run(f"ip route add {server.guest.ipv4} via {stranger.ipv4}")
    rerouted = send_req(client.reach(server), real=False, **ONCE).describe().local_id
    request, = cluster.switch.wait_for("REQ", guest, lambda each: each.local_comm_id == rerouted)
    assert request.frame[:6].hex(":") == stranger.mac


def test_a_failover_drops_the_handles_of_its_own_bond(cluster):
    server, client = drivers(cluster)
    guest = client.guest
    guest.discard()
    guest.run("ip link add bond9 type bond mode active-backup && ip link set bond9 up && "
              "ip link add one master bond9 type dummy && ip link add two master bond9 type dummy "
              "&& ip address add 203.0.113.2/24 dev bond9 && "
              "ip neighbour add 203.0.113.9 dev bond9 lladdr 02:00:00:00:00:09")
    guest.add_rxe("rxe1", "bond9")
    guest.wait_until("grep -qs cb00:7102 /sys/class/infiniband/rxe1/ports/1/gids/?")
    connect(server.listen(), client.reach(server), real=False, **ONCE)
    send_req(client.resolve("203.0.113.9:7000"), real=False, **ONCE)
    eventually(lambda: client.port("rxe1").address_handles, "a handle on the bond")

    guest.run("echo two >/sys/class/net/bond9/bonding/active_slave")
    eventually(lambda: not client.port("rxe1").address_handles, "the handle to go", PROMPTLY)
    assert client.port().address_handles


def test_repeated_timeouts_ask_the_sa_and_keep_the_handle(cluster):
    pair = Pair(cluster)
    pair.connect(pair.listen())
    before = pair.here.counters
    lost = pair.here.fault("drop", "REQ", count=None)
    send_req(pair.reach(), real=False, timeout_us=4 * SECOND).expect("FAILED", -ETIMEDOUT)
    assert 0 < pair.here.counters.path_queries - before.path_queries < lost.hits
    assert pair.here.counters.ahs_created == before.ahs_created


def test_the_second_resend_takes_its_own_flow_label(cluster):
    pair = Pair(cluster)
    lost = pair.here.fault("drop", "REQ", count=2)
    pair.connect(pair.listen(), pair.reach(hop_limit=2, flow_label=0x12345))
    labels = [packet.flow_label for packet in pair.here.packets("REQ", "tx")]
    assert lost.hits == 2 and labels[:2] == [0, 0] and set(labels[2:]) == {0x12345}
