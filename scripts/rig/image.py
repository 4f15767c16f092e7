# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Debian root file systems, made in layers at the host's speed.

A script runs in the image as the root of a user namespace, with no network, no /sys and a
read-only /proc/sys. So it can install a kernel, and cannot load a module.
"""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from . import apt, host

LAYERS = host.BUILD / "images"
SCRIPTS = host.RIG / "disk"
CCACHE = host.CACHE / "image-ccache"
DISK_SIZE = "3G"

# A guest finds in its copy of CCACHE whatever has been compiled in an image under the same path.
ENVIRONMENT = {
    "PATH": "/usr/lib/ccache:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
    "HOME": "/root", "DEBIAN_FRONTEND": "noninteractive", "KCFLAGS": "-g0",
    "CCACHE_DIR": "/var/cache/ccache", "CCACHE_MAXSIZE": "200M", "CCACHE_NOHASHDIR": "1",
    "CCACHE_SLOPPINESS": "file_stat_matches,file_stat_matches_ctime,include_file_ctime,"
                         "include_file_mtime,locale",
}
CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SYS_CHROOT")
FIRST_PACKAGES = ("?essential", "fakeroot", "mawk", "usr-is-merged")

# The host's sources, as seen by a system on which nothing is installed.
ARCHIVE = apt.Archive(("-oDir::State::status=/dev/null",
                       f"-oDir::Cache::pkgcache={host.CACHE}/image-pkgcache.bin"))


def digest(paths: Iterable[Path]) -> str:
    """Of the names and contents of these files, and of those under these directories."""
    total = hashlib.sha256()
    for top in paths:
        for path in sorted(filter(Path.is_file, (top, *top.rglob("*")))):
            total.update(bytes(path.relative_to(top.parent)) + path.read_bytes())
    return total.hexdigest()


@cache
def download(name: str, *packages: str) -> Path:
    """Return a directory of that name with these packages' files."""
    def fill(root: Path) -> None:
        (root / name).mkdir()
        host.run("apt-get", *ARCHIVE.options, "download", *packages, cwd=root / name)

    files = host.run("apt-get", *ARCHIVE.options, "download", "--print-uris", *packages)
    return host.cached(f"debs-{name}-{hashlib.sha256(files.encode()).hexdigest()[:12]}",
                       fill) / name


def kept(name: str, key: str, fill: Callable[[Path], None]) -> Path:
    """Like host.cached(), in this checkout, where a new key replaces the old contents."""
    directory, stamp = LAYERS / name, LAYERS / f"{name}.key"
    LAYERS.mkdir(parents=True, exist_ok=True)
    with host.locked(LAYERS / f"{name}.lock"):
        if not stamp.exists() or stamp.read_text() != key:
            host.progress(f"Making {directory}")
            stamp.unlink(missing_ok=True)
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            fill(directory)
            stamp.write_text(key)
    return directory


@dataclass(frozen=True)
class Image:
    name: str
    key: str
    # The newest first.
    layers: tuple[Path, ...]

    def _mounted(self, changes: Path | None, *command: str | Path) -> str:
        """Run a command in a directory where the image is mounted as "root"."""
        CCACHE.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=LAYERS) as directory:
            for name in ("root", "work", "discarded"):
                Path(directory, name).mkdir()
            lower = ":".join(f"../{layer.name}" for layer in self.layers)
            upper = f"../{changes.name}" if changes else "discarded"
            return host.run(
                "unshare", "--map-root-user", "--mount", "sh", "-ec",
                f"mount -t overlay -o userxattr,lowerdir={lower},upperdir={upper},workdir=work "
                'image root; mkdir -p root/var/cache/ccache; '
                'mount --bind "$0" root/var/cache/ccache; exec "$@"',
                CCACHE, *command, cwd=Path(directory))

    def _run(self, changes: Path | None, script: str, inputs: Iterable[Path]) -> str:
        return self._mounted(
            changes, "bwrap", "--die-with-parent", "--new-session", "--unshare-pid",
            "--unshare-net", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL",
            *(word for name in CAPABILITIES for word in ("--cap-add", f"CAP_{name}")),
            "--bind", "root", "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/run",
            "--tmpfs", "/tmp", "--tmpfs", "/shared", "--chdir", "/",
            *(word for path in inputs for word in ("--ro-bind", str(path), f"/shared/{path.name}")),
            "/usr/bin/env", "-i", *map("=".join, ENVIRONMENT.items()), "DRACUT_NO_MKNOD=1",
            "DRACUT_NO_XATTR=1", "bash", "-eo", "pipefail", "-c", script)

    def run(self, script: str, *inputs: Path) -> str:
        """Return the output of a bash script, whose changes are discarded."""
        return self._run(None, script, inputs)

    def then(self, step: str, script: str, *inputs: Path) -> "Image":
        """Return the image as a bash script leaves it. The script finds the inputs in /shared."""
        name = f"{self.name}+{step}"
        key = hashlib.sha256(f"{self.key} {script} {digest(inputs)}".encode()).hexdigest()

        def fill(layer: Path) -> None:
            (LAYERS / f"{name}.log").write_text(self._run(layer, script, inputs))

        return Image(name, key, (kept(name, key, fill), *self.layers))

    @property
    def output(self) -> str:
        """What the last step printed."""
        return (LAYERS / f"{self.name}.log").read_text()

    def write_disk(self, disk: Path, emptied: Iterable[str] = ()) -> None:
        """Make a file system of the image, without what the directories of these patterns hold."""
        hide = "".join(f"for each in root/{pattern}/; do mount -t tmpfs none $each; done; "
                       for pattern in emptied)
        self._mounted(None, "sh", "-ec", f'{hide}mke2fs -q -t ext4 -L root -d root "$0" $1', disk,
                      DISK_SIZE)


@cache
def debian(*packages: str) -> Image:
    """Return the host's release of Debian with these packages."""
    first = ARCHIVE.needed_for(*FIRST_PACKAGES)
    files = download("base", *sorted(ARCHIVE.needed_for(*FIRST_PACKAGES, *packages)))

    def unpack(root: Path) -> None:
        apt.merge_usr(root, "bin", "sbin", "lib64")
        ARCHIVE.unpack(first, root, "--no-same-owner")

    key = files.parent.name
    return Image("debian", key, (kept("debian", key, unpack),)).then(
        "base", "/shared/bootstrap.sh", files, SCRIPTS / "bootstrap.sh")
