# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The modules installed in a guest, without building them there, and what is then loaded."""

import shutil
from functools import cache

from rig import build, host

CONSUMERS = "rdma_ucm rdma_cm ib_cm ib_cep"


@cache
def _stage(kernel):
    """Do what `make install-modules` does with the rig's build, at the host's speed."""
    stage = host.BUILD / f"installed-{kernel.name}"
    tree = stage / "lib/modules" / kernel.release
    shutil.rmtree(stage, ignore_errors=True)
    host.run("make", "install-rules", f"DESTDIR={stage}", cwd=host.CHECKOUT)
    host.run("scripts/install/modules.sh", "install", kernel.release, kernel.headers,
             cwd=build.modules(kernel, True)["ib_cep"].parents[1], DESTDIR=str(stage))

    originals = kernel.root / "lib/modules" / kernel.release
    links = [tree / name for name in ("kernel", "modules.order", "modules.builtin",
                                      "modules.builtin.modinfo")]
    for link in links:
        link.symlink_to(originals / link.name)
    host.run("depmod", "-b", stage, "-C", stage / "etc/depmod.d", kernel.release)
    for link in links:
        link.unlink()
    return stage


def install(cluster, guest):
    shutil.copytree(_stage(guest.kernel), cluster.shared / "stage", dirs_exist_ok=True)
    guest.discard()
    guest.run("cd /shared/stage && cp -r etc usr / && cp -r lib/modules /lib/")


def cm_of(guest):
    """Return "ours", "stock" or "none". Any mixture is a failure."""
    modules = {line.split()[0]: line for line in guest.read("/proc/modules").splitlines()}
    if "ib_cep" in modules:
        assert "ib_cm," in modules["ib_cep"], "ib_cep is loaded without our ib_cm"
        return "ours"
    return "stock" if "ib_cm" in modules else "none"


def as_if_rebooted(guest):
    """A guest forgets its files at a real reboot."""
    guest.run(f"for name in {CONSUMERS}; do "
              "[ ! -e /sys/module/$name/initstate ] || rmmod $name || exit; done")


def rping(guest):
    server = guest.start("rping -s -C 1")
    guest.wait_until("rdma resource show cm_id | grep 'LISTEN.*rping'")
    guest.run(f"rping -c -a {guest.ipv4} -C 1 -V")
    server.wait()
