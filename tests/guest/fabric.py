# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A subnet that OpenSM manages, for scenarios. See Documentation/simhca.md."""

import re
from types import SimpleNamespace

from rig import subnet
from rig.guest import eventually
from rig.host import parallel
from simhca import Node, Port


class ManagedPort(Port):
    @property
    def lid(self):
        return self.counters.lid

    @property
    def guid(self):
        return self.device.guid + self.number

    def unplug(self):
        self.node.command("cable", **self.selector)

    def plug(self):
        self.node.command("cable", **self.selector, switch_port=subnet.switch_port(self.number))

    def wait_until_active(self):
        eventually(lambda: self.counters.state == "active", f"{self} to be active")


class Host:
    """Stands in for its guest, with ib0's addresses. ib0 is on port, the first of ports."""

    def __init__(self, guest, guests):
        self.guest = guest
        self.ipv4, self.ipv6 = subnet.ipv4(guest), subnet.ipv6(guest)
        adapter = SimpleNamespace(name=subnet.DEVICE, guid=subnet.adapter_guid(guest),
                                  node=Node(None, guest))
        self.ports = [ManagedPort(adapter, number) for number in subnet.PORTS]
        self.port, self.spare = self.ports
        subnet.plug_in(guest, guests)

    def __getattr__(self, name):
        return getattr(self.guest, name)

    def ping(self, address):
        """Wait until the address answers, and so its neighbour entry and path are known."""
        self.wait_until(f"ping -c 1 -W 1 {address}", 30)

    def remove_roce(self):
        """For programs that take the first device."""
        self.run("rdma link delete rxe0")
        self.defer("rdma link add rxe0 type rxe netdev eth0")


class OpenSm:
    """Settings are those of opensm.conf, and partitions the text of partitions.conf."""

    def __init__(self, host, partitions=None, lids=None, **settings):
        files = {"opensm.conf": "".join(f"{key} {value}\n" for key, value in settings.items())}
        options = "--config /tmp/opensm/opensm.conf"
        if partitions:
            files["partitions.conf"] = partitions
            options += " --Pconfig /tmp/opensm/partitions.conf"
        if lids:
            files["guid2lid"] = "".join(f"{port.guid:#018x} {lid:#06x} {lid:#06x}\n\n"
                                        for port, lid in lids.items())
        for name, text in files.items():
            host.run(f"mkdir -p /tmp/opensm && cat >/tmp/opensm/{name}", stdin=text)
        self.process = host.serve(subnet.opensm(host, options))

    def wait_for_subnet(self):
        self.process.wait_for("SUBNET UP")

    @property
    def errors(self):
        """Leaves out that ib_umad has refused a second answer to a repeated query."""
        return re.findall(r".*\bERR (?!5430|4C04).*", self.process.output)

    def kill(self):
        self.process.kill()


class Fabric:
    """Unpacks into its hosts, one for each CM. The first runs OpenSM, with these settings.

    ipoib is ib0's mode, or None. Use it as a context manager: IPoIB must leave its groups
    while there is an SA to answer, or unloading waits for one.
    """

    def __init__(self, cluster, cms, ipoib="datagram", managed=True, **settings):
        self.guests = cluster.guests(len(cms), cms)
        self.hosts = parallel(lambda guest: Host(guest, self.guests), self.guests)
        self.sm, self.ipoib = None, None
        if managed:
            self.start_sm(**settings)
        if managed and ipoib:
            self.start_ipoib(ipoib)

    def __iter__(self):
        return iter(self.hosts)

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        if self.ipoib and not kind:
            parallel(lambda guest: guest.rmmod("ib_ipoib"), self.guests)

    def start_sm(self, host=None, **settings):
        self.sm = OpenSm(host or self.hosts[0], **settings)
        self.sm.wait_for_subnet()

    def start_ipoib(self, mode="datagram"):
        self.ipoib = mode
        parallel(lambda guest: subnet.start_ipoib(guest, mode), self.guests)
        parallel(subnet.wait_for_carrier, self.guests)

    def path_queries(self):
        """How many PathRecord queries all ports have sent, repeats included."""
        return sum(port.counters.path_queries for host in self for port in host.ports)
