# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""An installed CM: what modprobe loads, the ways back to stock, and cepctl switch."""

import json

import pytest

from installed import as_if_rebooted, cm_of, install, rping
from storage import Nvme, prepare_target
from tiers import needs_debian

UPDATES = "/lib/modules/$(uname -r)/updates"
LOADER = "/usr/local/libexec/ib-cep/load-cm"

pytestmark = needs_debian


def boots_with(guest):
    as_if_rebooted(guest)
    guest.run("modprobe rdma_ucm")
    return cm_of(guest)


def refusal(guest, command):
    before = cm_of(guest), set(guest.loaded_modules())
    result = guest.run(command, check=False)
    assert result.returncode == 1, result.output
    assert (cm_of(guest), set(guest.loaded_modules())) == before
    return result.stderr


def test_a_node_always_has_a_working_cm(cluster):
    guest = cluster.guest("stock")
    install(cluster, guest)
    assert "cepctl switch ours" in refusal(guest, "modprobe ib_cep")
    assert "$ cepctl switch ours" in guest.run("cepctl doctor", check=False).stdout
    assert "rdma_ucm rdma_cm ib_cm" in guest.run("cepctl switch ours --dry-run").stdout
    assert cm_of(guest) == "stock"

    for cm in ("ours", "stock"):
        guest.run(f"cepctl switch {cm}")
        assert cm_of(guest) == cm
        holder = guest.start("exec sleep inf </dev/infiniband/rdma_cm")
        guest.wait_until("grep -qx 1 /sys/module/rdma_ucm/refcnt")
        other = "stock" if cm == "ours" else "ours"
        assert "sleep (process" in refusal(guest, f"cepctl switch {other}")
        assert "already" in guest.run(f"cepctl switch {cm}").stdout
        holder.kill()

    assert boots_with(guest) == "ours"
    guest.run("cepctl doctor")
    rping(guest)

    # What a failed build, half an installation or a stale initramfs leaves.
    for missing in (f"{UPDATES}/ib_cep.ko", f"{UPDATES}/ib-cm.ko", LOADER):
        guest.run(f"mv {missing} /tmp/aside")
        as_if_rebooted(guest)
        refusal(guest, "modprobe ib_cep")
        assert boots_with(guest) == "stock"
        guest.run(f"mv /tmp/aside {missing}")

    guest.run("echo 1 >/sys/module/module/parameters/sig_enforce")
    assert "the switch failed; the CM is stock" in refusal(guest, "cepctl switch ours")
    assert boots_with(guest) == "stock"
    assert "not signed" in guest.run("cepctl doctor", check=False).stdout
    rping(guest)


@pytest.mark.full
@pytest.mark.parametrize("switch", ["module_blacklist", "modprobe.blacklist"])
def test_the_kernel_command_line_gives_stock(cluster, switch):
    guest, = cluster.guests(1, "none", kernel_arguments=f"{switch}=ib_cep")
    install(cluster, guest)

    assert boots_with(guest) == "stock"
    assert "blacklist" in guest.run("cepctl doctor", check=False).stdout
    rping(guest)
    if switch == "modprobe.blacklist":
        guest.run("cepctl switch ours")
    else:
        refusal(guest, "cepctl switch ours")


def upgrade(guest, file="ib_cep"):
    """Install a module that differs from the one that runs, as another source would."""
    old = guest.read(f"/sys/module/{file.replace('-', '_')}/srcversion").strip()
    guest.run(f"LC_ALL=C sed -i s/{old}/{old[::-1]}/ {UPDATES}/{file}.ko")
    assert "another version is installed" in guest.run("cepctl doctor").stdout
    return old[::-1]


@pytest.mark.full
def test_an_upgrade_of_ib_cm_alone(cluster):
    guest = cluster.guest("none")
    install(cluster, guest)
    assert boots_with(guest) == "ours"
    assert "already" in guest.run("cepctl switch ours").stdout

    new_version = upgrade(guest, "ib-cm")
    guest.run("cepctl switch ours")

    assert guest.read("/sys/module/ib_cm/srcversion").strip() == new_version


@pytest.mark.full
def test_switch_and_upgrade_wait_for_nvme(cluster):
    target, guest = cluster.guests(2, "stock")
    install(cluster, guest)
    nvme = Nvme(cluster, target, guest)
    prepare_target(target)
    nvme.start_target()

    def waits_for_nvme(cm):
        nvme.connect()
        reasons = refusal(guest, f"cepctl switch {cm}")
        assert "nvme0 is attached" in reasons and "nvme_rdma has connections" in reasons
        guest.run(f"dd if={nvme.file} of=/dev/null iflag=direct count=1")
        nvme.disconnect()
        guest.wait_until(f"cepctl switch {cm} --dry-run")
        assert json.loads(guest.run(f"cepctl switch {cm} --json").stdout)["result"] == "switched"
        assert cm_of(guest) == cm and "nvme_rdma" in guest.loaded_modules()

    waits_for_nvme("ours")
    new_version = upgrade(guest)
    waits_for_nvme("ours")
    assert guest.read("/sys/module/ib_cep/srcversion").strip() == new_version
    waits_for_nvme("stock")
    nvme.connect()
    nvme.disconnect()
    assert "module nvmet_rdma is in use" in refusal(target, "cepctl switch ours")


@pytest.mark.full
def test_racing_loads_give_ours_and_a_broken_upgrade_stock(cluster):
    guest = cluster.guest("none")
    install(cluster, guest)
    for _ in range(2):
        as_if_rebooted(guest)
        guest.run("echo rdma_ucm ib_cep rdma_cm ib_cm | xargs -n 1 -P 4 modprobe")
        assert cm_of(guest) == "ours"

    upgrade(guest)
    guest.run(f"truncate -s 1000 {UPDATES}/ib-cm.ko")

    result = guest.run("cepctl switch ours", check=False)

    assert result.returncode == 1 and "the CM is stock" in result.stderr
    rping(guest)
