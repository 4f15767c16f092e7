# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""NVMe, NFS and SRP over RDMA, on the distribution's modules.

Each keeps its data in an image on the host, which outlasts a reset of the target.
"""

from os.path import dirname

from rig import apt

IMAGE_SIZE = 16 << 20


def script(text):
    return f"set -e\n{text}"


def prepare_target(guest):
    guest.run("modprobe -a loop configfs; mount -t configfs none /sys/kernel/config")
    guest.defer("umount /sys/kernel/config")


class Storage:
    """A target guest and an initiator guest. Once connected, the initiator can use self.file."""

    def __init__(self, cluster, target, initiator):
        self.target, self.initiator = target, initiator
        self.name = type(self).__name__.lower()
        with open(cluster.shared / f"{self.name}.img", "wb") as image:
            image.truncate(IMAGE_SIZE)

    def start_target(self):
        self.disk = self.target.run(f"losetup --find --show /shared/{self.name}.img").stdout.strip()
        self.target.defer(f"losetup -d {self.disk}")
        self.export()

    def export(self):
        raise NotImplementedError

    def target_device_returned(self):
        """A wildcard listener covers a new device by itself."""

    def connect(self):
        raise NotImplementedError

    def disconnect(self):
        raise NotImplementedError

    def initiator_device_returned(self):
        self.connect()


class Nvme(Storage):
    file = "/dev/$(ls /sys/block | grep -xE 'nvme[0-9]+n[0-9]+')"
    PORT = 4420
    NAME = "nqn.2014-08.org.example:disk"
    HOST_ID = "00000000-0000-4000-8000-000000000001"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.nvme = apt.unpacked("nvme-cli") / "usr/sbin/nvme"

    def export(self):
        subsystem = f"subsystems/{self.NAME}"
        self.target.run(script(f"""modprobe nvmet_rdma
            cd /sys/kernel/config/nvmet
            mkdir -p {subsystem}/namespaces/1 ports/1
            echo 1 >{subsystem}/attr_allow_any_host
            echo 0123456789 >{subsystem}/attr_serial
            echo {self.HOST_ID} >{subsystem}/namespaces/1/device_uuid
            echo {self.disk} >{subsystem}/namespaces/1/device_path
            echo 1 >{subsystem}/namespaces/1/enable
            echo rdma >ports/1/addr_trtype
            echo ipv4 >ports/1/addr_adrfam
            echo 0.0.0.0 >ports/1/addr_traddr
            echo {self.PORT} >ports/1/addr_trsvcid
            ln -s "$PWD/{subsystem}" ports/1/subsystems/"""))
        self.target.defer(f"cd /sys/kernel/config/nvmet && rm ports/1/{subsystem} && "
                          f"rmdir ports/1 {subsystem}/namespaces/1 {subsystem}")

    def connect(self):
        self.initiator.run("modprobe nvme_rdma")
        # After a reset, the target refuses QP numbers that it thinks are still connected.
        self.initiator.wait_until(
            f"{self.nvme} connect -t rdma -a {self.target.ipv4} -s {self.PORT} -n {self.NAME} "
            f"-q nqn.2014-08.org.example:host -I {self.HOST_ID} --queue-size=16 "
            "--reconnect-delay=1 --ctrl-loss-tmo=-1")
        self.initiator.wait_until(f"dd if={self.file} iflag=direct count=1")

    def disconnect(self):
        self.initiator.run(f"{self.nvme} disconnect -n {self.NAME}")
        self.initiator.wait_until("! ls /sys/block/nvme*")


class Nfs(Storage):
    file = "/tmp/nfs/file"
    PORT = 20049

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.server = apt.unpacked("nfs-kernel-server") / "usr/sbin"
        self.client = apt.unpacked("nfs-common") / "sbin"
        self.formatted = False

    def export(self):
        if not self.formatted:
            self.target.run(f"mkfs.ext4 -q -E nodiscard,lazy_journal_init {self.disk}")
            self.formatted = True
        self.target.run(script(f"""modprobe -a ext4 nfsd rpcrdma
            mkdir -p /tmp/export /var/lib/nfs/v4recovery
            touch /var/lib/nfs/etab /etc/exports
            mount {self.disk} /tmp/export
            mount -t nfsd nfsd /proc/fs/nfsd
            {self.server}/exportfs -i -o rw,sync,insecure,no_root_squash,fsid=0 '*:/tmp/export'"""))
        self.target.serve(f"exec {self.server}/rpc.mountd --foreground -N 3")
        self.target.run(f"{self.server}/rpc.nfsd -N 3 --grace-time 10 --rdma={self.PORT} 2")
        # This only saves time, and later kernels may refuse it.
        self.target.run("echo Y >/proc/fs/nfsd/v4_end_grace", check=False)
        self.target.defer(f"{self.server}/rpc.nfsd 0 && {self.server}/exportfs -uaf && "
                          "umount /proc/fs/nfsd /tmp/export")

    def connect(self):
        self.initiator.run("modprobe -a nfsv4 rpcrdma && mkdir -p /tmp/nfs")
        self.initiator.run(f"{self.client}/mount.nfs {self.target.ipv4}:/ /tmp/nfs "
                           f"-n -o vers=4.2,proto=rdma,port={self.PORT},timeo=50", timeout=200)

    def disconnect(self):
        self.initiator.run("umount -i /tmp/nfs")

    def initiator_device_returned(self):
        """The mount stays, and finds the new device."""


class Srp(Storage):
    # A disk that returns while the old one is still open gets another name.
    file = "/dev/$(ls /sys/class/scsi_disk/*/device/block)"
    BACKSTORE = "/sys/kernel/config/target/core/iblock_0/disk"
    FABRIC = "/sys/kernel/config/target/srpt"
    PORT = 5555

    def export(self):
        self.target.run(script(f"""modprobe -a target_core_iblock ib_srpt
            mkdir -p {self.BACKSTORE} {self.FABRIC}
            echo udev_path={self.disk} >{self.BACKSTORE}/control
            echo 1 >{self.BACKSTORE}/enable
            echo {self.PORT} >{self.FABRIC}/discovery_auth/rdma_cm_port"""))
        self.target.defer(f"echo 0 >{self.FABRIC}/discovery_auth/rdma_cm_port && "
                          f"rmdir {self.FABRIC} {self.BACKSTORE} {dirname(self.BACKSTORE)}")
        gid = self.target.read("/sys/class/infiniband/rxe0/ports/1/gids/0").strip()
        self.port = f"{self.FABRIC}/0x{gid.replace(':', '')}"
        self.guid = self.target.read("/sys/module/ib_srpt/parameters/srpt_service_guid").strip()
        self._open_port()
        self.target.defer(self._close_port())

    def target_device_returned(self):
        """srpt's configuration stays with the device that has gone."""
        self.target.run(self._close_port())
        self._open_port()

    def _acl(self):
        gid = self.initiator.read("/sys/class/infiniband/rxe0/ports/1/gids/0").strip()
        return f"{self.port}/tpgt_1/acls/0x{0:016x}{gid.replace(':', '')[16:]}"

    def _open_port(self):
        self.acl = self._acl()
        self.target.run(script(f"""mkdir -p {self.port}/tpgt_1/lun/lun_0 {self.acl}/lun_0
            ln -s {self.BACKSTORE} {self.port}/tpgt_1/lun/lun_0/disk
            ln -s {self.port}/tpgt_1/lun/lun_0 {self.acl}/lun_0/disk
            echo 64 >{self.port}/tpgt_1/attrib/srp_sq_size
            echo 1 >{self.port}/tpgt_1/enable"""))

    def _close_port(self):
        group = f"{self.port}/tpgt_1"
        return (f"rm {self.acl}/lun_0/disk {group}/lun/lun_0/disk && "
                f"rmdir {self.acl}/lun_0 {self.acl} {group}/lun/lun_0 {group} {self.port}")

    def connect(self):
        self.initiator.run("modprobe sd_mod && modprobe ib_srp reconnect_delay=2")
        guid = self.guid.removeprefix("0x")
        self.initiator.wait_until(
            f"echo id_ext={guid},ioc_guid={guid},dest={self.target.ipv4}:{self.PORT},"
            "queue_size=16 >/sys/class/infiniband_srp/srp-rxe0-1/add_target")
        self.initiator.wait_until(f"dd if={self.file} iflag=direct count=1")

    def disconnect(self):
        self.initiator.run("echo 1 >/sys/class/srp_remote_ports/port-*/delete")
        self.initiator.wait_until("! ls /sys/class/srp_remote_ports/port-*")
