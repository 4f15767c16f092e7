# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Which CM a node has after a real boot, with either kind of initramfs."""

import shutil
from functools import cache

import pytest

import systems
from packaged import RELEASE_VERSION, VERSION, packages, release
from rig import kernels
from storage import Nvme, prepare_target
from systems import disk_guest, serves_with  # noqa: F401

pytestmark = systems.marks
either_generator = pytest.mark.parametrize("generator", systems.GENERATORS)

VERSIONS = "cat /sys/module/ib_{cep,cm}/version"


@cache
def unsupported_kernel(generator):
    """Its ib_cm seems to export something that ours does not."""
    return systems.next_kernel_unpacked(generator).then("unsupported", f"""
        printf '0x1\\tib_cm_novelty\\tdrivers/infiniband/core/ib_cm\\tEXPORT_SYMBOL\\t\\n' \\
            >>/lib/modules/{kernels.get(systems.NEXT_KERNEL).release}/build/Module.symvers
        {systems.CONFIGURE}
    """)


@cache
def released(generator):
    return systems.fresh(generator).then("released", systems.INSTALL, release() / "deb")


@cache
def upgraded(generator):
    return released(generator).then("upgraded", systems.INSTALL, packages("deb"))


@cache
def removed(generator):
    return systems.next_kernel(generator).then("removed", systems.REMOVE)


def doctor(node):
    return node.run("cepctl doctor", check=False).stdout


@either_generator
def test_the_root_file_system_is_on_nvme_over_rdma(cluster, node, generator):
    node.insert(systems.installed(generator))
    target = cluster.guest("stock")
    nvme = Nvme(cluster, target, node)
    (cluster.shared / "nvme.img").unlink()
    (cluster.shared / "nvme.img").hardlink_to(node.disk)
    prepare_target(target)
    nvme.start_target()

    node.boot(f"rig.nvme=transport=rdma,traddr={target.ipv4},trsvcid={nvme.PORT},nqn={nvme.NAME},"
              "nr_io_queues=1,queue_size=16,keep_alive_tmo=60", attached=False)

    assert node.run("findmnt -no SOURCE /").stdout.startswith("/dev/nvme")
    assert serves_with(node) == "ours"
    assert node.run(f"cepctl list | grep -c 'ESTABLISHED.*{target.ipv4}'").stdout == "2\n"
    assert "nvme0 is attached" in node.run("cepctl switch stock", check=False).stderr
    node.run("cepctl doctor && sync")


@either_generator
def test_a_new_kernel_gets_ours(node, generator):
    node.insert(systems.next_kernel(generator))

    # Under initramfs-tools, rdma-core's unit is then the first to ask for a CM.
    node.boot("rig.early" if generator == "dracut" else "")

    assert node.run("uname -r").stdout.startswith(systems.NEXT_KERNEL)
    assert serves_with(node) == "ours"
    node.run("cepctl doctor")


@either_generator
def test_a_kernel_for_which_the_build_fails_comes_up_on_stock_and_says_why(node, generator):
    image = unsupported_kernel(generator)
    assert "will run on the stock CM" in image.output
    assert image.run("dpkg --audit") == ""
    node.insert(image)

    node.boot("rig.early")

    assert node.run("uname -r").stdout.startswith(systems.NEXT_KERNEL)
    assert serves_with(node) == "stock"
    assert "ib_cep: not installed for this kernel; loading the stock ib_cm" in node.dmesg()
    assert ("its build for this kernel failed. error: the ib_cm of this kernel exports symbols "
            "that ours lacks: ib_cm_novelty") in doctor(node)


@either_generator
def test_an_upgrade_from_the_release(node, generator):
    image = upgraded(generator)
    assert RELEASE_VERSION not in image.run("dkms status; ls /usr/src /var/lib/dkms/ib-cep")
    node.insert(image)

    node.boot("rig.early")

    assert serves_with(node) == "ours"
    assert node.run(VERSIONS).stdout.split() == [VERSION] * 2
    assert "version is installed" not in node.run("cepctl doctor").stdout


def test_the_tools_work_with_the_module_of_the_release_or_say_why_not(node, tmp_path):
    """As between an upgrade and the next boot."""
    node.insert(released("initramfs-tools"))
    initramfs = shutil.copy(node.boot_file("initrd.img"), tmp_path)
    node.insert(upgraded("initramfs-tools"))

    node.boot("rig.early", initramfs=initramfs)

    assert serves_with(node) == "ours"
    assert node.run(VERSIONS).stdout.split() == [RELEASE_VERSION] * 2
    assert f"older than cepctl {VERSION}" in node.run("cepctl doctor").stdout
    node.run("cepctl ports && cepctl stats && cepctl report")
    holder = node.start(f"rping -s -p 7000 & sleep 2; rping -c -a {node.ipv4} -p 7000")
    node.wait_until("cepctl list | grep ESTABLISHED", 30)
    for command in ("history", "stats --peers", "kill --all", "ping --listen",
                    f"ping {node.ipv4}", f"probe {node.ipv4}"):
        refused = node.run(f"cepctl {command}", check=False)
        assert refused.returncode and "that runs is too old" in refused.output, refused
    holder.kill()
    assert "that runs is too old" in node.run("cep-mesh --method cm", check=False).stderr
    node.run("cep-mesh")

    node.wait_until("cepctl switch ours", 30)
    assert node.run(VERSIONS).stdout.split() == [VERSION] * 2
    node.run("cepctl history")


@either_generator
def test_removal(node, generator):
    image = removed(generator)
    lister = "lsinitrd" if generator == "dracut" else "lsinitramfs"
    assert image.run(systems.LEFT_BEHIND) == ""
    contents = image.run(f"for file in /boot/initrd.img-*; do {lister} $file; done")
    assert contents.count("/ib_cm.ko") == 2 and "cep" not in contents.replace("except", "")
    node.insert(image)

    node.boot("rig.early")

    assert serves_with(node) == "stock"


def test_the_rpm(node):
    node.insert(systems.red_hat())

    node.boot("rig.early")

    assert serves_with(node) == "ours"
    assert "/extra/ib_cep.ko" in node.run("modinfo -n ib_cep").stdout
    node.run("cepctl doctor")
