# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Where ib_cm IDs follow other rules than native CEPs on the same host."""

from errno import EADDRINUSE

import pytest

from cep import Driver, connect, drivers, refused, send_req
from cmpeer import CmPeer
from infiniband import SERVICE, reach
from rig import RigError
from simhca import Subnet
from tiers import checked

pytestmark = pytest.mark.full


@checked
def test_listener_owns_its_service(cluster):
    server, client = drivers(cluster, cm="ours")
    subnet, kernel_user = Subnet(server.guest, client.guest), CmPeer(server.guest)
    old, near = subnet.add_devices()
    wildcard = server.listen({"service_id": SERVICE})
    new = subnet.nodes[0].add_device()

    for device in (old, new):
        with pytest.raises(RigError, match="busy"):
            kernel_user.listen(device, SERVICE)
        send_req(reach(client, near.ports[0], device.ports[0]), real=False)
        wildcard.request(local=dict(lid=device.ports[0].lid))

    kernel_user.listen(new, SERVICE + 1)
    for driver in (server, Driver(server.guest, command="unshare --net cep-driver")):
        with refused(EADDRINUSE):
            driver.listen({"service_id": SERVICE + 1, "gid": new.ports[1].gid})


def test_a_new_device_goes_to_the_namespaces_that_listened(cluster):
    server, client = drivers(cluster, cm="ours")
    guest, wildcard = server.guest, "rdmacm-peer serve tcp 0.0.0.0 {} 8"

    # More containers than a listener keeps track of displace nobody.
    native = server.listen("*:7000")
    guest.serve(f"exec unshare --net {wildcard.format(7000)}").wait_for("listening")
    for _ in range(17):
        container = guest.start(f"exec unshare --net {wildcard.format(7000)}")
        container.wait_for("listening")
        container.kill()
    connect(native, client.reach(server), real=False)

    guest.add_rxe()
    client.guest.add_rxe()
    connect(native, client.resolve(f"{guest.eth1.ipv4}:7000"), real=False)


def test_ids_claim_no_qp_number(cluster):
    driver, = drivers(cluster, 1, cm="ours")
    node, = Subnet(driver.guest)
    kernel_user, (here, there) = CmPeer(driver.guest), node.add_device()
    here.fault("drop", "REQ", count=None)

    kernel_user.connect(here.device, SERVICE, here.path_to(there), qpn=77)
    reach(driver, here, there).connect(qpn=77)
    kernel_user.connect(here.device, SERVICE, here.path_to(there), qpn=77)
    assert [entry.local_qpn for entry in driver.entries()] == [77] * 3
