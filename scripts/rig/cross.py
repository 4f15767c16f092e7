# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Other processors: Debian's cross compiler and libraries for each, unpacked into the cache.

They cannot be installed, since they conflict with gcc-multilib.
"""

import os
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from . import apt, host

GCC = "12"
# What a guest needs beside the libraries of scripts/packages/build.
PACKAGES = ("bash", "busybox-static", "coreutils", "grep", "ibverbs-providers", "iproute2", "kmod",
            "libcmocka-dev", "rdmacm-utils")
MOUNT_POINTS = ("dev", "proc", "run", "sys", "tmp")
SOURCES = ("Makefile", "kernel", "scripts", "tests", "uapi", "user")
# The sanitizers need more address space than QEMU gives a program.
NO_SANITIZERS = "-fno-sanitize=all"


@dataclass(frozen=True)
class Target:
    """A processor, by Debian's name and by GNU's and QEMU's."""

    architecture: str
    cpu: str
    more_packages: tuple[str, ...] = ()

    @property
    def triplet(self) -> str:
        return f"{self.cpu}-linux-gnu"

    @property
    def compiler(self) -> str:
        return f"{self.triplet}-gcc-{GCC}"

    @property
    def archive(self) -> apt.Archive:
        return apt.suites(apt.HOST_RELEASE, architecture=self.architecture)

    @cached_property
    def environment(self) -> dict[str, str]:
        """The variables under which the compiler runs."""
        gcc = f"gcc-{GCC}-{self.triplet}"
        packages = [gcc, f"cpp-{GCC}-{self.triplet}", f"binutils-{self.triplet}",
                    f"libgcc-{GCC}-dev-{self.architecture}-cross"]
        tools = host.cached(apt.HOST.versioned(gcc), lambda root: apt.HOST.unpack(packages, root))
        return {"PATH": f"{tools}/usr/bin:{os.environ['PATH']}:/usr/sbin",
                "LD_LIBRARY_PATH": f"{tools}/usr/lib/x86_64-linux-gnu"}

    @cached_property
    def root(self) -> Path:
        """A root file system, to build against and to run in."""
        needed = (host.CHECKOUT / "scripts/packages/build").read_text().split()
        packages = [*PACKAGES, *self.more_packages,
                    *(name for name in needed if name.startswith("lib"))]

        def fill(root: Path) -> None:
            apt.merge_usr(root, "bin", "sbin")
            self.archive.unpack(self.archive.needed_for(*packages), root)
            apt.confine_links(root)
            for name in MOUNT_POINTS:
                (root / name).mkdir(exist_ok=True)

        return host.cached(f"root-{self.architecture}-{host.digest(packages)}", fill)

    @property
    def tree(self) -> Path:
        """A view of the checkout with a build directory of its own."""
        return host.BUILD / "cross" / self.architecture

    @cache
    def make(self, *goals: str) -> None:
        libraries = self.root / "usr/lib" / self.triplet
        self.tree.mkdir(parents=True, exist_ok=True)
        with host.locked(self.tree / "lock"):
            for link in (self.tree / name for name in SOURCES):
                if not link.is_symlink():
                    link.symlink_to(os.path.relpath(host.CHECKOUT / link.name, self.tree))
            host.run("make", "-s", f"-j{host.CPUS}", *goals,
                     f"CC=ccache {self.compiler} --sysroot={self.root}",
                     f"CFLAGS=-O1 {NO_SANITIZERS}", "HOST_CC_checked=$(CC) -O1", "UNINSTRUMENTED=",
                     f"LDFLAGS={NO_SANITIZERS} -Wl,-rpath-link,{libraries}", cwd=self.tree,
                     PKG_CONFIG_SYSROOT_DIR=str(self.root), CCACHE_DIR=str(host.CCACHE),
                     PKG_CONFIG_LIBDIR=f"{libraries}/pkgconfig", **self.environment)

    def test_program(self, name: str) -> Path:
        """Build one of build/tests/bin, and return a command that runs it under QEMU."""
        self.make(f"build/tests/bin/{name}")
        program = self.tree / "build/tests/bin" / name
        if program.suffix == ".so":
            return program
        command = program.with_suffix(f".{os.getpid()}")
        command.write_text(f"#!/bin/sh\nexec /usr/bin/qemu-{self.cpu} -L '{self.root}' "
                           f"'{program}' \"$@\"\n")
        command.chmod(0o755)
        return command.replace(program.with_suffix(".sh"))


ARM64 = Target("arm64", "aarch64")
BIG_ENDIAN = Target("s390x", "s390x", ("libfabric-dev",))
