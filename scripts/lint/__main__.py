# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Usage: python3 -m lint [FILE or DIRECTORY]..."""

import re
import shlex
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from rig import RigError, build, host, kernels

from .check import check, remember, stamp
from .layers import check_layers

Job = Callable[[], str]


def chosen_files(paths: list[str]) -> list[str]:
    listed = host.run("git", "-c", "safe.directory=*", "ls-files", "-z", "--cached", "--others",
                      "--exclude-standard", "--", *paths, cwd=host.CHECKOUT)
    files = sorted({name for name in listed.split("\0") if (host.CHECKOUT / name).is_file()})
    if not files:
        raise RigError(f"no files to check in {' '.join(paths)}")
    return files


def user_space_flags() -> dict[str, list[str]]:
    """Return the compiler flags of each source that user/user.mk builds."""
    units: dict[str, list[str]] = {}
    for line in host.run("make", "-s", "compile-flags", cwd=host.CHECKOUT).splitlines():
        source, *flags = line.split()
        units.setdefault(source, flags)
    return units


def checkpatch(script: Path, name: str) -> str:
    return check([str(script), "--file", name], [name, ".checkpatch.conf"])


def clang_tidy(name: str, flags: list[str]) -> str:
    flags = [flag for flag in flags if not flag.startswith(("-W", "-fsanitize", "-fprofile"))]
    command = ["clang-tidy", "--quiet", name, "--", *flags]
    configs = [str(folder / ".clang-tidy") for folder in Path(name).parents
               if (host.CHECKOUT / folder / ".clang-tidy").exists()]
    # If none of the files that it included last time has changed, it includes no other now.
    included = stamp(command, [name], "included")
    with suppress(FileNotFoundError):
        if stamp(command, included.read_text().split() + configs).exists():
            return ""
    try:
        rule = host.run("clang", "-MM", "-MT", "", *flags, name, cwd=host.CHECKOUT)
    except RigError as error:
        return str(error)
    inputs = [word for word in rule.split() if word not in (":", "\\")]
    remember(included, " ".join(inputs))
    return check(command, inputs + configs)


def modules() -> str:
    """Build for the debug kernel, since the KUnit modules build for no other."""
    kernel = kernels.get("debug")
    flags = build.flags(kernel, tests=True)
    sources = [name for name in chosen_files(list(build.MODULE_SOURCES))
               if not name.endswith(".py") and not name.startswith("tests/host/")]
    passed = stamp(["sparse", *flags], sources, str(kernel.root))
    if passed.exists():
        return ""
    sparse = f"env PYTHONPATH={shlex.quote(str(host.RIG.parent))} {sys.executable} -m lint.sparse"
    try:
        complaints = build.kbuild(kernel, kernel.name, *flags, "C=2", f"CHECK={sparse}")[1]
    except RigError as error:
        return str(error)
    if not complaints:
        remember(passed)
    return complaints


def is_shell(name: str) -> bool:
    with open(host.CHECKOUT / name, "rb") as file:
        return name.endswith((".sh", ".bash")) or bool(re.match(rb"#!.*\b(ba)?sh\b", file.read(40)))


def jobs(files: list[str]) -> Iterator[Job]:
    """Yield the checks, the longest first."""
    units = user_space_flags()
    c_files = [name for name in files if name.endswith((".c", ".h"))]
    python = [name for name in files if name.endswith(".py")]

    if any(name.startswith(("kernel/", "uapi/")) or
           (name.startswith("tests/") and name not in units) for name in c_files):
        yield modules
    if any(not name.startswith("tests/") for name in python):
        typed = [name for name in chosen_files(["*.py"]) if not name.startswith("tests/")]
        yield partial(check, ["mypy", *typed], [*typed, ".mypy.ini"])
    # Kernel sources that are also built for the host are sparse's to check.
    yield from (partial(clang_tidy, name, units[name]) for name in c_files
                if name in units and not name.startswith("kernel/"))
    if c_files:
        yield from (partial(check_layers, host.CHECKOUT / name)
                    for name in chosen_files(["*/LAYERS"]))
        script = kernels.source() / "scripts/checkpatch.pl"
        yield from (partial(checkpatch, script, name) for name in c_files)
    if python:
        yield partial(check, ["flake8", *python], [*python, ".flake8"])
    if shell := list(filter(is_shell, files)):
        yield partial(check, ["shellcheck", "--external-sources", *shell], shell)


def main(paths: list[str]) -> int:
    files = chosen_files(paths)
    with ThreadPoolExecutor(host.CPUS) as pool:
        failures = 0
        for running in [pool.submit(job) for job in jobs(files)]:
            if complaints := running.result():
                print(complaints, flush=True)
                failures += 1
    print(f"lint: {len(files)} files, " + (f"{failures} checks failed" if failures else "clean"))
    return bool(failures)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except RigError as failure:
        sys.exit(str(failure))
