# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Building what guests run: modules, programs and the initramfs."""

import os
import re
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from . import RigError, host
from .kernels import Kernel

MODULE_SOURCES = ("Kbuild", "kernel", "uapi", "scripts", "tests")
BUILD_PRODUCT = re.compile(r"\.(o|ko|mod|mod\.c|cmd|d|pyc|symvers|order)$")
BOOT_MODULES = ("virtio_pci", "virtio_console", "virtio_net", "9pnet_virtio", "9p", "overlay")


def _link_sources(farm: Path) -> None:
    """Mirror the sources as symbolic links, since kbuild writes its objects beside them."""
    for link in list(farm.rglob("*")):
        if link.is_symlink() and not link.exists():
            link.unlink()
    for top in (host.CHECKOUT / name for name in MODULE_SOURCES):
        for path in (top, *top.rglob("*")):
            link = farm / path.relative_to(host.CHECKOUT)
            if path.is_file() and not BUILD_PRODUCT.search(path.name) and not link.is_symlink():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.unlink(missing_ok=True)
                link.symlink_to(os.path.relpath(path, link.parent))


def kbuild(kernel: Kernel, name: str, *arguments: str) -> tuple[dict[str, Path], str]:
    """Build the modules in build/modules/name; return them by name, and kbuild's output."""
    farm = host.BUILD / "modules" / name
    # Every checkout is compiled under this one path, so that they share ccache's results.
    alias = host.CACHE / f"modules-{kernel.name}"
    with host.locked(alias.name):
        _link_sources(farm)
        alias.unlink(missing_ok=True)
        alias.symlink_to(farm)
        try:
            output = kernel.kbuild(alias, *arguments)
        except RigError as error:
            raise RigError(str(error).replace(f"{alias}/", "")) from None
    paths = [farm / (alias / line).relative_to(alias).with_suffix(".ko")
             for line in (farm / "modules.order").read_text().split()]
    return {path.stem.replace("-", "_"): path for path in paths}, output.replace(f"{alias}/", "")


def flags(kernel: Kernel, tests: bool) -> list[str]:
    """The debug kernel's are lint's, so that one build serves both."""
    strict = kernel.name == "debug"
    return [f"CEP_TESTS={'1' if tests else ''}",
            *(["W=1", "KCFLAGS=-g0 -Werror"] if strict else ["KCFLAGS=-g0"])]


@cache
def modules(kernel: Kernel, tests: bool, *arguments: str) -> dict[str, Path]:
    host.progress(f"Building the modules for {kernel.release}")
    built, warnings = kbuild(kernel, kernel.name, *flags(kernel, tests), *arguments)
    if warnings:
        host.progress(warnings)
    return built


@cache
def make(*goals: str) -> None:
    """Build in the checkout, with results that other checkouts share through ccache."""
    host.BUILD.mkdir(exist_ok=True)
    with host.locked(host.BUILD / "lock"):
        host.run("make", "-s", f"-j{host.CPUS}", *goals, cwd=host.CHECKOUT,
                 PATH=f"/usr/lib/ccache:{os.environ['PATH']}", CCACHE_DIR=str(host.CCACHE),
                 CCACHE_NOHASHDIR="1")


def programs(tests: bool) -> None:
    make("test-programs" if tests else "rig-programs")


def for_guests(kernel: Kernel, tests: bool) -> dict[str, Path]:
    """Build all that a kernel's guests need, and return the modules."""
    programs(tests)
    if kernel.target:
        kernel.target.make("user", "build/tests/bin/rig-agent")
    initramfs(kernel)
    return modules(kernel, tests)


@cache
def initramfs(kernel: Kernel) -> Path:
    archive = host.BUILD / f"initramfs-{kernel.name}.cpio"
    with TemporaryDirectory(dir=host.BUILD) as directory:
        root = Path(directory)
        shutil.copy(kernel.user_space / "bin/busybox", root)
        shutil.copy(host.RIG / "init.sh", root / "init")
        for position, module in enumerate(kernel.modules_for(*BOOT_MODULES)):
            shutil.copy(module, root / f"{position:02}-{module.name}")
        host.run("sh", "-c", "ls | cpio --quiet -o -H newc -R 0:0 -O .cpio", cwd=root)
        (root / ".cpio").replace(archive)
    return archive
