# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The switch between guests: it records RoCE packets, and loses, repeats or delays them."""

import time
from collections import deque
from pathlib import Path
from random import Random

from . import RigError, wire
from .channel import TIMEOUT
from .ethernet import Bridge
from .faults import Named, Predicate, Rule, selector
from .wire import Interface, Packet

DATA_PACKETS_KEPT = 50000


class Switch(Bridge):
    """Rules touch RoCE packets alone; the first rule to claim a packet decides its fate."""

    def __init__(self) -> None:
        self._messages: list[Packet] = []
        self._data: deque[Packet] = deque(maxlen=DATA_PACKETS_KEPT)
        self._rules: list[Rule] = []
        self._epoch = time.monotonic()
        # Seconds added to every frame, each way.
        self.link_delay = 0.0
        super().__init__()

    def admit(self, frame: bytes, sender: str, now: float) -> tuple[float, ...]:
        packet = wire.parse(frame, sender, now - self._epoch)
        if packet:
            self._record(packet)
            for rule in self._rules:
                if rule.claims(packet):
                    packet.dropped = not rule.delays
                    return tuple(self.link_delay + delay for delay in rule.delays)
        return (self.link_delay,)

    def _record(self, packet: Packet) -> None:
        (self._data if packet.kind == "DATA" else self._messages).append(packet)

    def now(self) -> float:
        """The clock of Packet.time, in seconds."""
        return time.monotonic() - self._epoch

    def forget(self) -> None:
        """Empty the record of packets."""
        with self._lock:
            self._messages.clear()
            self._data.clear()

    def heal(self) -> None:
        """Remove all rules and the link delay."""
        with self._lock:
            self._rules.clear()
            self.link_delay = 0.0

    def reset(self) -> None:
        with self._lock:
            self.heal()
            self.forget()
            self._delayed.clear()
            self._epoch = time.monotonic()

    def messages(self, kind: str | None = None, sender: Named | None = None,
                 where: Predicate | None = None) -> list[Packet]:
        """Return the recorded MADs, dropped ones too, or with kind "DATA" the other packets."""
        matches = selector(kind, sender, where)
        with self._lock:
            return list(filter(matches, self._data if kind == "DATA" else self._messages))

    def wait_for(self, kind: str | None = None, sender: Named | None = None,
                 where: Predicate | None = None, *, count: int = 1,
                 timeout: float = TIMEOUT) -> list[Packet]:
        """Wait until messages() has at least count packets, and return them."""
        deadline = time.monotonic() + timeout
        while len(found := self.messages(kind, sender, where)) < count:
            if time.monotonic() > deadline:
                raise RigError(f"{len(found)} of {count} {kind or 'MAD'} packets in {timeout} s; "
                               f"the last MADs were {self.messages()[-20:]}")
            time.sleep(0.01 + len(self._messages) * 2e-6)
        return found

    def write_pcap(self, path: Path) -> Path:
        with self._lock:
            packets = sorted([*self._messages, *self._data], key=lambda packet: packet.time)
        wire.write_pcap(path, packets)
        return path

    def _add(self, rule: Rule) -> Rule:
        with self._lock:
            self._rules.append(rule)
        return rule

    def drop(self, kind: str | None = None, sender: Named | None = None,
             where: Predicate | None = None, *, count: int | None = 1, skip: int = 0) -> Rule:
        return self._add(Rule(selector(kind, sender, where), (), count, skip))

    def repeat(self, kind: str | None = None, sender: Named | None = None,
               where: Predicate | None = None, *, copies: int = 1, count: int | None = 1,
               skip: int = 0) -> Rule:
        """Deliver a packet, and then copies more."""
        return self._add(Rule(selector(kind, sender, where), (0,) * (1 + copies), count, skip))

    def delay(self, kind: str | None = None, sender: Named | None = None,
              where: Predicate | None = None, *, seconds: float, count: int | None = 1,
              skip: int = 0) -> Rule:
        return self._add(Rule(selector(kind, sender, where), (seconds,), count, skip))

    def lose(self, probability: float, *, seed: int = 1) -> Rule:
        """Drop RoCE packets at random in all directions."""
        random = Random(seed)
        return self._add(Rule(lambda packet: random.random() < probability, ()))

    def inject(self, mad: bytes, sender: Interface, receiver: Interface,
               ipv6: bool = False) -> None:
        """Send a MAD, past the rules. It is recorded with "switch" as its sender."""
        frame = wire.mad_frame(mad, sender, receiver, ipv6)
        packet = wire.parse(frame, "switch", self.now())
        assert packet
        with self._lock:
            self._record(packet)
        self.send(frame)
