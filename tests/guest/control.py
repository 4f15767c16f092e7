# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The text interface of test modules: "verb key=value ..." in both directions."""

import re
import shlex

from rig import RigError

TEXT_KEYS = ("dev", "name")
HEX_KEYS = ("data", "ari", "mad")


class Refused(RigError):
    """A module turned a command down."""


class Line(dict):
    """A line of output. Its first word is its kind; its values are also attributes."""

    def __init__(self, text):
        self.kind, *words = text.split()
        super().__init__((key, self._parse(key, value))
                         for key, value in (word.split("=", 1) for word in words))

    @staticmethod
    def _parse(key, value):
        if key in HEX_KEYS:
            return bytes.fromhex(value)
        if key not in TEXT_KEYS and re.fullmatch(r"-?\d+|0x[\da-f]+", value):
            return int(value, 0)
        return value

    def __getattr__(self, key):
        try:
            return self[key]
        except KeyError:
            raise AttributeError(f"no {key} in {self!r}") from None

    def __repr__(self):
        return spell(self.kind, {key: value.rstrip(b"\0") if isinstance(value, bytes) else value
                                 for key, value in self.items()})

    def has(self, **values):
        return all(self.get(key) == value for key, value in values.items())

    def pick(self, *keys):
        return tuple(self[key] for key in keys)


def spell(verb, arguments):
    """Leave out arguments that are None."""
    def text(value):
        if isinstance(value, bytes):
            return value.hex()
        return int(value) if isinstance(value, bool) else value

    return " ".join([verb, *(f"{key}={text(value)}" for key, value in arguments.items()
                             if value is not None)])


class Control:
    """Loads a module, and reaches its debugfs files through one shell: forking is slow."""

    def __init__(self, guest, module):
        self.guest = guest
        self.directory = f"/sys/kernel/debug/{module}"
        guest.insmod(module)
        self._shell = guest.serve('while read -r line; do eval "$line" 2>&1; echo "=$?"; done')

    def _run(self, script):
        self._shell.write(script + "\n")
        lines = []
        while not (line := self._shell.wait_for(".+")[0]).startswith("="):
            lines.append(line)
        if line != "=0":
            raise Refused(f"{self.guest.name}$ {script}: {' '.join(lines)}")
        return lines

    def command(self, verb, **arguments):
        self._run(f"echo {shlex.quote(spell(verb, arguments))} >{self.directory}/control")

    def read(self, file):
        return [Line(text) for text in self._run(f'echo "$(<{self.directory}/{file})"')]
