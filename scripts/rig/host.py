# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Places, locks and commands on the host."""

import fcntl
import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree
from typing import TextIO, TypeVar

from . import RigError

RIG = Path(__file__).resolve().parent
CHECKOUT = RIG.parents[1]
BUILD = CHECKOUT / "build"
CACHE = Path(os.environ.get("CEP_CACHE") or
             Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ib-cep")).resolve()
CCACHE = CACHE / "ccache"
CPUS = len(os.sched_getaffinity(0))

T = TypeVar("T")
R = TypeVar("R")


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(*command: str | Path, cwd: Path | None = None, **variables: str) -> str:
    """Return a command's output, or raise RigError with it."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    env |= {"PATH": env["PATH"] + ":/usr/sbin", "LC_ALL": "C"} | variables
    done = subprocess.run(command, cwd=cwd, env=env, text=True, errors="replace", check=False,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)
    if done.returncode:
        raise RigError(f"{' '.join(map(str, command))} failed:\n{done.stdout}")
    return done.stdout


def parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Call function on all items at once, and raise the first failure when all have ended."""
    with ThreadPoolExecutor(max_workers=64) as pool:
        calls = [pool.submit(function, item) for item in items]
    return [call.result() for call in calls]


@contextmanager
def locked(name: str | Path) -> Iterator[None]:
    """Exclude every other process that uses the same cache, or the same absolute path."""
    (CACHE / "locks").mkdir(parents=True, exist_ok=True)
    with open(CACHE / "locks" / name, "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def digest(words: Iterable[str]) -> str:
    """Name a set of words, for the cache."""
    return hashlib.sha256("\n".join(sorted(words)).encode()).hexdigest()[:12]


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """Return a directory of the cache, having fill() make its contents the first time."""
    directory = CACHE / name
    with locked(name):
        if not (directory / ".complete").exists():
            rmtree(directory, ignore_errors=True)
            directory.mkdir()
            fill(directory)
            (directory / ".complete").touch()
    return directory


class Turn:
    """A place in a queue, which is first come, first served.

    Each run locks a numbered ticket and waits for the locks on all lower ones, so a run that
    dies gives up its place.
    """

    def __init__(self, queue: Path) -> None:
        self._queue = queue
        self._ticket: TextIO | None = None
        self._since = 0.0

    def take(self) -> None:
        with locked("queue"):
            self._queue.mkdir(exist_ok=True)
            ahead = self._others()
            number = max((int(path.name) for path in ahead), default=0) + 1
            self._ticket = open(self._queue / str(number), "w")
            fcntl.flock(self._ticket, fcntl.LOCK_EX)
            earlier = [open(path) for path in ahead]
        if earlier:
            progress(f"Waiting for the guests of {len(earlier)} earlier run(s)")
        for file in earlier:
            with file:
                fcntl.flock(file, fcntl.LOCK_SH)
        self._since = time.monotonic()

    def give_up(self) -> None:
        if self._ticket:
            self._ticket.close()
        self._ticket = None

    def share(self, after: float) -> None:
        """Let those who wait go first, if the turn has lasted so many seconds."""
        with locked("queue"):
            due = time.monotonic() - self._since >= after and bool(self._others())
        if due:
            self.give_up()
            self.take()

    def _others(self) -> list[Path]:
        """Return the tickets that others hold, and remove those that nobody does."""
        held = []
        for path in self._queue.iterdir():
            with open(path) as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    path.unlink()
                except BlockingIOError:
                    held.append(path)
        return [path for path in held if not self._ticket or str(path) != self._ticket.name]


@contextmanager
def turn_to_run_guests() -> Iterator[Turn]:
    """Queue behind earlier runs: guests that fight for CPUs miss protocol deadlines."""
    turn = Turn(CACHE / "queue")
    try:
        turn.take()
        yield turn
    finally:
        turn.give_up()
