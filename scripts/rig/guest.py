# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A guest, as a scenario sees it."""

import itertools
import pwd
import shlex
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from . import RigError, host
from .channel import TIMEOUT, Process
from .console import Console
from .kernels import Kernel
from .machine import Hardware, Machine
from .steward import Steward
from .switch import Switch
from .wire import Interface

BOOT_TIMEOUT = 300.0
# A busy host can spoil the calibration at boot, and the guest then crawls.
LOST_TIMER = "APIC timer disabled due to verification failure"
MAX_GUESTS = 4
PARAMETERS = "/sys/module/ib_cep/parameters"
# Loading and unloading modules is mostly waiting for grace periods.
EXPEDITE = "/sys/kernel/rcu_expedited"
CMS = ("ours", "native", "stock", "none")

T = TypeVar("T")


def data_interface(number: int, name: str) -> Interface:
    return Interface(name, f"52:54:00:00:00:{number:02x}", f"192.0.2.{number}",
                     f"2001:db8::{number}")


def management_interface(number: int, name: str) -> Interface:
    return Interface(name, f"52:54:00:00:01:{number:02x}", f"198.51.100.{number}",
                     f"2001:db8:1::{number}")


def eventually(condition: Callable[[], T], what: str, timeout: float = TIMEOUT) -> T:
    """Poll until condition returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise RigError(f"{timeout} s passed while waiting for {what}")
        time.sleep(0.05)
    return value


def guest_path(path: Path) -> str:
    """Return the name that a file of the checkout has in a guest."""
    return f"/checkout/{path.relative_to(host.CHECKOUT)}"


@cache
def _module_dependencies(path: Path) -> list[str]:
    names = host.run("modinfo", "-F", "depends", path)
    return names.replace("-", "_").replace(",", " ").split()


class Guest:
    """Has eth0, with rxe0, on the first switch, and eth1 on the second."""

    simulated = False

    def __init__(self, number: int, kernel: Kernel, modules: dict[str, Path], hardware: Hardware,
                 switches: tuple[Switch, Switch], shared: Path, logs: Path) -> None:
        self.name = f"node{number}"
        self.eth0 = data_interface(number, self.name)
        self.eth1 = management_interface(number, self.name)
        self.ipv4, self.ipv6 = self.eth0.ipv4, self.eth0.ipv6
        self.kernel = kernel
        self.modules = modules
        self.hardware = hardware
        self.console = Console(logs / f"{kernel.name}-{self.name}.log")
        self.console.advance()
        self.cm = "none"
        self.reusable = not hardware.counted
        self.leaks = ""
        self.history: list[Process] = []
        self.deferred: list[str] = []
        self.servants: list[Process] = []
        self.boot_modules: list[str] = []
        self._switches = switches
        self._shared = shared
        self._machine: Machine | None = None
        self._marks = itertools.count()

    def __repr__(self) -> str:
        return f"<{self.name}: {self.kernel.name}, {self.cm} CM>"

    @property
    def running(self) -> bool:
        return self._machine is not None

    def power_on(self) -> None:
        """Boot, and load the CM that the guest had before."""
        earlier, reported = len(self.console.text()), self.console.trouble()
        try:
            self._boot()
            spoilt = LOST_TIMER in self.console.text()[earlier:]
        except RigError:
            # Nothing of ours is loaded yet, so a second boot hides no fault of ours.
            spoilt = True
        if spoilt:
            host.progress(f"{self.name} did not boot well; booting it again")
            self.power_off()
            if not reported:
                self.console.advance()
            self._boot()
        self._load_cm()

    def _boot(self) -> None:
        nics = {nic.mac: switch.plug(self.name)
                for nic, switch in zip((self.eth0, self.eth1), self._switches)}
        self._machine = Machine(self.name, self.kernel, self.hardware, nics, self._shared,
                                self.console.path)
        self._steward = Steward(self._machine.channel)
        hosts = ["127.0.0.1 localhost", "::1 localhost"]
        hosts += [f"{management_interface(n, '').ipv4} node{n}" for n in range(1, MAX_GUESTS + 1)]
        try:
            self.run(f"{guest_path(host.RIG)}/guest-setup.sh {self.name} {self.ipv4} {self.ipv6} "
                     f"{self.eth1.ipv4} {self.eth1.ipv6} && printf '%s\\n' {shlex.join(hosts)} "
                     ">/etc/hosts", BOOT_TIMEOUT)
        except RigError as error:
            raise RigError(f"{error}\nThe console ends:\n{self.console.text()[-4000:]}") from None
        self.history.pop()
        self.boot_modules = self.loaded_modules()

    def power_off(self) -> None:
        """Cut the power: the peers are told nothing."""
        if self._machine:
            self._machine.power_off()
        self._machine = None
        self.deferred.clear()
        self.servants.clear()

    def reset(self) -> None:
        self.power_off()
        self.power_on()

    def start(self, command: str, *, user: str | int = 0) -> Process:
        """Start a bash command. A user is a name or a number, which is also its group."""
        if not self._machine:
            raise RigError(f"{self.name} is powered off")
        uid = user if isinstance(user, int) else pwd.getpwnam(user).pw_uid
        process = self._machine.channel.start(command, uid)
        self.history.append(process)
        return process

    def serve(self, command: str, *, user: str | int = 0) -> Process:
        """Start a command that is killed when the scenario ends."""
        self.servants.append(self.start(command, user=user))
        return self.servants[-1]

    def run(self, command: str, timeout: float | None = TIMEOUT, *, user: str | int = 0,
            check: bool = True, stdin: str | bytes = b"") -> Process:
        """Run a bash command to its end; with check, it must succeed."""
        process = self.start(command, user=user)
        process.write(stdin)
        process.close_stdin()
        return process.wait(timeout, check)

    def query(self, command: str, timeout: float = TIMEOUT) -> str:
        """Return a command's output, and leave it out of failure reports."""
        process = self.run(command, timeout)
        self.history.remove(process)
        return process.stdout

    def chore(self, script: str, timeout: float = TIMEOUT) -> str:
        """Like query(), but quicker, since one BusyBox shell runs them all."""
        return self._steward.do(script, timeout)

    def wait_until(self, command: str, timeout: float = TIMEOUT) -> None:
        """Repeat a command until it succeeds."""
        self.run(f"until {{ {command}; }} >/dev/null; do sleep 0.05; done", timeout)

    def read(self, path: str) -> str:
        return self.query(f"cat {shlex.quote(path)}")

    def write(self, path: str, contents: str | bytes) -> None:
        self.run(f"cat >{shlex.quote(path)}", stdin=contents)

    def defer(self, command: str) -> None:
        """Run a command when the scenario ends, last deferred first."""
        self.deferred.append(command)

    def discard(self) -> None:
        """Keep later scenarios off this guest, after changes that the rig does not notice."""
        self.reusable = False

    def dmesg(self) -> str:
        """Return the kernel's log since the scenario began."""
        if self.running:
            mark = f"rig: mark {next(self._marks)}."
            self.chore(f"echo '<2>{mark}' >/dev/kmsg")
            eventually(lambda: mark in self.console.text(), f"{self.name}'s console")
        return "".join(line for line in self.console.text().splitlines(keepends=True)
                       if "rig: mark" not in line)

    def add_rxe(self, device: str = "rxe1", netdev: str = "eth1") -> None:
        self.run(f"rdma link add {device} type rxe netdev {netdev}")
        self.defer(f"[ ! -e /sys/class/infiniband/{device} ] || rdma link delete {device}")

    def remove_rxe(self, device: str = "rxe1") -> None:
        self.run(f"rdma link delete {device}")

    def tune(self, **parameters: object) -> None:
        """Set parameters of ib_cep."""
        self.chore(" && ".join(f"echo {value} >{PARAMETERS}/{name}"
                               for name, value in parameters.items()))

    def parameter(self, name: str) -> str:
        return self.chore(f"cat {PARAMETERS}/{name}").strip()

    def loaded_modules(self) -> list[str]:
        """Return the modules' names, newest first."""
        return [line.split()[0] for line in self.chore("cat /proc/modules").splitlines()]

    def _load_command(self, name: str, parameters: dict[str, object]) -> str:
        if name not in self.modules:
            raise RigError(f"no module {name} was built for {self.kernel.name}; "
                           f"there are: {', '.join(self.modules)}")
        steps = []
        for needed in _module_dependencies(self.modules[name]):
            ours = needed in self.modules and needed != "ib_cm"
            load = self._load_command(needed, {}) if ours else f"/usr/sbin/modprobe {needed}"
            steps.append(f"{{ [ -e /sys/module/{needed}/initstate ] || {{ {load}; }}; }}")
        settings = [f"{key}={value}" for key, value in parameters.items()]
        return " && ".join([*steps,
                            shlex.join(["insmod", guest_path(self.modules[name]), *settings])])

    def insmod(self, name: str, timeout: float = TIMEOUT, check: bool = True,
               **parameters: object) -> Process:
        """Load one of the checkout's modules, after those that it needs."""
        return self.run(self._load_command(name, parameters), timeout, check=check)

    def rmmod(self, *names: str) -> None:
        self.run(f"rmmod {' '.join(names)}")

    def use_cm(self, cm: str) -> None:
        """Unload all that was loaded since boot, and load a CM.

        "ours" is ib_cep and our ib_cm, "stock" the kernel's ib_cm, each with rdma_ucm on top.
        "native" is ib_cep alone, and "none" leaves the choice to the scenario.
        """
        if cm not in CMS:
            raise RigError(f"no CM is called {cm!r}: choose from {', '.join(CMS)}")
        self._unload_modules()
        self.cm = cm
        self._load_cm()

    def _unload_modules(self) -> None:
        # Others may stay: some cannot be unloaded, and none stands in a CM's way.
        must_go = {"ib_cm", *self.modules}

        def clear() -> bool:
            added = [name for name in self.loaded_modules() if name not in self.boot_modules]
            if added:
                self.chore(f"echo 1 >{EXPEDITE}; for name in {' '.join(added)}; do rmmod $name; "
                           f"done; echo 0 >{EXPEDITE}")
            return must_go.isdisjoint(added) or must_go.isdisjoint(self.loaded_modules())

        try:
            eventually(clear, f"{self.name}'s modules to unload", 20)
        except RigError as error:
            raise RigError(f"{error}\n{self.query('lsmod', 20)}") from None

    def _load_cm(self) -> None:
        steps, rule = [], ""
        if self.cm in ("ours", "native"):
            steps.append(self._load_command("ib_cep", {}))
            rule = "install ib_cm /bin/false"
        if self.cm == "ours":
            steps.append(self._load_command("ib_cm", {}))
            rule = f"install ib_cm {steps[-1]}"
        if self.cm in ("ours", "stock"):
            steps += [f"{{ [ -e /sys/module/{path.stem} ] || "
                      f"insmod /{path.relative_to(self.kernel.root)}; }}"
                      for path in self.kernel.modules_for("rdma_ucm")]
        self.chore(" && ".join([f"echo {shlex.quote(rule)} >/run/modprobe.d/rig.conf",
                                f"echo 1 >{EXPEDITE}", *steps, f"echo 0 >{EXPEDITE}"]))
