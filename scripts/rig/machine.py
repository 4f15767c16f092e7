# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One QEMU process."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import build, host
from .channel import Channel
from .kernels import Kernel

# QEMU is killed when the thread that started it ends, so all start from one that lasts.
_LAUNCHER = ThreadPoolExecutor(max_workers=1)

# Without norandmaps, QEMU translates the C library anew for every process.
KERNEL_ARGUMENTS = ("loglevel=5 panic=-1 oops=panic printk.devkmsg=on nokaslr "
                    "norandmaps mitigations=off no_timer_check tsc=reliable cryptomgr.notests "
                    "kunit.enable=1 lockdep.lock_stat=0 rcupdate.rcu_expedited=1")

# Each of these is slower emulated than done without.
FAST_CPU = "max,la57=off,erms=off,avx=off,avx2=off,mpx=off,pku=off,pks=off,smap=off"


@dataclass(frozen=True)
class Hardware:
    """What a guest runs on. A counted guest has one CPU whose clock counts instructions."""

    cpus: int = 2
    memory: int = 1024
    counted: bool = False
    kernel_arguments: str = ""
    # Whether the second serial port is the host's terminal.
    terminal: bool = False
    # On the debug kernel. It makes all else take half as long again, and its scan takes 20 s.
    kmemleak: bool = False


@dataclass(frozen=True)
class Boot:
    """What a boot loader would find, in place of the rig's kernel and initramfs."""

    image: Path
    initramfs: Path
    disk: Path | None


@cache
def _tsc_khz() -> int:
    return int(host.run(host.BUILD / "tests/bin/rig-tsc-khz"))


def _processor(kernel: Kernel, hardware: Hardware) -> list[str]:
    if kernel.target:
        return [f"qemu-system-{kernel.target.cpu}", "-machine", "virt", "-cpu", "cortex-a72",
                "-accel", "tcg,thread=multi", "-smp", str(hardware.cpus)]
    if hardware.counted:
        return ["qemu-system-x86_64", "-cpu", "max", "-accel", "tcg", "-icount",
                "shift=0,sleep=off", "-smp", "1"]
    # Without ACPI, the kernel finds one CPU a socket.
    return ["qemu-system-x86_64", "-cpu", FAST_CPU, "-accel", "tcg,thread=multi",
            "-smp", f"{hardware.cpus},sockets={hardware.cpus}"]


def _platform_arguments(kernel: Kernel, hardware: Hardware) -> str:
    if kernel.target:
        return f"console=ttyAMA0 programs={kernel.target.tree.relative_to(host.CHECKOUT)}/build"
    return f"console=ttyS0 tsc_early_khz={1000000 if hardware.counted else _tsc_khz()}"


def _share(tag: str, path: Path, writable: bool = False) -> list[str]:
    return ["-virtfs", f"local,path={str(path).replace(',', ',,')},mount_tag={tag},"
            f"security_model=none,multidevs=remap,readonly={'off' if writable else 'on'}"]


def _favour(session: int) -> None:
    """Linux shares CPUs between sessions, so a build in another starves a guest however nice it is.

    Only root may do this.
    """
    with suppress(OSError):
        Path(f"/proc/{session}/autogroup").write_text("-10")


class Machine:
    """Boots at once. Takes over the sockets of nics, which maps MAC addresses to switch ports."""

    def __init__(self, name: str, kernel: Kernel, hardware: Hardware,
                 nics: dict[str, socket.socket], shared: Path, console: Path,
                 boot: Boot | None = None) -> None:
        boot = boot or Boot(kernel.image, build.initramfs(kernel), None)
        ours, theirs = socket.socketpair()
        # Counted guests keep the distribution's costs; the others save time.
        tuning = "" if hardware.counted else "init_on_alloc=0"
        tuning += "" if hardware.kmemleak else " kmemleak=off"
        arguments = f"{KERNEL_ARGUMENTS} {_platform_arguments(kernel, hardware)} {tuning}"
        command = [
            "setpriv", "--pdeathsig", "KILL", *_processor(kernel, hardware), "-name", name,
            "-nodefaults", "-display", "none", "-no-reboot",
            "-m", str(hardware.memory), "-kernel", str(boot.image),
            "-initrd", str(boot.initramfs),
            "-append", f"{arguments} {hardware.kernel_arguments}",
            "-chardev", f"file,id=console,path={console},append=on", "-serial", "chardev:console",
            "-chardev", f"socket,id=agent,fd={theirs.fileno()}",
            "-device", "virtio-serial-pci,max_ports=2", "-device", "virtserialport,chardev=agent",
            *_share("host", kernel.user_space), *_share("kernel", kernel.root),
            *_share("checkout", host.CHECKOUT), *_share("shared", shared, writable=True)]
        for index, (mac, port) in enumerate(nics.items()):
            command += ["-netdev", f"socket,id=net{index},fd={port.fileno()}",
                        "-device", f"virtio-net-pci,netdev=net{index},mac={mac},romfile="]
        if boot.disk:
            command += ["-drive", f"file={str(boot.disk).replace(',', ',,')},format=raw,if=virtio,"
                                  "cache=unsafe"]
        if hardware.terminal:
            command += ["-chardev", "stdio,id=terminal,signal=off", "-serial", "chardev:terminal"]

        inherited = [theirs, *nics.values()]
        with open(console, "ab") as log:
            self._qemu = _LAUNCHER.submit(lambda: subprocess.Popen(
                command, pass_fds=[end.fileno() for end in inherited], stderr=log,
                start_new_session=not hardware.terminal,
                stdin=None if hardware.terminal else subprocess.DEVNULL)).result()
        if not hardware.terminal:
            _favour(self._qemu.pid)
        for end in inherited:
            end.close()
        self.channel = Channel(name, ours)

    def power_off(self) -> None:
        # Not SIGKILL: QEMU has to restore the terminal.
        self._qemu.terminate()
        try:
            self._qemu.wait(10)
        except subprocess.TimeoutExpired:
            self._qemu.kill()
            self._qemu.wait()
