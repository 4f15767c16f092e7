# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Under DKMS, ours follows a vendor's RDMA stack, or makes way for the vendor's CM.

The stack is the stand-in of rig/vendor.py. It is for the newer of the image's two kernels.
"""

import pytest

import systems
from installed import cm_of, rping
from systems import disk_guest, plus_vendor, serves_with, with_vendor  # noqa: F401

pytestmark = systems.marks


def is_out_of_tree(node, module):
    return "O" in node.read(f"/sys/module/{module}/taint")


def test_ours_takes_the_place_of_the_vendors_ib_cm(node):
    node.insert(with_vendor("initramfs-tools"))

    node.boot()

    assert serves_with(node) == "ours"
    assert is_out_of_tree(node, "ib_core") and is_out_of_tree(node, "rdma_cm")
    server = node.start("cepctl ping --listen")
    node.wait_until("cepctl list --listening | grep cepctl")
    node.run(f"cepctl ping -c 1 {node.ipv4} && cepctl doctor")
    server.kill()

    node.wait_until("cepctl switch stock")
    assert cm_of(node) == "stock" and is_out_of_tree(node, "ib_cm")
    rping(node)

    # As the vendor's restart script does.
    node.run("cepctl switch ours && rdma link delete rxe0 && for module in rdma_ucm rdma_cm iw_cm "
             "ib_cm rdma_rxe ib_umad ib_uverbs ib_core; do modprobe -r $module; done")
    assert "ib_core" not in node.loaded_modules()


def test_an_upgrade_of_the_vendors_stack_rebuilds_ours(node):
    node.insert(plus_vendor(with_vendor("dracut"), 2))

    node.boot("rig.early")

    assert serves_with(node) == "ours"
    assert is_out_of_tree(node, "rdma_cm")


@pytest.mark.parametrize("before, number, complaint", [
    pytest.param(systems.next_kernel, 1, "ib_cep: disagrees about version", id="ib_core"),
    pytest.param(with_vendor, 2, "was not built to replace", id="ib_cm")])
def test_without_a_rebuild_the_vendors_cm_serves(node, before, number, complaint):
    node.insert(plus_vendor(before("initramfs-tools"), number, rebuild=False))

    node.boot("rig.early")

    assert serves_with(node) == "stock" and is_out_of_tree(node, "ib_cm")
    assert complaint in node.dmesg()
    assert "built for other RDMA modules" in node.run("cepctl doctor", check=False).stdout
    assert "changing nothing" in node.run("cepctl switch ours", check=False).stderr
