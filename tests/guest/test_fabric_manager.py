# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What a subnet manager does to its ports, and what cepctl doctor makes of it."""

import pytest

import cep
from dropin import pairs, start_server
from fabric import Fabric, OpenSm
from infiniband import PARTITION, SERVICE
from rig import subnet
from rig.host import parallel
from simhca import FULL_MEMBER
from storm import Storm

QUICK_STANDBY = {"sminfo_polling_timeout": 500, "polling_retry_number": 2}
CHILD = f"ib0.{PARTITION:x}"
# Without a port it also listens by GID, and namespaces share those services.
PING = "cepctl ping --port 7000"


def restart(fabric):
    fabric.sm.kill()
    fabric.start_sm()


def fail_over(fabric):
    server, client = fabric
    standby = OpenSm(client, **QUICK_STANDBY)
    standby.process.wait_for("Entering STANDBY")
    fabric.sm.kill()
    standby.wait_for_subnet()
    assert f"SM lid: {client.port.lid}\n" in server.run("ibstat sim0 1").stdout


def outcome(storm):
    tally = storm.finish()
    return tally["established"], tally["ended"], tally["failed"]


@pytest.mark.full
def test_restart_and_failover_in_a_storm(cluster):
    with Fabric(cluster, ["ours", "ours"]) as fabric:
        server, client = fabric
        parallel(lambda host: host.remove_roce(), fabric.hosts)
        client.ping(server.ipv4)
        storm = Storm(server, client, "libucm", 600, window=20, think_ms=20)
        storm.wait_for_progress()
        for trouble in restart, fail_over:
            trouble(fabric)
            storm.wait_for_progress()
        assert outcome(storm) == (storm.count, storm.count, 0)


@pairs(slow=["ours-to-ours"])
def test_rdma_cm_recovers_from_restart_and_failover(cluster, cms):
    """rdma_cm asks the SA for each connect, so on either CM those fail while there is none."""
    with Fabric(cluster, cms) as fabric:
        server, client = fabric
        parallel(lambda host: host.remove_roce(), fabric.hosts)
        client.ping(server.ipv4)
        for trouble in restart, fail_over:
            storm = Storm(server, client, "librdmacm", 200, window=20, think_ms=20)
            storm.wait_for_progress()
            trouble(fabric)
            established, ended, failed = outcome(storm)
            print(f"{trouble.__name__}: {failed} of {storm.count} failed")
            assert ended == established == storm.count - failed

            client.wait_until(f"ping -c 1 -W 1 {server.ipv4}")
            assert outcome(Storm(server, client, "librdmacm", 40)) == (40, 40, 0)


@pytest.mark.full
def test_lids_reassigned_in_a_storm(cluster):
    with Fabric(cluster, ["ours", "ours"]) as fabric:
        server, client = fabric
        parallel(lambda host: host.remove_roce(), fabric.hosts)
        serving, connecting = cep.Driver(server), cep.Driver(client)
        by_ip, by_gid = serving.listen(), serving.listen({"service_id": SERVICE})

        def connect():
            ends = [(connecting.reach(serving), by_ip),
                    (connecting.resolve({"gid": server.port.gid, "service_id": SERVICE},
                                        local={"gid": client.port.gid}), by_gid)]
            return [(active, cep.connect(listener, active, real=False))
                    for active, listener in ends]

        # First LIDs that nobody has had; then each gets the other's.
        for lids in ((0x40, 0x50), (0x50, 0x40)):
            older = [*connect(), *(ends[::-1] for ends in connect())]
            storm = Storm(server, client, "libucm", 300, window=20, think_ms=20)
            storm.wait_for_progress()

            fabric.sm.kill()
            fabric.start_sm(lids=dict(zip((server.port, client.port), lids)))
            assert (server.port.lid, client.port.lid) == lids

            storm.wait_for_progress()
            for first, second in older:
                cep.disconnect(first, second, timewait=False)
                assert first.event.message == "DREP"
            tally = storm.finish()
            print(f"figures: {tally['failed']} of {storm.count} connections failed")
            # Only those that were under way may be lost.
            assert tally["failed"] <= 20 and tally["ended"] + tally["failed"] == storm.count


