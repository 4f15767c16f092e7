# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""An InfiniBand subnet of guests: simulated adapters and switches, OpenSM and IPoIB."""

import shlex
from collections.abc import Sequence

from . import apt
from .guest import MAX_GUESTS, Guest

DEVICE = "sim0"
PORTS = (1, 2)
CONTROL = "/sys/kernel/debug/simhca/control"
FIRST_GUID = 0x0200_5e20_0000_0000
# An emulated guest may take longer over an SMP than OpenSM's 200 ms.
SMP_TIMEOUT_MS = 2000


def number_of(guest: Guest) -> int:
    return int(guest.name.removeprefix("node"))


def adapter_guid(guest: Guest) -> int:
    """Port N's GUID is this plus N."""
    return FIRST_GUID + (number_of(guest) << 8)


def switch_port(port: int) -> int:
    """Where an adapter's port is plugged in. Port N of a switch leads to guest N's."""
    return MAX_GUESTS + port


def ipv4(guest: Guest) -> str:
    return f"203.0.113.{number_of(guest)}"


def ipv6(guest: Guest) -> str:
    return f"2001:db8:2::{number_of(guest)}"


def plug_in(guest: Guest, guests: Sequence[Guest]) -> None:
    """Give a guest that has loaded simhca an adapter, and a switch joined to those of guests."""
    commands = ["wire netdev=eth0", f"switch guid={adapter_guid(guest) + 0xff}",
                f"add dev={DEVICE} guid={adapter_guid(guest)}"]
    commands += [f"cable dev={DEVICE} port={port} switch_port={switch_port(port)}"
                 for port in PORTS]
    commands += [f"trunk switch_port={number_of(other)} peer={other.eth0.mac} "
                 f"peer_port={number_of(guest)}" for other in guests if other is not guest]
    guest.run(f"modprobe ib_umad && for command in {shlex.join(commands)}; do "
              f'echo "$command" >{CONTROL} || exit; done')


def opensm(guest: Guest, options: str = "", directory: str = "/tmp/opensm") -> str:
    """Return the command that runs OpenSM on port 1, with its log on standard output."""
    program = apt.unpacked("opensm") / "usr/sbin/opensm"
    return (f"mkdir -p {directory} && OSM_CACHE_DIR={directory} OSM_TMP_DIR={directory} "
            f"exec {program} --guid {adapter_guid(guest) + 1:#x} --timeout {SMP_TIMEOUT_MS} "
            f"--log_file stdout -d2 {options}")


def start_ipoib(guest: Guest, mode: str = "datagram") -> None:
    """Bring up ib0, on port 1. It has a carrier once it has joined its broadcast group."""
    guest.run(f"""set -e
        modprobe ib_ipoib
        echo {mode} >/sys/class/net/ib0/mode
        ip -batch - <<<'address add {ipv4(guest)}/24 dev ib0
                        address add {ipv6(guest)}/64 dev ib0 nodad
                        link set ib0 up'""")


def wait_for_carrier(guest: Guest, interface: str = "ib0") -> None:
    guest.wait_until(f'[ "$(</sys/class/net/{interface}/operstate)" = up ]')
