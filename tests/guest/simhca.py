# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Simulated adapters, and a subnet of them with static LIDs. See Documentation/simhca.md."""

import itertools
from ipaddress import IPv6Address

from control import Control, Line
from rig import wire
from rig.guest import eventually

CM_CLASS, SA_CLASS = 7, 3
DEFAULT_PKEY, FULL_MEMBER = 0xffff, 0x8000
LINK_LOCAL = 0xfe80 << 112
FIRST_GUID = 0x0200_5e10_0000_0000
# 16 bits of such a LID are not the LID of any port.
EXTENDED_LID_BASE = 0x12_4000

_KINDS = {attribute: kind for kind, attribute in wire.ATTRIBUTES.items()}


class Packet(Line):
    """A line of the log. Its kind is the CM message's, or "SA"; direction is "tx" or "rx"."""

    def __init__(self, line):
        dict.__init__(self, line)
        self.direction = line.kind
        self.kind = _KINDS.get(int.from_bytes(self.mad[16:18]), "UNKNOWN")
        if self.mad[1] != CM_CLASS:
            self.kind = "SA" if self.mad[1] == SA_CLASS else "UNKNOWN"

    body = wire.Packet.body
    field = wire.Packet.field
    local_comm_id = wire.Packet.local_comm_id
    remote_comm_id = wire.Packet.remote_comm_id
    transaction_id = wire.Packet.transaction_id

    @property
    def has_grh(self):
        return "dgid" in self


class Fault:
    def __init__(self, node, name):
        self.node, self.name = node, name

    @property
    def hits(self):
        return self.node.status("fault", name=self.name).hits

    def wait(self, hits=1):
        eventually(lambda: self.hits >= hits, f"{hits} hits of {self.name}")

    def heal(self):
        """Remove the fault, and return its hits."""
        hits = self.hits
        self.node.command("heal", name=self.name)
        return hits


class Port:
    """What static and managed ports share. Each kind has its lid."""

    def __init__(self, device, number):
        self.device, self.number, self.node = device, number, device.node
        self.gid = str(IPv6Address(LINK_LOCAL | device.guid + number))
        self.selector = {"dev": device.name, "port": number}

    def __repr__(self):
        return f"<{self.node.guest.name} {self.device.name}/{self.number}, LID {self.lid}>"

    def path_to(self, other, **fields):
        """Return a path's fields. A hop_limit above 0 asks for a GRH."""
        return {"sgid": self.gid, "dgid": other.gid, "slid": self.lid, "dlid": other.lid, **fields}

    @property
    def counters(self):
        return self.node.status("port", **self.selector)

    def packets(self, kind=None, direction=None, **fields):
        return self.node.packets(kind, direction, **self.selector, **fields)

    def wait_for(self, kind=None, direction=None, count=1, **fields):
        def enough():
            found = self.packets(kind, direction, **fields)
            return found if len(found) >= count else None

        return eventually(enough, f"{count} {kind} at {self}")

    def fault(self, action, kind=None, direction="tx", **options):
        return self.node.fault(action, kind, direction, **self.selector, **options)


class StaticPort(Port):
    def __init__(self, device, number, lid, lmc):
        super().__init__(device, number)
        self.lid, self.lmc = lid, lmc

    def configure(self, **settings):
        """Change up, sm_lid or sm_sl, or reregister, and raise the events."""
        self.node.command("port", **self.selector, **settings)

    def down(self):
        self.configure(up=False)
        self.node.subnet.tell_sa("record", gid=self.gid)

    def up(self):
        self.configure(up=True)
        self.publish()

    def publish(self, **path_fields):
        """Tell every SA of this port; paths to it get this sl, hop_limit, pkey and so on."""
        self.node.subnet.tell_sa("record", gid=self.gid, lid=self.lid, lmc=self.lmc, **path_fields)

    def set_lid(self, lid):
        self.lid = lid
        self.publish()
        self.configure(lid=lid)

    def set_gid(self, index, gid):
        self.node.command("gid", **self.selector, index=index, gid=gid)
        if index == 0:
            self.node.subnet.tell_sa("record", gid=self.gid)
            self.gid = gid
        if gid != "::":
            self.node.subnet.tell_sa("record", gid=gid, lid=self.lid, lmc=self.lmc)

    def set_pkey(self, index, pkey):
        self.node.command("pkey", **self.selector, index=index, pkey=pkey)

    def inject(self, mad, to, **header):
        """Send a MAD in this port's name, past its CM and its faults."""
        self.node.command("inject", **{"slid": self.lid, "dlid": to.lid, **header}, mad=mad)


