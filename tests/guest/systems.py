# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Debian nodes at the stages of their life, as images to boot.

A step runs at the host's speed in the image's own root, as in a cluster that boots images.
"""

import re
from functools import cache

import pytest

from installed import cm_of, rping
from packaged import packages
from rig import host, image, kernels, vendor
from rig.disk_guest import DiskGuest, prepared

GENERATORS = ("initramfs-tools", "dracut")
PACKAGES = ("busybox", "ccache", "dkms", "dracut-core", "e2fsprogs", "git", "ibverbs-providers",
            "initramfs-tools-core", "iproute2", "kmod", "libelf1", "libfabric1", "libpmix2",
            "libucx-dev", "linux-base", "man-db", "openssl", "pahole", "rdma-core", "rdmacm-utils",
            "rpm", "systemd-sysv", "udev", "xz-utils", "zstd")
FIRST_KERNEL, NEXT_KERNEL = "6.1", "6.12"
UNPACK_KERNEL = "dpkg --no-triggers --unpack /shared/linux/*.deb"
CONFIGURE = "dpkg --configure --pending"
INSTALL = "dpkg --install /shared/deb/*.deb"
REMOVE = ("dpkg --remove $(dpkg-query -W -f '${source:Package} ${Package}\\n' | "
          "sed -n 's/^ib-cep //p')")
LEFT_BEHIND = ("find /boot /etc/{kernel,*mod*.d} /usr /var/lib/{dkms,ib-cep} -path /usr/share/doc "
               "-prune -o \\( -name '*ib[-_]cep*' -o -name 'cep[c-]*' -o -name 'ib-cm*' \\) "
               "! -path '/etc/kernel/*' -print 2>/dev/null || true")

# The cluster only lends its switch and its turn, and so has the usual kernel.
marks = [pytest.mark.full, pytest.mark.needs_kernel(kernels.DEFAULT), pytest.mark.time_limit(3600)]


def kernel_packages(name):
    suffix = kernels.STOCK[name][1]
    parts = [part for kind in ("image", "headers")
             for part in image.ARCHIVE.dependencies(f"linux-{kind}-{suffix}", "linux-")]
    parts += image.ARCHIVE.dependencies(parts[-1], "linux-(?:compiler|headers|kbuild)")
    return image.download("linux", *parts)


@cache
def fresh(generator):
    """Without ib-cep."""
    build = re.findall(r"^[^#\n]+", (host.CHECKOUT / "scripts/packages/build").read_text(), re.M)
    base = image.debian(*build, *PACKAGES).then("linux", UNPACK_KERNEL,
                                                kernel_packages(FIRST_KERNEL))
    return prepared(base).then(generator, f"dpkg --unpack /shared/generator/*.deb; {CONFIGURE}",
                               image.download("generator", generator))


@cache
def installed(generator):
    return fresh(generator).then("ours", INSTALL, packages("deb"))


@cache
def next_kernel_unpacked(generator):
    return installed(generator).then("next", UNPACK_KERNEL, kernel_packages(NEXT_KERNEL))


@cache
def next_kernel(generator):
    return next_kernel_unpacked(generator).then("configured", CONFIGURE)


@cache
def red_hat():
    """DKMS, depmod and dracut are set up as on RHEL, and the modules come from the RPM."""
    return fresh("dracut").then("rpm", """
        echo ID_LIKE=rhel >>/etc/os-release
        mkdir -p /etc/depmod.d
        echo search updates extra built-in weak-updates >/etc/depmod.d/dist.conf
        dpkg --install /shared/deb/{libucm1,ib-cep-tools}_*.deb
        rpm --install --nodeps /shared/rpm/ib-cep-dkms-*.rpm
    """, packages("deb"), packages("rpm"))


def plus_vendor(system, number, rebuild=True):
    """With that release of the stand-in for a vendor's stack, which is for the next kernel."""
    prevent = "" if rebuild else "touch /etc/dkms/no-autoinstall; "
    return system.then(f"vendor{number}{'' if rebuild else '-unnoticed'}",
                       f"{prevent}dpkg --install /shared/{number}.deb", vendor.package(number))


@cache
def with_vendor(generator):
    return plus_vendor(next_kernel(generator), 1)


@pytest.fixture(name="node")
def disk_guest(cluster):
    guest = DiskGuest(cluster)
    try:
        yield guest
        guest.finish()
    finally:
        print(*map(repr, guest.history[-6:]), guest.console.text()[-3000:], sep="\n")
        guest.power_off()


def serves_with(node):
    """Return the CM, once the boot itself has loaded rdma_ucm and a connection has worked."""
    node.wait_until("grep -qs live /sys/module/rdma_ucm/initstate")
    rping(node)
    return cm_of(node)
