# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Rules that choose packets and say what becomes of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from . import RigError
from .wire import KINDS, Packet

Predicate = Callable[[Packet], bool]


class Named(Protocol):
    @property
    def name(self) -> str: ...


def selector(kind: str | None, sender: Named | None, where: Predicate | None) -> Predicate:
    """Match packets of one kind (None: any MAD), from one sender, that satisfy where."""
    if kind is not None and kind not in KINDS:
        raise RigError(f"no packet is of kind {kind!r}: choose from {', '.join(KINDS)}")
    return lambda packet: ((packet.kind == kind if kind else packet.kind != "DATA") and
                           (sender is None or packet.sender == sender.name) and
                           (where is None or where(packet)))


@dataclass(eq=False)
class Rule:
    """Delivers a matching packet once after each of delays, so none is a drop.

    It lets the first skip matches pass, then acts on count of them (None: all).
    """

    matches: Predicate
    delays: tuple[float, ...]
    count: int | None = None
    skip: int = 0
    hits: int = 0

    def claims(self, packet: Packet) -> bool:
        if self.hits == self.count or not self.matches(packet):
            return False
        if self.skip:
            self.skip -= 1
            return False
        self.hits += 1
        return True

    def remove(self) -> None:
        self.count = self.hits
