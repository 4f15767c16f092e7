# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Kernel storage over RDMA keeps its data through reconnects, resets and device removal."""

import random

from dropin import pairs
from rig.host import parallel
from storage import Nfs, Nvme, Srp, prepare_target
from tiers import needs_debian, portable

BLOCK = 16 << 10
BLOCKS = 4
RECOVERY = 200

pytestmark = needs_debian


class Workload:
    """Writes numbered regions of different random data, and checks all that it has written."""

    def __init__(self, cluster, storage):
        self.cluster, self.storage, self.guest = cluster, storage, storage.initiator
        self.regions = 0
        self.load = None

    def _data(self, region):
        return random.Random(f"{self.storage.name}{region}").randbytes(BLOCK * BLOCKS)

    def _write_command(self, region):
        source = f"{self.storage.name}.{region}"
        (self.cluster.shared / source).write_bytes(self._data(region))
        # Without nocreat, dd would put a file in the place of a disk that has gone.
        create = "" if isinstance(self.storage, Nfs) else ",nocreat"
        return (f"dd if=/shared/{source} of={self.storage.file} bs={BLOCK} status=none "
                f"seek={region * BLOCKS} oflag=direct conv=notrunc,fsync{create}")

    def start_load(self):
        """Rewrite region 0 over and over; return once data is flowing."""
        self.load = self.guest.start(f"until read -t 0; do {self._write_command(0)} && "
                                     "echo written || sleep 1; done")
        self.load.wait_for("written")

    def _has_connected(self):
        return self.cluster.switch.messages(
            "REQ", self.guest, lambda request: request.field(14, 16) == self.storage.PORT)

    def check(self):
        """A new connection is made, and carries new data and all the old."""
        if self.load:
            self.load.close_stdin()
            self.load.wait(RECOVERY)
            self.load = None
        self.regions += 1
        self.guest.wait_until(self._write_command(self.regions), RECOVERY)
        assert self._has_connected()

        copy = f"{self.storage.name}.read"
        self.guest.wait_until(f"dd if={self.storage.file} of=/shared/{copy} bs={BLOCK} "
                              f"iflag=direct skip={BLOCKS} count={BLOCKS * self.regions}",
                              RECOVERY)
        written = b"".join(map(self._data, range(1, self.regions + 1)))
        intact = (self.cluster.shared / copy).read_bytes() == written
        assert intact, f"{self.storage.name} has lost data"


class Site:
    """All three protocols at once, between two guests."""

    def __init__(self, cluster, cms):
        self.switch = cluster.switch
        self.target, self.initiator = guests = cluster.guests(2, cms)
        self.workloads = [Workload(cluster, kind(cluster, *guests)) for kind in (Nvme, Nfs, Srp)]
        self.start_targets()
        self.tell("connect")
        self.check()

    def tell(self, step):
        parallel(lambda workload: getattr(workload.storage, step)(), self.workloads)

    def start_targets(self):
        prepare_target(self.target)
        self.tell("start_target")

    def start_load(self):
        parallel(Workload.start_load, self.workloads)

    def check(self):
        parallel(Workload.check, self.workloads)
        self.switch.forget()


def replace_device(guest):
    # Documentation/ib_cm.md says why the device that goes must not be the last.
    guest.add_rxe("rxe1", "eth1")
    guest.run("rdma link delete rxe0", RECOVERY)
    guest.run("test ! -e /sys/class/infiniband/rxe0 && rdma link add rxe0 type rxe netdev eth0")
    guest.run("rdma link delete rxe1", RECOVERY)


def reconnect(site):
    site.tell("disconnect")
    site.switch.wait_for("DREP")
    site.tell("connect")
    site.check()


def remove_target_device(site):
    site.start_load()
    replace_device(site.target)
    site.tell("target_device_returned")
    site.check()


def remove_initiator_device(site):
    site.start_load()
    replace_device(site.initiator)
    site.tell("initiator_device_returned")
    site.check()


def reset_target(site):
    site.start_load()
    site.target.reset()
    site.start_targets()
    site.check()


def reset_initiator(site):
    site.start_load()
    site.initiator.reset()
    for workload in site.workloads:
        workload.load = None
    site.tell("connect")
    site.check()


@portable
def test_reconnect(cluster):
    site = Site(cluster, "ours")
    reconnect(site)
    site.tell("disconnect")


@pairs(slow=["ours-to-ours"])
def test_data_survives_faults(cluster, cms):
    site = Site(cluster, cms)
    reconnect(site)
    remove_target_device(site)
    remove_initiator_device(site)
    reset_target(site)
    reset_initiator(site)
    site.tell("disconnect")
