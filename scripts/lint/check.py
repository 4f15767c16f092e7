# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One run of a checker, remembered by the hash of what it reads."""

import hashlib
import shutil
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

from rig import RigError, host

PASSED = host.CACHE / "lint"


@cache
def _digest(path: str) -> bytes:
    return hashlib.sha256((host.CHECKOUT / path).read_bytes()).digest()


def stamp(command: list[str], inputs: Iterable[str], context: str = "") -> Path:
    """Return the file that exists if the command has passed on these inputs."""
    checker = shutil.which(command[0]) or command[0]
    key = hashlib.sha256(repr((command, context)).encode() + _digest(checker))
    for path in inputs:
        key.update(path.encode() + _digest(path))
    return PASSED / key.hexdigest()


def remember(path: Path, text: str = "") -> None:
    PASSED.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile("w", dir=PASSED, delete=False) as file:
        file.write(text)
    Path(file.name).replace(path)


def check(command: list[str], inputs: Iterable[str], context: str = "",
          cwd: Path = host.CHECKOUT) -> str:
    """Return a checker's complaints. Inputs are files; context is whatever else matters."""
    passed = stamp(command, inputs, context)
    if passed.exists():
        return ""
    try:
        host.run(*command, cwd=cwd)
    except RigError as error:
        return str(error).partition("\n")[2] or str(error)
    remember(passed)
    return ""
