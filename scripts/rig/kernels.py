# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The kernels that guests boot, kept in the cache and never installed on the host."""

import hashlib
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from . import RigError, host

# The suffix of Debian's linux-image-* and linux-headers-* meta-packages.
STOCK = {"6.1": "amd64", "6.12": "6.12-amd64"}
NAMES = (*STOCK, "debug")
DEFAULT = "6.12"
SOURCE_PACKAGE = "linux-source-6.12"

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
        suffix = "debug" if self.name == "debug" else self.release
        return self.root / f"usr/src/linux-headers-{suffix}"

    @property
    def compiler(self) -> str:
        config = (self.headers / ".config").read_text()
        return config.partition('CONFIG_CC_VERSION_TEXT="')[2].split()[0]


@cache
def _field(package: str, name: str) -> str:
    record = host.run("apt-cache", "show", "--no-all-versions", package)
    found = re.search(rf"^{name}: (.*)", record, re.MULTILINE)
    if not found:
        raise RigError(f"apt knows no {name} of {package}: try apt-get update")
    return found[1]


def _dependencies(package: str, prefix: str) -> list[str]:
    return re.findall(rf"(?:^|, )({prefix}[^ ,]+)", _field(package, "Depends"))


def _versioned(package: str) -> str:
    # Kbuild cannot cope with every character of a Debian version in a path.
    return package + "-" + re.sub(r"[^\w.+]", "-", _field(package, "Version"))


def _unpack(package: str, root: Path, *tar_options: str) -> None:
    with TemporaryDirectory(dir=host.CACHE) as directory:
        host.run("apt-get", "download", package, cwd=Path(directory))
        host.run("bash", "-o", "pipefail", "-c", 'dpkg-deb --fsys-tarfile *.deb | tar -x "$@"',
                 "unpack", "--keep-directory-symlink", "-C", root, *tar_options,
                 cwd=Path(directory))


def _merge_usr(root: Path) -> None:
    (root / "usr/lib").mkdir(parents=True)
    (root / "lib").symlink_to("usr/lib")


def unpacked(package: str) -> Path:
    """Return the files of a package that would start services if the host installed it."""
    def fill(root: Path) -> None:
        _merge_usr(root)
        _unpack(package, root)

    return host.cached(_versioned(package), fill)


def _stock(name: str) -> Path:
    image, = _dependencies(f"linux-image-{STOCK[name]}", "linux-image-")
    headers, = _dependencies(f"linux-headers-{STOCK[name]}", "linux-headers-")

    def fill(root: Path) -> None:
        host.progress(f"Downloading and unpacking {image}")
        common, = _dependencies(headers, "linux-headers-")
        kbuild, = _dependencies(headers, "linux-kbuild-")
        unused = [f"--exclude=*/modules/*/kernel/{path}" for path in UNUSED_MODULES]
        _merge_usr(root)
        for package in (image, headers, common, kbuild):
            _unpack(package, root, *unused)

        kernel = Kernel(name, root)
        (kernel.headers / "Makefile").write_text(f"include {root}/usr/src/{common}/Makefile\n")
        # Without vmlinux, kbuild skips BTF and needs no pahole.
        (kernel.headers / "vmlinux").unlink(missing_ok=True)
        # Decompressing is slow under emulation.
        host.run("sh", "-c", f"find . -name '*.ko.xz' | xargs -r -n 100 -P {host.CPUS} unxz",
                 cwd=root)
        host.run("depmod", "-b", root, kernel.release)

    return host.cached(_versioned(image), fill)


def source() -> Path:
    """Return Debian's kernel source tree."""
    def fill(tree: Path) -> None:
        host.progress(f"Downloading and unpacking {SOURCE_PACKAGE}")
        with TemporaryDirectory(dir=host.CACHE) as directory:
            _unpack(SOURCE_PACKAGE, Path(directory))
            host.run("tar", "-x", "-I", "xz -T0", "--strip-components=1", "-C", tree,
                     "-f", f"{directory}/usr/src/{SOURCE_PACKAGE}.tar.xz")

    return host.cached(_versioned(SOURCE_PACKAGE), fill)


def _debug() -> Path:
    config = host.RIG / "debug.config"
    options = sorted(re.findall(r"^CONFIG_.*", config.read_text(), re.MULTILINE))
    digest = hashlib.sha256("\n".join(options).encode()).hexdigest()[:12]
    tree = source()

    def fill(root: Path) -> None:
        host.progress(f"Building the debug kernel in {root}: once, about 15 minutes on 2 cores")
        _merge_usr(root)
        host.run(host.RIG / "build-debug-kernel.sh", tree, config, root)

    return host.cached(f"debug-{tree.name}-{digest}", fill)


@cache
def get(name: str) -> Kernel:
    """Return a kernel, downloading or building it if the cache lacks it."""
    if name not in NAMES:
        raise RigError(f"no kernel is called {name!r}: choose from {', '.join(NAMES)}")
    return Kernel(name, _debug() if name == "debug" else _stock(name))
