# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One run of a checker, remembered by the hash of what it reads."""

import hashlib
import shutil
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from rig import RigError, host

PASSED = host.CACHE / "lint"


@cache
def _digest(path: str) -> bytes:
    return hashlib.sha256((host.CHECKOUT / path).read_bytes()).digest()


def check(command: list[str], inputs: Iterable[str], context: str = "",
          cwd: Path = host.CHECKOUT) -> str:
    """Return a checker's complaints. Inputs are files; context is whatever else matters."""
    checker = shutil.which(command[0]) or command[0]
    key = hashlib.sha256(repr((command, context)).encode() + _digest(checker))
    for path in inputs:
        key.update(path.encode() + _digest(path))
    stamp = PASSED / key.hexdigest()
    if stamp.exists():
        return ""
    try:
        host.run(*command, cwd=cwd)
    except RigError as error:
        return str(error).partition("\n")[2] or str(error)
    PASSED.mkdir(parents=True, exist_ok=True)
    stamp.touch()
    return ""