class Device:
    """Unpacks into its two ports."""

    def __init__(self, node, name, guid, lid, lmc, **options):
        self.node, self.name, self.guid = node, name, guid
        self.ports = [StaticPort(self, number, lid + (number - 1 << lmc), lmc)
                      for number in (1, 2)]
        node.command("add", dev=name, guid=guid, lid=lid, lmc=lmc, **options)
        for port in self.ports:
            port.publish()

    def __iter__(self):
        return iter(self.ports)

    def remove(self):
        self.node.command("remove", dev=self.name)
        for port in self.ports:
            self.node.subnet.tell_sa("record", gid=port.gid)


class Node(Control):
    """simhca in one guest."""

    def __init__(self, subnet, guest):
        super().__init__(guest, "simhca")
        self.subnet = subnet
        self._numbers = itertools.count()
        self._faults = itertools.count()
        self.command("wire", netdev="eth0")
        # Unloading a CM waits for its sends.
        guest.defer(f"cd {self.directory} || exit 0; echo heal >control; echo release >control")

    def add_device(self, lmc=0, opa=False, **quirks):
        """Add sim0, sim1 and so on. An OPA device has extended LIDs."""
        serial = next(self.subnet.serials)
        lid = (serial << 8) + (EXTENDED_LID_BASE if opa else 0)
        device = Device(self, f"sim{next(self._numbers)}", FIRST_GUID + (serial << 8), lid, lmc,
                        opa=opa, **quirks)
        if opa:
            # Only then does ib_sa know that it may ask for OPA paths.
            eventually(lambda: len(self.packets("SA", "rx", dev=device.name)) >= 2,
                       "ib_sa's ClassPortInfo queries")
        return device

    def status(self, kind, **which):
        return next(line for line in self.read("status") if line.kind == kind and line.has(**which))

    @property
    def sa(self):
        return self.status("sa")

    @property
    def held(self):
        return self.status("held")

    def fault(self, action, kind=None, direction="tx", count=1, **options):
        """Drop, repeat, delay, withhold or fail packets of a kind: a CM message, "SA" or "DATA".

        Without a kind, any CM message matches. A count of None has no limit.
        """
        name = f"{action}{next(self._faults)}"
        which = ({"SA": {"class": SA_CLASS}, "DATA": {"data": 1}}.get(kind) or
                 {"attr": kind and wire.ATTRIBUTES[kind]})
        self.command("fault", name=name, action=action, dir=direction, count=count, **which,
                     **options)
        return Fault(self, name)

    def release(self):
        """Let withheld completions and delayed packets go."""
        self.command("release")

    def packets(self, kind=None, direction=None, **fields):
        """Return logged packets, oldest first. Without a kind, return all but the SA's."""
        return [packet for packet in map(Packet, self.read("log"))
                if (packet.kind == kind if kind else packet.kind != "SA") and
                direction in (None, packet.direction) and packet.has(**fields)]


class Subnet:
    """Loads simhca in each guest, and plays the subnet manager. Unpacks into its nodes."""

    def __init__(self, *guests):
        self.serials = itertools.count(1)
        self.nodes = [Node(self, guest) for guest in guests]

    def __iter__(self):
        return iter(self.nodes)

    def add_devices(self, **options):
        """Add one device to each node."""
        return [node.add_device(**options) for node in self.nodes]

    def tell_sa(self, verb, **arguments):
        for node in self.nodes:
            node.command(verb, **arguments)

    def set_sa(self, mode=None, lid=None):
        """Make the SA "answer", "refuse" or stay "silent", or move it."""
        self.tell_sa("sa", mode=mode, lid=lid)

    def clear_logs(self):
        for node in self.nodes:
            node.command("clear_log")
