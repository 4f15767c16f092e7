# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""IPoIB, librdmacm's programs and kernel storage on a subnet that OpenSM manages."""

import hashlib
import random
from os.path import dirname

from dropin import counters, pairs, start_server
from fabric import Fabric
from rig import apt
from rig.host import parallel
from storage import Nfs, Nvme, Srp, prepare_target, script
from tiers import needs_debian

every_pair = pairs(slow=("ours-to-ours", "stock-to-ours"))

# A server, its client, and what the client prints when all is well.
TOOLS = [
    ("rping -s -a {ipv4} -C 3", "rping -c -a {ipv4} -C 3 -v -V", "rdma-ping-2"),
    ("rping -s -a {ipv6} -C 3 -q", "rping -c -a {ipv6} -C 3 -v -V -q", "rdma-ping-2"),
    ("ucmatose -b {ipv4} -c 4", "ucmatose -s {ipv4} -c 4", "return status 0"),
    ("udaddy -b {ipv4} -c 2", "udaddy -s {ipv4} -c 2", "return status 0"),
    *((f"ib_{test} -R -F -d sim0 -n 20 -s 16384",
       f"ib_{test} -R -F -d sim0 -n 20 -s 16384 {{ipv4}}", " 16384 ")
      for test in ("write_bw", "read_bw", "send_bw")),
]
CMTIME_CONNECTIONS = 50
TCP_PORT = 5001
DATA_SIZE = 1 << 20


def check_tcp(cluster, server, client):
    data = random.Random(1).randbytes(2 * DATA_SIZE)
    (cluster.shared / "stream").write_bytes(data)
    for host in (server, client):
        host.run("ip link set ib0 mtu 65520")
    client.ping(server.ipv4)
    receiver = server.start(f"busybox nc -l -p {TCP_PORT} | sha256sum")
    server.wait_until(f"ss -Hltn sport {TCP_PORT} | grep .")

    client.run(f"cat /shared/stream >/dev/tcp/{server.ipv4}/{TCP_PORT}")

    assert hashlib.sha256(data).hexdigest() in receiver.wait(30).stdout
    # IPoIB makes a connection for each direction, and only those carry so large a packet.
    client.run(f"ping -c 1 -M do -s 60000 {server.ipv4}")
    assert all(counters(host, "sim0")["cm_rx_msgs/rep"] for host in (server, client))


def check_tools(server, client):
    for serve, connect, success in TOOLS:
        addresses = {"ipv4": server.ipv4, "ipv6": server.ipv6}
        listener = start_server(server, serve.format(**addresses))
        # perftest's second connect does not wait for the server's second listen.
        late = connect.startswith("ib_") and client.port.fault("delay", "REQ", count=None, ms=500)
        assert success in client.run(connect.format(**addresses), 30).stdout
        if late:
            late.heal()
        # rping's server takes its client's leaving for an error.
        listener.wait(30, check=not serve.startswith("rping"))

    before = counters(server, "sim0")["cm_rx_msgs/rtu"]
    listener = start_server(server, f"cmtime -b {server.ipv4}")
    report = client.run(f"cmtime -s {server.ipv4} -c {CMTIME_CONNECTIONS} -t 30000").output
    listener.kill()
    assert "disconnect" in report and "error" not in report and "failure" not in report
    assert counters(server, "sim0")["cm_rx_msgs/rtu"] - before >= CMTIME_CONNECTIONS


@every_pair
def test_ipoib_and_tools(cluster, cms):
    with Fabric(cluster, cms, ipoib="connected") as (server, client):
        check_tcp(cluster, server, client)
        check_tools(server, client)


class DiscoveredSrp(Srp):
    """Over ib_cm itself, with a target that the initiator finds through the SA."""

    def export(self):
        self.target.run(script(f"""modprobe -a target_core_iblock ib_srpt
            mkdir -p {self.BACKSTORE} {self.FABRIC}
            echo udev_path={self.disk} >{self.BACKSTORE}/control
            echo 1 >{self.BACKSTORE}/enable"""))
        self.target.defer(f"rmdir {self.FABRIC} {self.BACKSTORE} {dirname(self.BACKSTORE)}")
        self.gid = f"fe80{self.target.port.guid:028x}"
        self.port = f"{self.FABRIC}/0x{self.gid}"
        self._open_port()
        self.target.defer(self._close_port())

    def _acl(self):
        return f"{self.port}/tpgt_1/acls/0x{self.initiator.port.guid:032x}"

    def connect(self):
        ibsrpdm = apt.unpacked("srptools") / "usr/sbin/ibsrpdm"
        self.initiator.run("modprobe -a sd_mod ib_srp")
        umad = self.initiator.query("cd /sys/class/infiniband_mad && grep -lx sim0 umad*/ibdev")
        self.initiator.wait_until(f"{ibsrpdm} -c -d /dev/infiniband/{umad.split('/')[0]} | "
                                  f"grep dgid={self.gid} >/tmp/target", 30)
        self.initiator.run('echo "$(</tmp/target),queue_size=16" '
                           ">/sys/class/infiniband_srp/srp-sim0-1/add_target")
        self.initiator.wait_until(f"dd if={self.file} iflag=direct count=1", 30)


def check_storage(cluster, storage):
    """What is written over one connection is read back over another."""
    data = random.Random(storage.name).randbytes(DATA_SIZE)
    (cluster.shared / f"{storage.name}.in").write_bytes(data)
    storage.start_target()
    storage.connect()
    storage.initiator.run(f"dd if=/shared/{storage.name}.in of={storage.file} bs=256k "
                          "oflag=direct conv=notrunc,fsync")
    storage.disconnect()
    storage.connect()
    storage.initiator.run(f"dd if={storage.file} of=/shared/{storage.name}.out bs=256k count=4 "
                          "iflag=direct")
    storage.disconnect()
    intact = (cluster.shared / f"{storage.name}.out").read_bytes() == data
    assert intact, f"{storage.name} has lost data"


@needs_debian
@every_pair
def test_storage_on_infiniband(cluster, cms):
    with Fabric(cluster, cms) as (target, initiator):
        prepare_target(target)
        initiator.ping(target.ipv4)
        parallel(lambda kind: check_storage(cluster, kind(cluster, target, initiator)),
                 (DiscoveredSrp, Nvme, Nfs))
        assert target.port.counters.received > 3 * DATA_SIZE / 4096
