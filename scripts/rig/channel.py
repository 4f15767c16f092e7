# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Commands in a guest: the host's end of agent.c."""

import itertools
import os
import re
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from . import RigError

TIMEOUT = 90.0
HEADER = struct.Struct("<IIII")
MAX_PAYLOAD = 1 << 20
RUN, INPUT, SIGNAL, STDOUT, STDERR, EXIT = range(6)

T = TypeVar("T")


class Process:
    """A command in a guest. Its returncode is None while it runs, and -N after signal N."""

    def __init__(self, channel: "Channel", job: int, command: str) -> None:
        self.command = command
        self.returncode: int | None = None
        self._channel = channel
        self._job = job
        self._output = {STDOUT: bytearray(), STDERR: bytearray()}
        self._searched = {STDOUT: 0, STDERR: 0}

    @property
    def stdout(self) -> str:
        return self._output[STDOUT].decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self._output[STDERR].decode(errors="replace")

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    def __repr__(self) -> str:
        state = "running" if self.returncode is None else f"exit {self.returncode}"
        return f"{self._channel.name}$ {self.command}  [{state}]\n{self.output[-8000:]}"

    def write(self, data: str | bytes) -> None:
        """Append to the standard input, of which up to 1 MiB may be unread."""
        if payload := data.encode() if isinstance(data, str) else data:
            self._channel.send(INPUT, self._job, 0, payload)

    def close_stdin(self) -> None:
        self._channel.send(INPUT, self._job)

    def signal(self, number: int) -> None:
        """Signal the command's process group."""
        self._channel.send(SIGNAL, self._job, number)

    def kill(self, number: int = 9, timeout: float = TIMEOUT) -> "Process":
        """Signal the command's process group, and wait for the command to end."""
        self.signal(number)
        return self.wait(timeout, check=False)

    def wait(self, timeout: float | None = TIMEOUT, check: bool = True) -> "Process":
        """Wait for the command to end; with check, it must succeed."""
        self._await(lambda: self.returncode is not None, "the command to end", timeout)
        if check and self.returncode:
            raise RigError(f"command failed: {self!r}")
        return self

    def wait_for(self, pattern: str, timeout: float = TIMEOUT) -> re.Match[str]:
        """Wait for a matching line on either stream, later than that stream's last match."""
        found = self._await(lambda: self._next_match(pattern), f"{pattern!r}", timeout)
        assert found
        return found

    def _next_match(self, pattern: str) -> re.Match[str] | None:
        for stream, data in self._output.items():
            while (end := data.find(b"\n", self._searched[stream])) >= 0:
                line = data[self._searched[stream]:end].decode(errors="replace")
                self._searched[stream] = end + 1
                if found := re.search(pattern, line):
                    return found
        return None

    def _await(self, condition: Callable[[], T], what: str, timeout: float | None) -> T:
        def settled() -> tuple[T] | None:
            value = condition()
            over = self.returncode is not None or self._channel.closed
            return (value,) if value or over else None

        with self._channel.changed:
            outcome = self._channel.changed.wait_for(settled, timeout)
        if outcome and outcome[0]:
            return outcome[0]
        reason = ("the guest stopped" if self._channel.closed else
                  "the command ended" if outcome else f"{timeout} s passed")
        raise RigError(f"{reason} while waiting for {what}: {self!r}")

    def receive(self, kind: int, value: int, payload: bytes) -> None:
        if kind == EXIT:
            self.returncode = os.waitstatus_to_exitcode(value)
        else:
            self._output[kind] += payload


class Channel:
    """The connection to one guest's agent."""

    def __init__(self, name: str, connection: socket.socket) -> None:
        self.name = name
        self.closed = False
        # Guards closed, _running and the processes' state.
        self.changed = threading.Condition()
        self._running: dict[int, Process] = {}
        self._jobs = itertools.count()
        self._connection = connection
        self._sending = threading.Lock()
        threading.Thread(target=self._receive, daemon=True).start()

    def start(self, command: str, uid: int) -> Process:
        with self.changed:
            job = next(self._jobs)
            process = self._running[job] = Process(self, job, command)
        self.send(RUN, job, uid, command.encode())
        return process

    def send(self, kind: int, job: int, value: int = 0, payload: bytes = b"") -> None:
        if len(payload) > MAX_PAYLOAD:
            raise RigError("more than 1 MiB for one command: pass it through /shared")
        # The next wait reports a guest that has stopped.
        with self._sending, suppress(OSError):
            self._connection.sendall(HEADER.pack(kind, job, value, len(payload)) + payload)

    def _receive(self) -> None:
        with self._connection, self._connection.makefile("rb") as stream, suppress(OSError):
            while len(header := stream.read(HEADER.size)) == HEADER.size:
                kind, job, value, length = HEADER.unpack(header)
                payload = stream.read(length)
                with self.changed:
                    process = self._running.pop(job) if kind == EXIT else self._running[job]
                    process.receive(kind, value, payload)
                    self.changed.notify_all()
        with self.changed:
            self.closed = True
            self.changed.notify_all()
