# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A learning Ethernet bridge between QEMU processes, run by a thread."""

import heapq
import itertools
import selectors
import socket
import threading
import time
from dataclasses import dataclass, field

# What may wait for a guest that has stopped reading.
MAX_BACKLOG = 16 << 20
LENGTH_BYTES = 4


@dataclass(eq=False)
class Port:
    name: str
    connection: socket.socket
    received: bytes = b""
    backlog: bytearray = field(default_factory=bytearray)


class Bridge:
    """Forwards every frame at once. A subclass may override admit()."""

    def __init__(self) -> None:
        # Guards everything here and in subclasses.
        self._lock = threading.RLock()
        self._ports: list[Port] = []
        self._learned: dict[bytes, Port] = {}
        self._delayed: list[tuple[float, int, bytes, Port | None]] = []
        self._order = itertools.count()
        self._selector = selectors.DefaultSelector()
        self._bell, self._ringer = socket.socketpair()
        self._selector.register(self._bell, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def plug(self, name: str) -> socket.socket:
        """Add a port, and return its other end. The port goes when that is closed."""
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        with self._lock:
            port = Port(name, ours)
            self._ports.append(port)
            self._selector.register(ours, selectors.EVENT_READ, port)
        return theirs

    def send(self, frame: bytes) -> None:
        """Deliver a frame that comes from no port."""
        with self._lock:
            self._schedule(time.monotonic(), frame, None)
        self._ringer.send(b"!")

    def close(self) -> None:
        self._ringer.close()
        self._thread.join()
        for port in list(self._ports):
            self._unplug(port)
        self._bell.close()
        self._selector.close()

    def admit(self, frame: bytes, sender: str, now: float) -> tuple[float, ...]:
        """Return the delay of each copy of a frame to deliver."""
        return (0,)

    def _schedule(self, when: float, frame: bytes, origin: Port | None) -> None:
        heapq.heappush(self._delayed, (when, next(self._order), frame, origin))

    def _forward(self, frame: bytes, origin: Port | None) -> None:
        known = self._learned.get(frame[:6])
        for port in (known,) if known else self._ports:
            if port is not origin and len(port.backlog) < MAX_BACKLOG:
                port.backlog += len(frame).to_bytes(LENGTH_BYTES) + frame

    def _unplug(self, port: Port) -> None:
        self._selector.unregister(port.connection)
        port.connection.close()
        self._ports.remove(port)
        self._learned = {mac: known for mac, known in self._learned.items() if known is not port}

    def _receive(self, port: Port) -> None:
        try:
            fresh = port.connection.recv(1 << 18)
        except ConnectionError:
            fresh = b""
        if not fresh:
            self._unplug(port)
            return

        data, offset, now = port.received + fresh, 0, time.monotonic()
        while True:
            start = offset + LENGTH_BYTES
            end = start + int.from_bytes(data[offset:start])
            if end > len(data):
                break
            frame, offset = data[start:end], end
            self._learned[frame[6:12]] = port
            for delay in self.admit(frame, port.name, now):
                self._schedule(now + delay, frame, port)
        port.received = data[offset:]

    def _flush(self, port: Port) -> None:
        try:
            del port.backlog[:port.connection.send(port.backlog)]
        except BlockingIOError:
            pass
        except ConnectionError:
            port.backlog.clear()
        writing = selectors.EVENT_WRITE if port.backlog else 0
        self._selector.modify(port.connection, selectors.EVENT_READ | writing, port)

    def _run(self) -> None:
        timeout = None
        while True:
            ready = self._selector.select(timeout)
            with self._lock:
                for key, events in ready:
                    if key.data is None:
                        if not self._bell.recv(4096):
                            return
                    elif events & selectors.EVENT_READ:
                        self._receive(key.data)
                now = time.monotonic()
                while self._delayed and self._delayed[0][0] <= now:
                    self._forward(*heapq.heappop(self._delayed)[2:])
                for port in self._ports:
                    if port.backlog:
                        self._flush(port)
                timeout = self._delayed[0][0] - now if self._delayed else None
