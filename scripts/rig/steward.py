# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The rig's own shell in a guest. Starting bash for each chore took longer than most scenarios."""

import threading

from . import RigError
from .channel import TIMEOUT, Channel

END = "rig: chore ended with"


class Steward:
    """One BusyBox shell, whose commands are its own applets unless they are named by a path."""

    def __init__(self, channel: Channel) -> None:
        self._name = channel.name
        self._shell = channel.start("busybox sh", 0)
        self._taken = 0
        self._one_at_a_time = threading.Lock()

    def do(self, script: str, timeout: float = TIMEOUT) -> str:
        """Return the output of a script, which must succeed."""
        with self._one_at_a_time:
            self._shell.command = script
            self._shell.write(f"{{ {script}\n}} 2>&1 </dev/null; echo {END} $?\n")
            status = self._shell.wait_for(rf"{END} (\d+)$", timeout)[1]
            fresh = self._shell.stdout[self._taken:]
            self._taken += len(fresh)
        output = fresh.rpartition(END)[0]
        if int(status):
            raise RigError(f"command failed: {self._name}$ {script}\n{output}")
        return output
