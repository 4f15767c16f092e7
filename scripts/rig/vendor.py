# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A stand-in for a vendor's OFED: the kernel's RDMA core and rxe, built out of tree.

It is laid out like MLNX_OFED, and has other structures and symbol versions than the kernel.
Release 2 differs from release 1 only in ib_cm, so ib_core's versions do not give it away.
"""

import shutil
from pathlib import Path

from . import host, image, kernels

KERNEL = "6.12"
COPIED = ("drivers/infiniband/core", "drivers/infiniband/sw/rxe", "include/rdma",
          "include/uapi/rdma")

COMPAT_HEADER = """#include <linux/module.h>
#define VENDOR_HAS_MEMBERS
"""
# cm_trace.h finds itself by a path that starts two levels down.
KBUILD = """NOSTDINC_FLAGS += -I$(M)/include -I$(M)/include/uapi
subdir-ccflags-y += -include linux/compat-2.6.h -w
obj-m += drivers/infiniband/core/ drivers/infiniband/sw/rxe/
"""
CONTROL = """Package: vendor-ofed
Version: {number}
Architecture: amd64
Maintainer: none
Description: stand-in for a vendor's RDMA stack
"""
# Like MLNX_OFED's, the tree to build against is not among the files of the package.
POSTINST = """#!/bin/sh -e
mkdir -p /usr/src/ofa_kernel/x86_64
rm -rf /usr/src/ofa_kernel/x86_64/{release}
cp -a /usr/src/vendor-ofed-{number} /usr/src/ofa_kernel/x86_64/{release}
ln -sfn x86_64/{release} /usr/src/ofa_kernel/default
depmod {release}
dpkg-trigger --no-await update-initramfs
"""
POSTRM = """#!/bin/sh -e
[ "$1" = remove ] || exit 0
rm -rf /usr/src/ofa_kernel
depmod {release}
dpkg-trigger --no-await update-initramfs
"""


def _add_member(header: Path, structure: str) -> None:
    opening = f"\nstruct {structure} {{\n"
    before, after = header.read_text().split(opening)
    member = "#ifdef VENDOR_HAS_MEMBERS\nlong vendor[3];\n#endif\n"
    header.write_text(before + opening + member + after)


def _package(tree: Path, number: int, release: str) -> None:
    root = tree.parent / str(number)
    headers = root / f"usr/src/vendor-ofed-{number}"
    modules = root / f"lib/modules/{release}/updates/dkms"
    shutil.copytree(tree / "include", headers / "include")
    shutil.copy(tree / "Module.symvers", headers)
    modules.mkdir(parents=True)
    for module in tree.rglob("*.ko"):
        shutil.copy(module, modules)
    (root / "DEBIAN").mkdir()
    for name, text in (("control", CONTROL), ("postinst", POSTINST), ("postrm", POSTRM)):
        (root / "DEBIAN" / name).write_text(text.format(number=number, release=release))
        (root / "DEBIAN" / name).chmod(0o755)
    host.run("dpkg-deb", "--root-owner-group", "-Znone", "--build", root, f"{root}.deb")


def _build(root: Path) -> None:
    host.progress("Building an out-of-tree RDMA stack")
    kernel, tree = kernels.get(KERNEL), root / "tree"
    for name in COPIED:
        shutil.copytree(kernels.source() / name, tree / name)
    (tree / "include/linux").mkdir()
    (tree / "include/linux/compat-2.6.h").write_text(COMPAT_HEADER)
    (tree / "Kbuild").write_text(KBUILD)
    # A feature that the kernel has, and for which our build probes.
    host.run("find", "-name", "*.[ch]", "-exec", "sed", "-i",
             "s/primary_path_inbound/vendor_path_inbound/", "{}", "+", cwd=tree)

    for number, header, structure in ((1, "ib_verbs.h", "ib_device"), (2, "ib_cm.h", "ib_cm_id")):
        _add_member(tree / "include/rdma" / header, structure)
        kernel.kbuild(tree, "KCFLAGS=-g0")
        _package(tree, number, kernel.release)
    shutil.rmtree(tree)


def _built() -> Path:
    return host.cached(f"vendor-{kernels.get(KERNEL).root.name}-"
                       f"{image.digest([Path(__file__)])[:12]}", _build)


def package(number: int) -> Path:
    """Return the Debian package of release 1 or 2."""
    return _built() / f"{number}.deb"


def files(number: int) -> Path:
    """Return a directory with what that package holds."""
    return _built() / str(number)
