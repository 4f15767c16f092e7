# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Documentation/install.md, followed in a guest: the packages, and the source from a git URL.

Compiling under emulation is very slow, so the host first compiles the same sources
under the same paths, and the guest's builds find the results in ccache.
"""

import re
import shutil

import pytest

from installed import as_if_rebooted, cm_of, rping
from rig import host, kernels

KERNEL = "6.12"
pytestmark = [pytest.mark.extra, pytest.mark.needs_kernel(KERNEL), pytest.mark.time_limit(3600)]

SLOW = 1800
DKMS_TREE = host.CACHE / "dkms"
VERSION = re.search(r'CEP_VERSION "(.*)"', (host.CHECKOUT / "kernel/version.h").read_text())[1]
LATER_VERSION = f"{VERSION}.1"
BUILD_PATH = DKMS_TREE / "ib-cep" / VERSION / "build"
INITRAMFS_PACKAGES = ("initramfs-tools-core", "klibc-utils", "libklibc", "udev")
ENVIRONMENT = {
    "PATH": "/usr/lib/ccache:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
    "LD_LIBRARY_PATH": "",
    "CCACHE_DIR": str(host.CACHE / "ccache"),
    "CCACHE_SLOPPINESS": "file_stat_matches,include_file_ctime,include_file_mtime,locale",
}


def publish(repository):
    """Commit the checkout as it is now to a new repository."""
    names = host.run("git", "-c", "safe.directory=*", "ls-files", "--cached", "--others",
                     "--exclude-standard", cwd=host.CHECKOUT).splitlines()
    for name in names:
        if (host.CHECKOUT / name).exists():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(host.CHECKOUT / name, repository / name)
    host.run("sh", "-c", "git init -q && git add -A && "
             "git -c user.name=test -c user.email=test@localhost commit -qm Snapshot",
             cwd=repository)


def set_version(tree, version):
    host.run("sed", "-i", f'/CEP_VERSION/s/".*"/"{version}"/', tree / "kernel/version.h")


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository of the sources, whose objects are in ccache."""
    repository = tmp_path_factory.mktemp("ib-cep")
    kernel = kernels.get(KERNEL)
    publish(repository)
    try:
        shutil.rmtree(DKMS_TREE, ignore_errors=True)
        for version, goal in ((VERSION, "all"), (LATER_VERSION, "modules")):
            tree = DKMS_TREE / "ib-cep" / version / "build"
            host.run("git", "clone", repository, tree)
            set_version(tree, version)
            host.run("make", f"-j{host.CPUS}", f"KDIR={kernel.headers}", goal, cwd=tree,
                     **ENVIRONMENT)
    finally:
        shutil.rmtree(DKMS_TREE)
    return repository


def build_packages(tree, directory):
    host.run("make", "deb", cwd=tree)
    directory.mkdir()
    for package in tree.glob("build/deb/*.deb"):
        if "dbgsym" not in package.name:
            shutil.copy(package, directory)


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    """A directory with this version's packages in deb, and a later one's in later."""
    directory = tmp_path_factory.mktemp("packages")
    build_packages(host.CHECKOUT, directory / "deb")
    tree = tmp_path_factory.mktemp("later")
    publish(tree)
    set_version(tree, LATER_VERSION)
    build_packages(tree, directory / "later")
    return directory


class Newcomer:
    """A guest with the kernel's headers and the stock CM, whose paths lead to no checkout."""

    def __init__(self, cluster):
        self.guest, = cluster.guests(1, "stock", memory=3072)
        self.guest.discard()
        # Indexing the modules that no scenario needs would take minutes.
        self.run(f"""
            cd /lib/modules/$(uname -r)
            ln -sfn {cluster.kernel.headers} build
            mkdir /tmp/few
            (cd kernel && cp -r --parents drivers/infiniband/core fs/configfs /tmp/few)
            mount --bind /tmp/few kernel
            mkdir -p {DKMS_TREE}
        """)

    def run(self, script):
        settings = " ".join(f"{name}={value}" for name, value in ENVIRONMENT.items())
        result = self.guest.run(f"set -e; export {settings}; TIMEFORMAT=%Rs\ntime {{ {script}\n}}",
                                SLOW)
        print(f"$ {script.strip()}\n{result.output[-1500:]}")
        return result.stdout

    def uses_the_installation(self, examples):
        assert cm_of(self.guest) == "stock"
        self.run("cepctl switch ours; cepctl doctor")
        as_if_rebooted(self.guest)
        self.run("modprobe rdma_ucm")
        assert cm_of(self.guest) == "ours"
        rping(self.guest)

        self.run(f"""
            cp -r {examples} /tmp/mine
            cd /tmp/mine
            cc -c link.c $(pkg-config --cflags libucm)
            cc server.c link.o -o server $(pkg-config --cflags --libs libucm)
            cc client.c link.o -o client $(pkg-config --cflags --libs libucm) \\
                -Wl,--no-as-needed $(pkg-config --libs ucx) -lucm
            man -w cep_connect cep_job_open cepctl cep-mesh
        """)
        libraries = self.run("ldd /tmp/mine/client")
        assert "libucm.so.0" in libraries and "libucm.so.1" in libraries
        assert "/checkout" not in libraries
        server = self.guest.start("LD_LIBRARY_PATH= /tmp/mine/server 7000")
        server.wait_for("listening")
        self.run(f"/tmp/mine/client {self.guest.ipv4} 7000")
        server.wait()

        self.run("""
            cd /lib/modules/$(uname -r)
            make -C build M=/tmp/mine/kernel
            test "$(modinfo -F depends /tmp/mine/kernel/*.ko | grep -c ib_cep)" = 1
        """)

    def is_back_on_stock(self):
        assert cm_of(self.guest) == "ours"
        as_if_rebooted(self.guest)
        self.run("modprobe rdma_ucm")
        assert cm_of(self.guest) == "stock"
        rping(self.guest)
        assert self.run("""
            find /lib/modules/$(uname -r) /etc/{modprobe,depmod}.d /lib/{modprobe,depmod}.d \\
                /usr/{,local/}{libexec,bin} -maxdepth 3 -name '*ib[-_]cep*' -o -name 'cep[c-]*' \\
                -o -name 'ib-cm*' 2>/dev/null || true
        """) == ""

    def initramfs_gives(self):
        """Run the initramfs's own modprobe, with its own files."""
        as_if_rebooted(self.guest)
        self.run("""
            unshare --mount sh -ec 'cd /tmp/initramfs
                for each in proc sys dev; do mkdir -p $each; mount --bind /$each $each; done
                chroot . /sbin/modprobe rdma_ucm'
        """)
        return cm_of(self.guest)


