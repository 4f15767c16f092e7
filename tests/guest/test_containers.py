# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Ordinary users in namespaces and memory cgroups."""

from errno import EACCES, EADDRNOTAVAIL, ECONNREFUSED, EPERM

import pytest

from cep import C, PORT, SECOND, Driver, connect, refused, send_req
from crowd import ALICE, BOB, Cgroup, trusted, tune
from infiniband import SERVICE, reach
from rig.guest import eventually
from simhca import Subnet
from tiers import checked, checked_and_portable

# Fewer bytes than any CEP has.
CEP_BYTES = 400


def contained(guest):
    """Bob, as the root of his own user and network namespaces."""
    return Driver(guest, BOB, "unshare --map-root-user --net cep-driver")


@checked_and_portable
def test_a_namespace_has_only_its_own_addresses(cluster):
    guest = cluster.guest("native")
    root, alice, bob = Driver(guest), Driver(guest, ALICE), contained(guest)
    host_path = root.reach(root).event.path

    for verb, arguments in (("listen", dict(local=f"{guest.ipv4}:{PORT}")),
                            ("resolve", dict(remote=f"{guest.ipv4}:{PORT}", local=guest.ipv4)),
                            ("set_path", dict(path=host_path, service_id=SERVICE))):
        with refused(EADDRNOTAVAIL):
            bob.create().call(verb, **arguments)
    with refused(EACCES):
        bob.listen("*:4420")
    with refused(EACCES):
        bob.counters(flags=C.STATS_CLEAR)

    # His ports are his own, the privileged ones too, and get none of the host's requests.
    for local in ("*:80", f"*:{PORT}", dict(service_id=0x4242)):
        bob.listen(local)
    connect(alice.listen(), root.reach(alice))
    for active in (root.reach(root, 80), root.resolve(dict(gid=host_path.dgid, service_id=0x4242))):
        send_req(active, real=False).expect("REJECTED", -ECONNREFUSED, reason=C.REJ_NO_LISTENER)
    assert bob.wait(timeout=0) == []
    assert [entry.state for entry in bob.entries()] == ["LISTEN"] * 3


@pytest.mark.full
@checked
def test_an_address_follows_its_network_device(cluster):
    guest = cluster.guest("native")
    alice, bob, address = Driver(guest, ALICE), contained(guest), "192.0.2.150"
    bob.listen("*:1")
    pid = bob.entries()[0].pid
    guest.run(f"modprobe macvlan && ip link add bobs link eth0 netns {pid} type macvlan && "
              f"nsenter -t {pid} -n ip -batch - <<<$'address add {address}/24 dev bobs\\n"
              "link set bobs up'")

    listener = bob.create()
    eventually(lambda: not listener.listen(local=f"{address}:{PORT}", check=False).result,
               "the address to have a GID")
    with refused(EADDRNOTAVAIL):
        alice.listen(f"{address}:{PORT}")
    guest.run(f"nsenter -t {pid} -n ip link delete bobs")


@pytest.mark.full
@checked
def test_infiniband_follows_the_adapter(cluster):
    guest = cluster.guest("native")
    here, there = Subnet(guest).add_devices()[0]
    root, bob = Driver(guest), contained(guest)
    listener = bob.listen(dict(service_id=0x4242))
    send_req(reach(root, here, there, 0x4242), real=False)
    with refused(EPERM):
        listener.request().accept(qpn=100)
    bob.close()

    guest.wait_until("rdma system set netns exclusive")
    guest.defer("until rdma system set netns shared; do sleep 0.1; done")
    bob = contained(guest)
    assert bob.call("list_ports").ports == []
    bob.listen(dict(service_id=0x4242))
    send_req(reach(root, here, there, 0x4242), real=False).expect("REJECTED", -ECONNREFUSED,
                                                                  reason=C.REJ_NO_LISTENER)


@pytest.mark.full
def test_ceps_and_orphans_are_charged(cluster):
    guest, count = cluster.guest("native"), 1000
    tune(guest, timewait_max_us=1000 * SECOND)
    clients, servers = Cgroup(guest, "clients"), Cgroup(guest, "servers")
    guest.serve(f"exec {servers.enter} {trusted(ALICE)} cep-crowd serve 0").wait_for("listening")
    client = guest.serve(f"exec {clients.enter} {trusted(BOB)} cep-crowd ask {count} {guest.ipv4}")
    client.wait_for("connected")

    def charged():
        return [cgroup.slab_bytes() > count * CEP_BYTES for cgroup in (clients, servers)]

    eventually(lambda: all(charged()), "the charges to show")
    client.kill()
    observer = Driver(guest, BOB)
    eventually(lambda: [entry.state for entry in observer.entries()] == ["TIMEWAIT"] * count,
               "the orphans to reach timewait")
    assert all(charged())

    for process in guest.servants:
        process.kill()
    guest.use_cm("none")
    eventually(lambda: not any(charged()), "the charges to go")


@pytest.mark.full
def test_a_peer_cannot_push_a_listener_past_its_cgroup(cluster):
    guest, count = cluster.guest("native"), 3000
    cgroup, root = Cgroup(guest, "listener"), Driver(guest)
    alice = Driver(guest, 0, f"{cgroup.enter} {trusted(ALICE)} cep-driver")
    listener = alice.listen(backlog=count)
    limit = int(guest.read(f"{cgroup.path}/memory.current")) + count * CEP_BYTES // 4
    guest.write(f"{cgroup.path}/memory.max", str(limit))

    crowd = guest.serve(f"exec cep-crowd ask {count} {guest.ipv4}")
    eventually(lambda: root.counters().dropped[C.DROP_NO_ROOM], "a request to be dropped")
    assert 0 < next(entry.pending for entry in Driver(guest, ALICE).entries() if entry.backlog)
    assert int(guest.read(f"{cgroup.path}/memory.current")) <= limit
    crowd.kill()
    guest.write(f"{cgroup.path}/memory.max", "max")
    assert listener.describe().state == "LISTEN"
    assert "oom_kill 0" in guest.read(f"{cgroup.path}/memory.events")
