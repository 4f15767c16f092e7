# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A guest's kernel log, which QEMU writes to a file so that it outlives a crash."""

import re
from pathlib import Path

# The headline of each kind of kernel report.
TROUBLE = re.compile(r"\b(WARNING:|BUG:|Oops|kernel BUG at|Kernel panic|UBSAN:|ODEBUG:|"
                     r"general protection fault|INFO: task .* blocked|INFO: trying to register|"
                     r"INFO: .* stall|page allocation failure|invoked oom-killer|"
                     r"unregister_netdevice: waiting|Objects remaining|"
                     r"kmemleak: Cannot)")

# QEMU can keep running a breakpoint that another CPU has patched away: the oops then shows no
# 0xcc before the marked byte, as a real breakpoint would.
STALE_BREAKPOINT = re.compile(r"int3: 0000 (?:(?!Code:).)*Code:[ 0-9a-f]* (?!cc)\w\w <", re.S)


class Console:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._start = 0
        path.touch()

    def text(self) -> str:
        """Return what has been logged since advance()."""
        return self.path.read_bytes()[self._start:].decode(errors="replace").replace("\r", "")

    def advance(self) -> None:
        self._start = self.path.stat().st_size

    def emulator_failed(self) -> bool:
        """Tell whether the first report is of a stale breakpoint."""
        text = self.text()
        first, stale = TROUBLE.search(text), STALE_BREAKPOINT.search(text)
        return bool(first and stale and "\n" not in text[first.start():stale.start()])

    def trouble(self) -> str:
        """Return the first report, if there is one."""
        lines = self.text().splitlines()
        for number, line in enumerate(lines):
            if TROUBLE.search(line):
                return "\n".join(lines[number:number + 120])
        return ""


def only_emulator_failed(consoles: list[Console]) -> bool:
    """Tell whether QEMU spoilt a run in which no guest has reported anything else."""
    troubled = [console for console in consoles if console.trouble()]
    return bool(troubled) and all(console.emulator_failed() for console in troubled)
