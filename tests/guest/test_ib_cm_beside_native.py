# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Where ib_cm IDs follow other rules than native CEPs on the same host."""

from errno import EADDRINUSE

import pytest

from cep import Driver, dial, drivers, refused
from cmpeer import CmPeer
from infiniband import SERVICE, reach
from rig import RigError
from simhca import Subnet

pytestmark = pytest.mark.full


def test_listener_owns_its_service_and_takes_a_later_device(cluster):
    server, client = drivers(cluster, cm="ours")
    subnet, kernel_user = Subnet(server.guest, client.guest), CmPeer(server.guest)
    old, near = subnet.add_devices()
    wildcard = server.listen({"service_id": SERVICE})
    new = subnet.nodes[0].add_device()

    with pytest.raises(RigError, match="busy"):
        kernel_user.listen(old, SERVICE)
    listener = kernel_user.listen(new, SERVICE)
    dial(reach(client, near.ports[0], new.ports[1]), real=False)
    listener.next_request()
    dial(reach(client, near.ports[0], old.ports[0]), real=False)
    wildcard.request(local=dict(lid=old.ports[0].lid))

    kernel_user.listen(new, SERVICE + 1)
    for driver in (server, Driver(server.guest, command="unshare --net cep-driver")):
        with refused(EADDRINUSE):
            driver.listen({"service_id": SERVICE + 1, "gid": new.ports[1].gid})


def test_ids_claim_no_qp_number(cluster):
    driver, = drivers(cluster, 1, cm="ours")
    node, = Subnet(driver.guest)
    kernel_user, (here, there) = CmPeer(driver.guest), node.add_device()
    here.fault("drop", "REQ", count=None)

    kernel_user.connect(here.device, SERVICE, here.path_to(there), qpn=77)
    reach(driver, here, there).connect(qpn=77)
    kernel_user.connect(here.device, SERVICE, here.path_to(there), qpn=77)
    assert [entry.local_qpn for entry in driver.entries()] == [77] * 3
