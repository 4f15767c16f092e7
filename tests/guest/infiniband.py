# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the scenarios share that run libucm on simulated InfiniBand adapters."""

import cep
from simhca import Subnet

SERVICE = 0x1000_0000_0000_0042
PARTITION = 0x8123
QPS_INIT, QPS_RTR = 1, 2
# So that timewait passes quickly.
PACKET_LIFE_US = 16_000


def reach(driver, here, there, service_id=SERVICE, options=None, **fields):
    """Return a new CEP with a path from one port to another, without asking the SA."""
    active = driver.create(**options or {})
    active.set_path(service_id=service_id,
                    path=here.path_to(there, packet_life_us=PACKET_LIFE_US, **fields))
    return active


def port_info(driver, port):
    return driver.port(port.device.name, port.number)


class Pair:
    """A client on the near device, and in another guest a server on the far one.

    here and there are their first ports, spare_here and spare_there their second.
    """

    def __init__(self, cluster, **device_options):
        self.client, self.server = cep.drivers(cluster)
        self.subnet = Subnet(self.client.guest, self.server.guest)
        self.add_devices(**device_options)

    def add_devices(self, **options):
        self.near, self.far = self.subnet.add_devices(**options)
        (self.here, self.spare_here), (self.there, self.spare_there) = self.near, self.far

    def listen(self, service_id=SERVICE, options=None, remote=None, **local):
        return self.server.listen({"service_id": service_id, **local}, options, remote=remote)

    def reach(self, service_id=SERVICE, options=None, **fields):
        return reach(self.client, self.here, self.there, service_id, options, **fields)

    def resolve(self, remote, **arguments):
        """Return a new CEP, and the event that ends its look-up."""
        active = self.client.create()
        reply = active.resolve(remote={"service_id": SERVICE, **remote}, wait=True, check=False,
                               **arguments)
        assert reply.event, f"resolve gave {reply.result}"
        return active, reply.event

    def connect(self, listener, active=None, **arguments):
        """Return both ends of a new connection."""
        active = active or self.reach()
        return active, cep.connect(listener, active, real=False, **arguments)
