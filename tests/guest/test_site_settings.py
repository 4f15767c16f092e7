# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Programs follow what the administrator has set up on the node."""

from cep import Driver

CONFIGFS = "/sys/kernel/config"


def set_default_class(guest, device, value):
    """As cma_roce_tos does it: the directory is gone again afterwards."""
    directory = f"{CONFIGFS}/rdma_cm/{device}"
    guest.run(f"mount -t configfs none {CONFIGFS} && mkdir {directory} && "
              f"echo {value} >{directory}/ports/1/default_roce_tos && "
              f"rmdir {directory} && umount {CONFIGFS}")


def test_default_class_is_read_for_each_port(cluster):
    guest = cluster.guest("ours")
    guest.add_rxe("rxe1", "eth1")
    driver = Driver(guest, user=1000)

    def default_class(local):
        return driver.call("default_traffic_class", local=local).result

    assert default_class(guest.ipv4) == 0
    set_default_class(guest, "rxe0", 104)
    set_default_class(guest, "rxe1", 32)
    assert default_class(guest.ipv4) == default_class(guest.ipv6) == 104
    assert default_class(guest.eth1.ipv4) == 32
    assert default_class(dict(device=driver.port("rxe1").device, port=1)) == 32
    assert default_class("203.0.113.9") == 0

    guest.run("rmmod rdma_ucm")
    assert default_class(guest.ipv4) == 0
