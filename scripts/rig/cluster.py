# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Guests on one kernel, with their switches."""

import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from . import RigError, build, host, inspection, kernels
from .console import only_emulator_failed
from .guest import MAX_GUESTS, Guest, data_interface
from .machine import Hardware
from .switch import Switch
from .wire import Interface

LOGS = host.BUILD / "logs"


class Cluster:
    """Builds what its guests need, and boots them on demand; they serve scenario after scenario.

    Use it as a context manager, inside host.turn_to_run_guests(). Without tests, neither test
    modules nor test programs are built.
    """

    def __init__(self, kernel: str = kernels.DEFAULT, tests: bool = True,
                 kmemleak: bool = False) -> None:
        self.kmemleak = kmemleak
        self.kernel = kernels.get(kernel)
        self._tests = tests
        self.modules = build.for_guests(self.kernel, tests)
        self.in_use: list[Guest] = []
        self._pool: dict[int, Guest] = {}
        self._boot_setup: dict[str, str] = {}
        self._resources = ExitStack()

    def __enter__(self) -> "Cluster":
        LOGS.mkdir(exist_ok=True)
        for log in LOGS.glob(f"{self.kernel.name}-node*.log"):
            log.unlink()
        # Guests see it as /shared.
        self.shared = Path(self._resources.enter_context(TemporaryDirectory(dir=host.BUILD)))
        self.shared.chmod(0o777)
        self.switch, self.management = Switch(), Switch()
        self._resources.callback(self.switch.close)
        self._resources.callback(self.management.close)
        return self

    def __exit__(self, *exception: object) -> None:
        self.abandon()
        self._resources.close()

    def guests(self, count: int = 2, cm: str | Sequence[str] = "ours", *, cpus: int = 2,
               memory: int = 1024, counted: bool = False, kernel_arguments: str = "",
               terminal: bool = False, kernel: str = "") -> list[Guest]:
        """Add guests to the scenario, with one CM for all or one each. Memory is in MiB."""
        cms = [cm] * count if isinstance(cm, str) else list(cm)
        first = len(self.in_use) + 1
        if len(cms) != count or not 0 < count <= MAX_GUESTS - len(self.in_use):
            raise RigError(f"a scenario has 1 to {MAX_GUESTS} guests, with one CM each")
        hardware = Hardware(cpus, memory, counted, kernel_arguments, terminal, self.kmemleak)
        system = kernels.get(kernel or self.kernel.name)
        modules = build.for_guests(system, self._tests)

        def prepare(number: int) -> Guest:
            idle = self._pool.get(number)
            if idle and (idle.hardware, idle.kernel) != (hardware, system):
                self._retire(number)
            guest = self._pool.get(number) or self._boot(number, system, modules, hardware)
            guest.use_cm(cms[number - first])
            return guest

        added = host.parallel(prepare, range(first, first + count))
        self.in_use += added
        return added

    def guest(self, cm: str = "ours", *, cpus: int = 2, memory: int = 1024,
              counted: bool = False) -> Guest:
        return self.guests(1, cm, cpus=cpus, memory=memory, counted=counted)[0]

    def phantom(self, number: int = 99) -> Interface:
        """Return an address that the scenario's guests can send to, where nobody answers."""
        phantom = data_interface(number, f"phantom{number}")
        for guest in self.in_use:
            guest.query("ip -batch - <<<'" + "".join(
                f"neigh replace {address} lladdr {phantom.mac} dev eth0\n"
                for address in (phantom.ipv4, phantom.ipv6)) + "'")
            guest.defer(f"ip -batch - <<<'neigh flush to {phantom.ipv4} nud all\n"
                        f"neigh flush to {phantom.ipv6} nud all'")
        return phantom

    def _boot(self, number: int, kernel: kernels.Kernel, modules: dict[str, Path],
              hardware: Hardware) -> Guest:
        guest = self._pool[number] = Guest(number, kernel, modules, hardware,
                                           (self.switch, self.management), self.shared, LOGS)
        guest.power_on()
        self._boot_setup[guest.name] = inspection.setup_of(guest)
        return guest

    def _retire(self, number: int) -> None:
        """A guest that fails stays in the pool, to be reported."""
        inspection.check_leaks(self._pool[number])
        inspection.check_log(self._pool[number])
        self._pool.pop(number).power_off()

    def _release(self, number: int) -> None:
        guest = self._pool[number]
        inspection.tidy(guest)
        if (guest.running and guest.reusable and
                inspection.setup_of(guest) == self._boot_setup[guest.name]):
            guest.console.advance()
            guest.history.clear()
        else:
            self._retire(number)

    def end_scenario(self) -> None:
        """Check and tidy the scenario's guests. After a RigError, call abandon()."""
        self.switch.heal()
        self.management.heal()
        host.parallel(self._release, range(1, len(self.in_use) + 1))
        self._forget_scenario()

    def retire(self) -> None:
        """Check the idle guests for leaks, and switch them off."""
        host.parallel(self._retire, list(self._pool))

    def abandon(self) -> None:
        """Switch all guests off, unchecked."""
        while self._pool:
            self._pool.popitem()[1].power_off()
        self._forget_scenario()

    def _forget_scenario(self) -> None:
        self.in_use = []
        self.switch.reset()
        self.management.reset()
        for entry in os.scandir(self.shared):
            if entry.is_dir(follow_symlinks=False):
                shutil.rmtree(entry.path)
            else:
                os.unlink(entry.path)

    def emulator_failed(self) -> bool:
        """Tell whether QEMU spoilt the scenario, and no guest has anything else to report."""
        guests = self._pool.values()
        if not any(guest.console.emulator_failed() for guest in guests):
            return False
        try:
            # A report may still be on its way to the console.
            host.parallel(Guest.dmesg, [guest for guest in guests if not guest.console.trouble()])
        except RigError:
            return False
        return (only_emulator_failed([guest.console for guest in guests]) and
                not any(guest.leaks for guest in guests))

    def report(self) -> str:
        """Describe the scenario so far, for someone who has to find out why it failed."""
        parts = []
        for guest in self._pool.values():
            parts += [f"--- {guest}: last commands", *map(repr, guest.history[-12:]),
                      f"--- {guest}: kernel log ({guest.console.path})",
                      guest.console.trouble() or guest.console.text()[-4000:]]
        return "\n".join([*parts, "--- last MADs", *map(repr, self.switch.messages()[-40:])])
