# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The CM's modules with allocations that fail on demand: the host's end of scarcity.c."""

import itertools
import re

from control import Control
from rig import host

PREFIX = "scarce_"


def symbols(module, *which):
    return set(host.run("nm", "--format=just-symbols", *which, module).split())


class Scarcity(Control):
    """For a debug guest without a CM. struck holds the call sites that sweep() has failed."""

    def __init__(self, cluster, guest):
        super().__init__(guest, "scarcity")
        self.cluster, self.struck = cluster, set()
        self.wrapped = {name.removeprefix(PREFIX)
                        for name in symbols(guest.modules["scarcity"], "--extern-only")
                        if name.startswith(PREFIX)}
        for name in ("ib_cep", "ib_cm"):
            missed = {symbol for symbol in symbols(guest.modules[name], "--undefined-only")
                      if re.search("alloc|dup", symbol) and not re.search("kasan|trace", symbol) and
                      symbol not in (*self.wrapped, "kmalloc_caches")}
            assert not missed, f"scarcity.c lacks {missed}"
            host.run("objcopy", "--strip-debug",
                     *(f"--redefine-sym={symbol}={PREFIX}{symbol}" for symbol in self.wrapped),
                     guest.modules[name], cluster.shared / f"{name}.ko")

    def load(self, name="ib_cep", parameters="", check=True):
        return self.guest.run(f"insmod /shared/{name}.ko {parameters}", check=check)

    def fail(self, nth=0, one_in=0):
        self.command("fail", nth=nth, one_in=one_in)

    @property
    def status(self):
        return self.read("status")[0]

    def sweep(self, sequence):
        """Run sequence(n) with its nth allocation failing, until it has no nth. Count them."""
        for nth in itertools.count(1):
            self.fail(nth)
            sequence(nth)
            status = self.status
            if not status.failures:
                self.fail()
                return nth - 1
            print(f"failed allocation {nth}, at {status.site}")
            # A module's first function has two names.
            self.struck.add(re.sub(r"^(cep_module_init|cm_init)\+", "init_module+", status.site))

    def sites(self, name):
        """Every call in a module's code that allocates, by its return address."""
        found = set()
        for line in host.run("objdump", "-dr", self.guest.modules[name]).splitlines():
            if label := re.fullmatch(r"([\da-f]+) <(.+)>:", line):
                start, function = int(label[1], 16), label[2]
            elif call := re.fullmatch(r"\s*([\da-f]+): R_X86_64_PLT32\s+(\w+)-0x4", line):
                if call[2] in self.wrapped:
                    found.add(f"{function}+{int(call[1], 16) + 4 - start:#x}")
        return found