def test_debian_packages(repository, packages, cluster):
    shutil.copytree(packages, cluster.shared, dirs_exist_ok=True)
    host.run("apt-get", "download", "dkms", *INITRAMFS_PACKAGES, cwd=cluster.shared)
    node = Newcomer(cluster)
    node.run(f"""
        # dpkg would read the file list of each of the host's packages, every time.
        mkdir -p /tmp/dpkg/info
        tar -C /var/lib -c --exclude=dpkg/info dpkg | tar -C /tmp -x
        cp /var/lib/dpkg/info/{{format,libucx*,libibverbs*,librdmacm*}} /tmp/dpkg/info
        for package in $(dpkg-query -W -f '${{binary:Package}} '); do
            : >>/tmp/dpkg/info/$package.list
        done
        mount --bind /tmp/dpkg /var/lib/dpkg
        dpkg -i /shared/dkms_*.deb
        echo dkms_tree={DKMS_TREE} >>/etc/dkms/framework.conf
        rm -rf /var/lib/dkms
        ln -s {DKMS_TREE} /var/lib/dkms
    """)

    assert "is a vendor's" in node.run("""
        cd /lib/modules/$(uname -r)
        install -D -t updates kernel/drivers/infiniband/core/ib_core.ko
        depmod
        if dpkg -i /shared/deb/ib-cep-dkms_*.deb 2>&1; then exit 1; fi
        test ! -e /lib/modprobe.d/ib-cep.conf
        rm -r updates
        depmod
    """)

    node.run("dpkg -i /shared/deb/*.deb || { cat /var/lib/dkms/*/*/build/make.log; false; }")
    assert "DKMS" in node.run("modinfo -F signer ib_cep")
    node.uses_the_installation("/usr/share/doc/libucm-dev/examples")

    node.run("dpkg -i /shared/later/*.deb")
    assert node.run("cat /sys/module/ib_{cep,cm}/version").split() == [VERSION] * 2
    assert "another version is installed" in node.run("cepctl doctor")
    node.run("cepctl switch ours")
    assert node.run("cat /sys/module/ib_{cep,cm}/version").split() == [LATER_VERSION] * 2
    rping(node.guest)

    node.run(f"""
        for package in /shared/{{{",".join(INITRAMFS_PACKAGES)}}}_*.deb; do
            dpkg-deb --fsys-tarfile $package | tar -x --keep-directory-symlink -C /
        done
        echo MODULES=list BUSYBOX=n COMPRESS=gzip >/etc/initramfs-tools/conf.d/small
        echo rdma_ucm >/etc/initramfs-tools/modules
    """)
    assert "60-ib-cep.rules" in node.run("udevadm test /sys/class/misc/cep 2>&1 | grep MODE")
    node.run("mkinitramfs -o /tmp/initrd; unmkinitramfs /tmp/initrd /tmp/initramfs")
    assert node.initramfs_gives() == "ours"

    node.run("dpkg --remove $(cd /shared/deb; ls *.deb | sed 's/_.*//')")
    node.is_back_on_stock()
    assert node.initramfs_gives() == "ours"
    node.run("rm /tmp/initramfs/usr/libexec/ib-cep/load-cm")
    assert node.initramfs_gives() == "stock"


def test_source_from_a_git_url(repository, cluster):
    shutil.copytree(repository / ".git", cluster.shared / "ib-cep")
    node = Newcomer(cluster)

    node.run(f"""
        git config --global safe.directory '*'
        git clone file:///shared/ib-cep {BUILD_PATH}
        cd {BUILD_PATH}
        make -j2
    """)
    node.run(f"""
        cd {BUILD_PATH}
        openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=Newcomer -keyout /tmp/key \\
            -outform DER -out /tmp/certificate
        make install MODULE_KEY=/tmp/key MODULE_CERT=/tmp/certificate
    """)
    assert node.run("modinfo -F signer ib_cep") == "Newcomer\n"
    node.uses_the_installation(BUILD_PATH / "user/examples")

    node.run(f"make -C {BUILD_PATH} uninstall")
    node.is_back_on_stock()
