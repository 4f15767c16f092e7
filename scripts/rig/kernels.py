# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The kernels that guests boot, kept in the cache and never installed on the host."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from . import RigError, apt, cross, host

# Where each is found, and the suffix of its linux-image-* and linux-headers-* meta-packages.
STOCK: dict[str, tuple[Callable[[], apt.Archive], str]] = {
    "5.10": (lambda: apt.suites(apt.OLDEST_RELEASE), "amd64"),
    "6.1": (lambda: apt.HOST, "amd64"),
    "6.12": (lambda: apt.HOST, "6.12-amd64"),
    "rt": (lambda: apt.HOST, "6.12-rt-amd64"),
    "newest": (apt.backports, "amd64"),
    "arm64": (lambda: cross.ARM64.archive, "arm64"),
}
# Built from Debian's source, with common.config and NAME.config.
CUSTOM = ("debug", "arm64-64k")
TARGETS = {"arm64": cross.ARM64, "arm64-64k": cross.ARM64}
NAMES = (*STOCK, *CUSTOM)
# These have all of the host's programs.
NATIVE = tuple(name for name in NAMES if name not in TARGETS)
DEFAULT = "6.12"
SOURCE_PACKAGE = "linux-source-6.12"
KERNEL_PARTS = r"linux-(?:base|binary|modules|headers|kbuild)-(?=\d)"
BUILD_TOOLS = ("bash", "binutils", "ccache", "coreutils", "dash", "diffutils", "dpkg", "findutils",
               "grep", "make", "mawk", "sed")

# Drivers for hardware that no guest has are most of a kernel package.
UNUSED_MODULES = ("sound", "drivers/gpu", "drivers/media", "drivers/iio", "drivers/usb",
                  "drivers/staging", "drivers/comedi", "drivers/hid", "drivers/hwmon",
                  "drivers/input", "drivers/platform", "drivers/infiniband/hw",
                  "drivers/net/ethernet", "drivers/net/wireless", "drivers/net/usb")


@dataclass(frozen=True)
class Kernel:
    """A kernel unpacked under root, which guests see laid over the host's files."""

    name: str
    root: Path

    @property
    def image(self) -> Path:
        return next(self.root.glob("boot/vmlinuz-*"))

    @property
    def release(self) -> str:
        return self.image.name.removeprefix("vmlinuz-")

    @property
    def headers(self) -> Path:
        suffix = self.name if self.name in CUSTOM else self.release
        return self.root / f"usr/src/linux-headers-{suffix}"

    @property
    def target(self) -> cross.Target | None:
        """Its processor, if that is not the host's."""
        return TARGETS.get(self.name)

    @property
    def user_space(self) -> Path:
        return self.target.root if self.target else Path("/")

    @property
    def compiler(self) -> str:
        if self.target:
            return self.target.compiler
        config = (self.headers / ".config").read_text()
        return config.partition('CONFIG_CC_VERSION_TEXT="')[2].split()[0]

    @cache
    def modules_for(self, *names: str) -> list[Path]:
        """Return the files of these modules and of those that they need, in the order to load."""
        plan = host.run("modprobe", "-d", self.root, "-S", self.release, "-C", "/dev/null",
                        "--show-depends", "-a", *names)
        return list(map(Path, dict.fromkeys(re.findall(r"^insmod (\S+)", plan, re.MULTILINE))))

    def kbuild(self, directory: Path, *arguments: str) -> str:
        """Build the modules of a directory, and return what was printed."""
        tools = self.root / "toolchain/usr"
        sandbox = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", str(tools), "/usr"]
        return host.run(*sandbox if tools.exists() else (), "make", "-s", f"-j{host.CPUS}",
                        "-C", self.headers, f"M={directory}", f"CC=ccache {self.compiler}",
                        "CONFIG_DEBUG_INFO_BTF_MODULES=", *arguments, "modules",
                        cwd=None, CCACHE_DIR=str(host.CCACHE), **_kbuild_variables(self.name))