def add_child(host, pkey=PARTITION):
    host.run(f"ip link add ib0.{pkey:x} link ib0 up type ipoib pkey {pkey:#x}")


@pytest.mark.full
def test_limited_members_and_namespaces(cluster):
    with Fabric(cluster, ["ours", "ours"], managed=False) as fabric:
        full, limited = fabric
        fabric.start_sm(partitions=f"""Default=0x7fff, ipoib : ALL=full;
            Tenant={PARTITION & ~FULL_MEMBER:#x}, ipoib : {full.port.guid:#x}=full,
                {full.spare.guid:#x}=limited, {limited.port.guid:#x}=limited;\n""")
        fabric.start_ipoib()
        addresses = {full: "2001:db8:3::1", limited: "2001:db8:3::2"}
        for host in fabric:
            add_child(host)
            host.run(f"ip address add {addresses[host]}/64 dev {CHILD} nodad")
            subnet.wait_for_carrier(host, CHILD)
            host.serve(f"exec {PING} --listen").wait_for("Listening")

        for client, server, pkey in ((limited, full, PARTITION & ~FULL_MEMBER),
                                     (full, limited, PARTITION)):
            client.port.node.command("clear_log")
            assert "bytes verified" in client.run(f"{PING} {addresses[server]}").stdout
            listener = start_server(server, f"rping -s -a {addresses[server]} -C 1")
            client.run(f"rping -c -a {addresses[server]} -C 1 -V", 30)
            listener.wait(check=False)
            assert {packet.pkey for packet in client.port.packets(direction="tx")} == {pkey}

        # Two limited members have no path in that partition, though they have one in another.
        full.serve(f"exec cepctl ping --listen --service {SERVICE:#x}").wait_for("Listening")
        ping = f"cepctl ping gid:{full.spare.gid} --service {SERVICE:#x} --device sim0/1"
        limited.run(ping)
        refusal = limited.run(f"{ping} --pkey {PARTITION:#x}", check=False)
        assert refusal.returncode == 1 and "path" in refusal.output

        # A request belongs to the namespace of its IPoIB interface.
        full.run(f"ip netns add tenant && ip link set {CHILD} netns tenant && "
                 f"ip -n tenant address add {addresses[full]}/64 dev {CHILD} nodad && "
                 f"ip -n tenant link set {CHILD} up")
        full.defer("ip netns delete tenant && umount /run/netns")
        limited.run(f"ip neigh flush dev {CHILD}")
        limited.ping(addresses[full])
        assert "nobody listens" in limited.run(f"{PING} {addresses[full]}", check=False).output
        full.serve(f"exec ip netns exec tenant {PING} --listen").wait_for("Listening")
        assert "bytes verified" in limited.run(f"{PING} {addresses[full]}").stdout


@pytest.mark.full
def test_doctor_on_infiniband(cluster):
    with Fabric(cluster, ["ours"], managed=False) as fabric:
        host, = fabric
        troubles = ("no subnet manager has found", "stuck in INIT", "not in partition 0x8123",
                    "administrator is slow", "no subnet manager any more")

        def findings():
            output = host.run("cepctl doctor", check=False).stdout
            return [trouble for trouble in troubles if trouble in output]

        assert findings() == ["no subnet manager has found"]
        fabric.start_sm()
        fabric.start_ipoib()
        assert findings() == []

        add_child(host)
        assert findings() == ["not in partition 0x8123"]
        host.run(f"ip link delete {CHILD}")

        slow = host.spare.fault("delay", "SA", count=None, ms=1500)
        assert findings() == ["administrator is slow"]
        assert slow.heal()

        fabric.sm.kill()
        host.spare.unplug()
        host.spare.plug()
        assert findings() == ["stuck in INIT", "no subnet manager any more"]
        fabric.start_sm()
        assert findings() == []
