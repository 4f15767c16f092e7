# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The packages of this checkout and of the last release, built on the host."""

import os
import re
import shutil
from functools import cache

from rig import host, image

VERSION = re.search(r'CEP_VERSION "(.*)"', (host.CHECKOUT / "kernel/version.h").read_text())[1]
RELEASE_VERSION = "1.0.0"
RELEASE_COMMIT = "4996b1b"
RELEASE_PROGRAMS = ("bin/cepctl", "bin/cep-mesh", "tests/bin/example-client",
                    "tests/bin/example-server", "tests/bin/job-write")
SOURCES = ("Kbuild", "Makefile", "kernel", "uapi", "user", "scripts/install", "scripts/man",
           "scripts/packaging", "Documentation/man", "Documentation/CHANGELOG.md")


def git(*arguments):
    return host.run("git", "-c", "safe.directory=*", *arguments, cwd=host.CHECKOUT)


def checkout_files(*under):
    names = git("ls-files", "--cached", "--others", "--exclude-standard", *under).splitlines()
    return [host.CHECKOUT / name for name in sorted(names) if (host.CHECKOUT / name).exists()]


def publish(repository):
    """Commit the checkout as it is now to a new repository, and return that."""
    for path in checkout_files():
        copy = repository / path.relative_to(host.CHECKOUT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    host.run("sh", "-c", "git init -q && git add -A && "
             "git -c user.name=test -c user.email=test@localhost commit -qm Snapshot",
             cwd=repository)
    return repository


def make(tree, *goals):
    host.run("make", *goals, cwd=tree, PATH=f"/usr/lib/ccache:{os.environ['PATH']}",
             CCACHE_DIR=str(host.CCACHE), CCACHE_NOHASHDIR="1")


def _collect(tree, kind, directory):
    make(tree, kind)
    for package in tree.glob(f"build/{kind}/*.{kind}"):
        if not re.search("dbgsym|debuginfo|debugsource", package.name):
            shutil.copy(package, directory)


@cache
def packages(kind):
    """Return a directory called "deb" or "rpm", with the packages of that kind."""
    return image.kept(kind, image.digest(checkout_files(*SOURCES)),
                      lambda directory: _collect(host.CHECKOUT, kind, directory))


@cache
def release():
    """Return a directory with the release's packages in deb, and its bin and lib."""
    def fill(root):
        tree = root / "tree"
        for name in ("tree", "deb", "bin"):
            (root / name).mkdir()
        git("archive", "-o", root / "tar", RELEASE_COMMIT)
        host.run("tar", "-x", "-f", root / "tar", "-C", tree)
        _collect(tree, "deb", root / "deb")
        built, = tree.glob("build/deb/ib-cep-*/build")
        make(built.parent, "RPATH=", *(f"build/{name}" for name in RELEASE_PROGRAMS))
        for name in RELEASE_PROGRAMS:
            shutil.copy(built / name, root / "bin")
        shutil.copytree(built / "lib", root / "lib")
        shutil.rmtree(tree)
        (root / "tar").unlink()

    return host.cached(f"release-{RELEASE_COMMIT}", fill)