def _kbuild_variables(name: str) -> dict[str, str]:
    target = TARGETS.get(name)
    return {"ARCH": target.architecture, "CROSS_COMPILE": f"{target.triplet}-",
            **target.environment} if target else {}


def _unpack_toolchain(archive: apt.Archive, headers: str, root: Path) -> None:
    """Another release's kernel needs that release's compiler, and its C library for kbuild."""
    apt.merge_usr(root, "bin", "sbin", "lib64")
    archive.unpack([package for package in archive.needed_for(headers, *BUILD_TOOLS)
                    if not package.startswith("linux-")], root)
    (root / "usr/bin/awk").symlink_to("mawk")


def _stock(name: str) -> Path:
    find_archive, suffix = STOCK[name]
    archive = find_archive()
    image, = archive.dependencies(f"linux-image-{suffix}", "linux-image-")
    headers, = archive.dependencies(f"linux-headers-{suffix}", "linux-headers-")

    def fill(root: Path) -> None:
        host.progress(f"Downloading and unpacking {image}")
        parts = [part for package in (image, headers)
                 for part in (package, *archive.dependencies(package, KERNEL_PARTS))]
        apt.merge_usr(root)
        (root / "boot").mkdir()
        archive.unpack(parts, root,
                       *(f"--exclude=*/modules/*/kernel/{path}" for path in UNUSED_MODULES))
        if name in TARGETS:
            apt.HOST.unpack([part for part in parts if part.startswith("linux-kbuild-")], root)
        elif archive != apt.HOST:
            _unpack_toolchain(archive, headers, root / "toolchain")

        # Later packages leave this step to their installation.
        for image_file in root.glob("usr/lib/modules/*/vmlinuz"):
            image_file.rename(root / f"boot/vmlinuz-{image_file.parent.name}")

        kernel = Kernel(name, root)
        makefile = kernel.headers / "Makefile"
        makefile.write_text(makefile.read_text().replace("/usr/src/", f"{root}/usr/src/"))
        # Without vmlinux, kbuild skips BTF and needs no pahole.
        (kernel.headers / "vmlinux").unlink(missing_ok=True)
        # Decompressing is slow under emulation.
        host.run("sh", "-c", f"find usr -name '*.ko.xz' | xargs -r -n 100 -P {host.CPUS} unxz",
                 cwd=root)
        host.run("depmod", "-b", root, kernel.release)

    return host.cached(archive.versioned(image), fill)


def source() -> Path:
    """Return Debian's kernel source tree."""
    def fill(tree: Path) -> None:
        host.progress(f"Downloading and unpacking {SOURCE_PACKAGE}")
        with TemporaryDirectory(dir=host.CACHE) as directory:
            apt.HOST.unpack([SOURCE_PACKAGE], Path(directory))
            host.run("tar", "-x", "-I", "xz -T0", "--strip-components=1", "-C", tree,
                     "-f", f"{directory}/usr/src/{SOURCE_PACKAGE}.tar.xz")

    return host.cached(apt.HOST.versioned(SOURCE_PACKAGE), fill)


def _custom(name: str) -> Path:
    options = [option for part in ("common", name) for option in
               re.findall(r"^CONFIG_.*", (host.RIG / f"{part}.config").read_text(), re.MULTILINE)]
    tree = source()

    def fill(root: Path) -> None:
        host.progress(f"Building the {name} kernel in {root}: once, up to 15 minutes on 2 cores")
        apt.merge_usr(root)
        (root / "options").write_text("".join(f"{option}\n" for option in options))
        host.run(host.RIG / "build-kernel.sh", tree, root / "options", root, name,
                 *([f"CC={TARGETS[name].compiler}"] if name in TARGETS else ()),
                 cwd=None, **_kbuild_variables(name))

    return host.cached(f"{name}-{tree.name}-{host.digest(options)}", fill)


@cache
def get(name: str) -> Kernel:
    """Return a kernel, downloading or building it if the cache lacks it."""
    if name not in NAMES:
        raise RigError(f"no kernel is called {name!r}: choose from {', '.join(NAMES)}")
    return Kernel(name, _custom(name) if name in CUSTOM else _stock(name))
