# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Documentation/install.md, followed on a running node: the packages, and the source from git.

Compiling under emulation is very slow, so the host first compiles the same sources under the
same paths, and the guest's builds find the results in ccache.
"""

import shutil

import systems
from installed import cm_of
from packaged import VERSION, packages, publish
from systems import disk_guest, serves_with  # noqa: F401

pytestmark = systems.marks

SLOW = 1800


def types(node, script):
    result = node.run(f"set -e; TIMEFORMAT=%Rs\ntime {{ {script}\n}}", SLOW)
    print(f"$ {script.strip()}\n{result.output[-1500:]}")
    return result.stdout


def uses_the_installation(node, examples):
    assert cm_of(node) == "stock"
    types(node, "cepctl switch ours; cepctl doctor")
    node.boot("rig.early")
    assert serves_with(node) == "ours"
    assert "60-ib-cep.rules" in types(node, "udevadm test /sys/class/misc/cep 2>&1 | grep MODE")

    types(node, f"""
        cp -r {examples} /tmp/mine
        cd /tmp/mine
        cc -c link.c $(pkg-config --cflags libucm)
        cc server.c link.o -o server $(pkg-config --cflags --libs libucm)
        cc client.c link.o -o client $(pkg-config --cflags --libs libucm) \\
            -Wl,--no-as-needed $(pkg-config --libs ucx) -lucm
        man -w cep_connect cep_job_open cepctl cep-mesh
    """)
    libraries = types(node, "ldd /tmp/mine/client")
    assert "libucm.so.0" in libraries and "libucm.so.1" in libraries
    server = node.start("/tmp/mine/server 7000")
    server.wait_for("listening")
    types(node, f"/tmp/mine/client {node.ipv4} 7000")
    server.wait()

    types(node, """
        make -C /lib/modules/$(uname -r)/build M=/tmp/mine/kernel
        modinfo -F depends /tmp/mine/kernel/*.ko | grep ib_cep
    """)


def is_back_on_stock(node):
    assert cm_of(node) == "ours"
    node.boot("rig.early")
    assert serves_with(node) == "stock"
    assert "ib_cep" not in node.run("dmesg").stdout
    assert types(node, systems.LEFT_BEHIND) == ""


def test_debian_packages(cluster, node):
    systems.installed("initramfs-tools")
    shutil.copytree(packages("deb"), cluster.shared / "deb")
    node.insert(systems.fresh("initramfs-tools"), for_building=True)
    node.boot()
    assert serves_with(node) == "stock"

    assert "failed" not in types(node, f"{systems.INSTALL} 2>&1")
    assert "DKMS" in types(node, "modinfo -F signer ib_cep")
    uses_the_installation(node, "/usr/share/doc/libucm-dev/examples")

    types(node, systems.REMOVE)
    is_back_on_stock(node)


def test_source_from_a_git_url(cluster, node):
    # Where DKMS builds, for the sake of ccache.
    tree = f"/var/lib/dkms/ib-cep/{VERSION}/build"
    build = f"""
        git config --global safe.directory '*'
        git clone file:///shared/ib-cep {tree}
        cd {tree}
        make -j2"""
    image = systems.fresh("dracut")
    image.run(f"{build} KDIR=$(echo /lib/modules/*/build)", publish(cluster.shared / "ib-cep"))
    node.insert(image, for_building=True)
    node.boot()
    assert serves_with(node) == "stock"

    types(node, build)
    types(node, f"""
        cd {tree}
        openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=Newcomer -keyout /tmp/key \\
            -outform DER -out /tmp/certificate
        make install MODULE_KEY=/tmp/key MODULE_CERT=/tmp/certificate
    """)
    assert types(node, "modinfo -F signer ib_cep") == "Newcomer\n"
    uses_the_installation(node, f"{tree}/user/examples")

    types(node, f"make -C {tree} uninstall; rm -r /var/lib/dkms/ib-cep")
    is_back_on_stock(node)
