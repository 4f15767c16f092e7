# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Places, locks and commands on the host."""

import fcntl
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree
from typing import TypeVar

from . import RigError

RIG = Path(__file__).resolve().parent
CHECKOUT = RIG.parents[1]
BUILD = CHECKOUT / "build"
CACHE = Path(os.environ.get("CEP_CACHE") or
             Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ib-cep")).resolve()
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
def locked(name: str) -> Iterator[None]:
    """Exclude every other process that uses the same cache."""
    (CACHE / "locks").mkdir(parents=True, exist_ok=True)
    with open(CACHE / "locks" / name, "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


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


@contextmanager
def turn_to_run_guests() -> Iterator[None]:
    """Queue behind earlier runs: guests that fight for CPUs miss protocol deadlines.

    Each run locks a numbered ticket and waits for the locks on all lower ones, so a run that
    dies gives up its place.
    """
    queue = CACHE / "queue"
    with locked("queue"):
        queue.mkdir(exist_ok=True)
        ahead = sorted(int(path.name) for path in queue.iterdir())
        ticket = open(queue / str(max(ahead, default=0) + 1), "w")
        fcntl.flock(ticket, fcntl.LOCK_EX)
        earlier = [open(queue / str(number)) for number in ahead]
    with ticket:
        for position, file in enumerate(earlier):
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                progress(f"Waiting for the guests of {len(earlier) - position} earlier run(s)")
                fcntl.flock(file, fcntl.LOCK_SH)
            file.close()
        with locked("queue"):
            for number in ahead:
                (queue / str(number)).unlink(missing_ok=True)
        yield
