# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Finding a vendor's RDMA stack, in module trees that hold copies of the kernel's modules."""

import os
import re
import shutil

import pytest

from rig import RigError, host, kernels

INSTALL = host.CHECKOUT / "scripts/install"
CORE = "drivers/infiniband/core"


class Root:
    def __init__(self, path):
        self.path = path
        self.kernel = kernels.get(kernels.DEFAULT)
        self.modules = path / "lib/modules" / self.kernel.release
        self.add(f"kernel/{CORE}", "ib_core", "ib_cm", in_tree=True)

    def add(self, directory, *names, in_tree=False):
        originals = self.kernel.root / f"lib/modules/{self.kernel.release}/kernel/{CORE}"
        (self.modules / directory).mkdir(parents=True, exist_ok=True)
        for name in names:
            module = (originals / f"{name.replace('-', '_')}.ko").read_bytes()
            (self.modules / directory / f"{name}.ko").write_bytes(
                module if in_tree else module.replace(b"intree=Y", b"vendor=Y"))
        host.run("depmod", "-b", self.path, "-C", INSTALL / "depmod.conf", self.kernel.release)

    def add_headers(self, name, stale=None):
        tree = self.path / "usr/src" / name.format(os.uname().machine, self.kernel.release)
        tree.mkdir(parents=True)
        versions = (self.kernel.headers / "Module.symvers").read_text()
        (tree / "Module.symvers").write_text(re.sub(rf"\S+(?=\t{stale}\t)", "0x00000001", versions))
        return f"{tree}\n"

    def find(self):
        return host.run(INSTALL / "find-ofed.sh", self.kernel.release, self.path)


@pytest.fixture
def root(tmp_path):
    return Root(tmp_path)


def test_headers_without_the_vendors_modules_are_ignored(root):
    root.add_headers("ofa_kernel/default")

    assert root.find() == ""


def test_the_headers_that_match_the_modules_are_found(root):
    root.add("updates/dkms", "ib_core", "ib_cm")
    for layout in ("ofa_kernel/{1}", "ofa_kernel/{0}/{1}", "ofa_kernel-dkms/{0}/{1}"):
        tree = root.add_headers(layout)
        assert root.find() == tree
        shutil.rmtree(root.path / "usr")

    root.add_headers("ofa_kernel/{0}/{1}", stale="ib_cm_listen")
    root.add_headers("ofa_kernel/{1}", stale="ib_register_client")
    tree = root.add_headers("ofa_kernel/default")
    assert root.find() == tree


def test_without_such_headers_installation_refuses_and_nothing_changes(root):
    root.add("updates/dkms", "ib_core", "ib_cm")
    root.add_headers("ofa_kernel/default", stale="ib_cm_listen")
    before = set(root.path.rglob("*"))

    with pytest.raises(RigError, match="is a vendor's, .* no headers"):
        host.run("make", "-s", "install", f"DESTDIR={root.path}", f"KDIR={root.kernel.headers}",
                 cwd=host.CHECKOUT)

    assert set(root.path.rglob("*")) == before


@pytest.mark.parametrize("ours", ["updates", "updates/dkms", "extra"])
def test_the_name_ib_cm_stays_with_the_kernel_or_goes_to_a_vendor(root, ours):
    def chosen():
        return host.run("modinfo", "-b", root.path, "-k", root.kernel.release, "-n", "ib_cm")

    root.add(ours, "ib-cm")
    assert chosen().endswith(f"/kernel/{CORE}/ib_cm.ko\n")
    for vendors in (f"weak-updates/mlnx-ofa_kernel/{CORE}", f"extra/mlnx-ofa_kernel/{CORE}",
                    "extra", f"updates/{CORE}", "updates", "updates/dkms"):
        root.add(vendors, "ib_cm")
        assert chosen().endswith(f"/{vendors}/ib_cm.ko\n")
