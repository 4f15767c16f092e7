# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A guest that boots an image under systemd, and keeps its files across reboots.

The rig stands in for the boot loader: it takes the newest kernel and its initramfs from the disk.
"""

import re
from pathlib import Path

from . import RigError, host, inspection
from .cluster import LOGS, Cluster
from .guest import BOOT_TIMEOUT, MAX_GUESTS, Guest, eventually
from .image import SCRIPTS, Image
from .machine import Boot, Hardware, Machine
from .steward import Steward

ARGUMENTS = ("root=LABEL=root rw net.ifnames=0 fsck.mode=skip systemd.show_status=error "
             "systemd.mask=systemd-binfmt.service")
FOR_BUILDING = ("usr/include", "usr/lib/gcc", "usr/lib/git-core", "usr/lib/python3*",
                "usr/lib/x86_64-linux-gnu/perl*", "usr/share", "usr/src", "var/cache")


def prepared(image: Image) -> Image:
    """Return the image with what a DiskGuest needs in it."""
    return image.then("site", "/shared/site.sh", SCRIPTS / "site.sh", SCRIPTS / "rdma.sh",
                      host.BUILD / "tests/bin/rig-agent")


class DiskGuest(Guest):
    """It is not of the cluster's pool, so its user calls finish() and then power_off()."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(MAX_GUESTS + 1, cluster.kernel, {}, Hardware(),
                         (cluster.switch, cluster.management), cluster.shared, LOGS)
        self.disk = cluster.shared / "disk"

    def insert(self, image: Image, *, for_building: bool = False) -> None:
        """Replace the disk. It is much quicker made without what only builds need."""
        self.finish()
        self.power_off()
        self.disk.unlink(missing_ok=True)
        image.write_disk(self.disk, () if for_building else FOR_BUILDING)

    def boot_file(self, name: str) -> Path:
        """Return a copy of the newest "vmlinuz" or "initrd.img" of the disk."""
        listing = host.run("debugfs", "-R", "ls -p /boot", self.disk)
        newest = max(re.findall(r"/vmlinuz-([^/]+)/", listing),
                     key=lambda release: list(map(int, re.findall(r"\d+", release))))
        if f"/{name}-{newest}/" not in listing:
            raise RigError(f"Linux {newest} has no {name}")
        copy = self._shared / name
        host.run("debugfs", "-R", f'dump /boot/{name}-{newest} "{copy}"', self.disk)
        return copy

    def boot(self, arguments: str = "", *, initramfs: Path | None = None,
             attached: bool = True) -> None:
        """Shut down if need be, and boot. disk/rdma.sh lists the rig's arguments."""
        if self._machine:
            channel = self._machine.channel
            self.start("systemctl reboot")
            eventually(lambda: channel.closed, f"{self.name} to shut down", BOOT_TIMEOUT)
            self.power_off()
        boot = Boot(self.boot_file("vmlinuz"), initramfs or self.boot_file("initrd.img"),
                    self.disk if attached else None)
        hardware = Hardware(memory=2048,
                            kernel_arguments=f"{ARGUMENTS} rig.address={self.ipv4} {arguments}")
        try:
            self._start(hardware, boot)
        except RigError:
            if not self.console.emulator_failed():
                raise
            host.progress(f"QEMU failed {self.name}'s boot; booting it again")
            self.power_off()
            self.console.advance()
            self._start(hardware, boot)

    def _start(self, hardware: Hardware, boot: Boot) -> None:
        self._machine = Machine(self.name, self.kernel, hardware,
                                {self.eth0.mac: self._switches[0].plug(self.name)}, self._shared,
                                self.console.path, boot)
        self._steward = Steward(self._machine.channel)
        try:
            self.run("udevadm settle && systemctl is-system-running --wait || "
                     "{ journalctl -b -p warning | tail -30; false; }", BOOT_TIMEOUT)
        except RigError as error:
            raise RigError(f"{error}\nThe console ends:\n{self.console.text()[-4000:]}") from None

    def finish(self) -> None:
        """Raise RigError if a kernel has reported anything."""
        inspection.check_log(self)
