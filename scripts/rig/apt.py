# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Debian packages, downloaded and unpacked without being installed."""

import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from . import RigError, host

HOST_RELEASE = "bookworm"
# The latest stable release, whose backports have Debian's newest kernel for it.
NEWEST_RELEASE = "trixie"
# The release with the oldest kernel that is supported.
OLDEST_RELEASE = "bullseye"


@dataclass(frozen=True)
class Archive:
    """What apt can see: by default, the host's sources."""

    options: tuple[str, ...] = ()

    @cache
    def _record(self, package: str) -> str:
        return host.run("apt-cache", *self.options, "show", "--no-all-versions", package)

    def field(self, package: str, name: str) -> str:
        found = re.search(rf"^{name}: (.*)", self._record(package), re.MULTILINE)
        if not found:
            raise RigError(f"apt knows no {name} of {package}: try apt-get update")
        return found[1]

    def dependencies(self, package: str, prefix: str) -> list[str]:
        return re.findall(rf"(?:^|, )({prefix}[^ ,]+)", self.field(package, "Depends"))

    def needed_for(self, *packages: str) -> list[str]:
        """Return all that apt would install for these."""
        plan = host.run("apt-get", *self.options, "install", "--simulate",
                        "--no-install-recommends", *packages)
        return re.findall(r"^Inst (\S+)", plan, re.MULTILINE)

    def versioned(self, package: str) -> str:
        # Kbuild cannot cope with every character of a Debian version in a path.
        return package + "-" + re.sub(r"[^\w.+]", "-", self.field(package, "Version"))

    def unpack(self, packages: list[str], root: Path, *tar_options: str) -> None:
        with TemporaryDirectory(dir=host.CACHE) as directory:
            host.run("apt-get", *self.options, "download", *packages, cwd=Path(directory))
            for file in Path(directory).glob("*.deb"):
                host.run("bash", "-o", "pipefail", "-c", 'dpkg-deb --fsys-tarfile "$0" | tar "$@"',
                         file, "-x", "--keep-directory-symlink", "-C", root, *tar_options)


HOST = Archive()


@cache
def suites(*names: str, architecture: str = "amd64") -> Archive:
    """These suites of the host's mirror, with nothing installed. The last is preferred."""
    state = host.CACHE / "-".join(("apt", names[-1], architecture))
    mirror = host.run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian",
                      "Identifier: Packages").split()[0]
    settings = {"Dir::Etc::SourceList": state / "sources.list", "Dir::Etc::SourceParts": "-",
                "Dir::State": state, "Dir::State::status": "/dev/null", "Dir::Cache": state,
                "Acquire::Languages": "none", "APT::Architecture": architecture,
                "APT::Architectures::": architecture}
    options = tuple(f"-o{name}={value}" for name, value in settings.items())
    with host.locked(state.name):
        for directory in ("lists", "archives"):
            (state / directory / "partial").mkdir(parents=True, exist_ok=True)
        (state / "sources.list").write_text("".join(f"deb {mirror} {name} main\n"
                                                    for name in names))
        host.run("apt-get", *options, "update")
    return Archive((*options, f"-oAPT::Default-Release={names[-1]}"))


def backports() -> Archive:
    return suites(NEWEST_RELEASE, f"{NEWEST_RELEASE}-backports")


def merge_usr(root: Path, *also: str) -> None:
    for name in ("lib", *also):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")


def confine_links(root: Path) -> None:
    """Keep absolute links from leading to the host's files."""
    for link in (root / "usr").rglob("*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


def unpacked(package: str) -> Path:
    """Return the files of a package that would start services if the host installed it."""
    def fill(root: Path) -> None:
        merge_usr(root)
        HOST.unpack([package], root)

    return host.cached(HOST.versioned(package), fill)
