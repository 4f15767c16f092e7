# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What is built as packages come and go, in images that are not booted."""

import re

import pytest

import systems
from packaged import VERSION, packages, publish
from rig import kernels, vendor

pytestmark = [pytest.mark.full, pytest.mark.time_limit(3600)]

GENERATOR = "initramfs-tools"


@pytest.fixture
def release():
    return kernels.get(vendor.KERNEL).release


def builds(output):
    return re.findall(r"^Building ib-cep for Linux (\S+)", output, re.M)


def same_exports(ours, stock):
    return "diff " + " ".join(f"<(modprobe --show-exports {each} | sort)" for each in (ours, stock))


def test_only_the_vendors_kernel_is_rebuilt_as_its_stack_comes_and_goes(release):
    image = systems.with_vendor(GENERATOR)
    modules = f"/lib/modules/{release}"
    assert builds(systems.next_kernel(GENERATOR).output) == [release]
    assert builds(image.output) == [release]

    output = image.run(f"""
        {same_exports(f"{modules}/updates/dkms/ib-cm.ko*", f"{modules}/updates/dkms/ib_cm.ko")}
        /usr/libexec/ib-cep/dkms-sync
        dpkg --remove vendor-ofed
        {same_exports(f"{modules}/updates/dkms/ib-cm.ko*", f"{modules}/kernel/*/*/*/ib_cm.ko*")}
    """)

    assert builds(output) == [release]


def test_a_vendors_stack_without_headers_keeps_its_cm_until_they_come(release):
    failed, mended = systems.with_vendor(GENERATOR).run(f"""
        mv /usr/src/ofa_kernel /usr/src/aside
        /usr/libexec/ib-cep/dkms-sync
        cat /var/lib/ib-cep/{release}.log
        lsinitramfs /boot/initrd.img-{release}
        echo MENDED
        mv /usr/src/aside /usr/src/ofa_kernel
        /usr/libexec/ib-cep/dkms-sync
        ls /var/lib/ib-cep
        lsinitramfs /boot/initrd.img-{release}
    """).split("MENDED")

    assert "Install the vendor's development package" in failed
    assert "updates/dkms/ib_cm.ko" in failed and "ib_cep.ko" not in failed
    assert "ib_cep.ko" in mended and ".log" not in mended


def test_make_finds_the_vendors_stack(release, tmp_path):
    # Where DKMS builds, for the sake of ccache.
    systems.with_vendor(GENERATOR).run(f"""
        git config --global safe.directory '*'
        git clone /shared/ib-cep /var/lib/dkms/ib-cep/{VERSION}/build
        cd /var/lib/dkms/ib-cep/{VERSION}/build
        make -j2 install-modules KDIR=/lib/modules/{release}/build DESTDIR=/tmp/stage
        {same_exports("/tmp/stage/lib/modules/*/updates/ib-cm.ko",
                      f"/lib/modules/{release}/updates/dkms/ib_cm.ko")}
    """, publish(tmp_path / "ib-cep"))


def test_the_rpm_follows_other_packages_and_leaves_nothing():
    steps = systems.red_hat().run(f"""
        printf '%s\\n' 'Name: headers' 'Version: 1' 'Release: 1' 'Summary: -' 'License: -' \\
            %description - %install 'mkdir -p %{{buildroot}}/usr/src/kernels/1' %files \\
            /usr/src/kernels >/tmp/headers.spec
        rpmbuild --quiet -bb --define '_topdir /tmp/top' /tmp/headers.spec
        change() {{ echo >>$(echo /lib/modules/*/ib-cep/built-for); }}

        rpm --install /tmp/top/RPMS/*/*.rpm; echo STEP
        change; rpm --erase headers; echo STEP
        change; rpm --install /tmp/top/RPMS/*/*.rpm; echo STEP
        rpm --reinstall --nodeps /shared/rpm/ib-cep-dkms-*.rpm; dkms status; echo STEP
        rpm --erase ib-cep-dkms; dpkg --remove ib-cep-tools; echo STEP
        {systems.LEFT_BEHIND}
        lsinitrd /boot/initrd.img-* | grep -o 'ib.cep\\|ib.cm.ko'
    """, packages("rpm")).split("STEP\n")

    assert [len(builds(step)) for step in steps[:4]] == [0, 1, 1, 1], steps
    assert "x86_64: installed" in steps[3]
    assert steps[5] == "ib_cm.ko\n"
