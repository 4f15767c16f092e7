# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One connection to or from each of many mocked hosts: the host's end of farhosts.ko."""

from ipaddress import IPv4Network

from connbench import LIBRARIES
from driver import PROGRAM, charge, drive, growth, price
from rig import RigError

NETWORK = IPv4Network("198.18.0.0/15")
KERNEL_SERVICE = 0x1000
PROGRAM_SERVICE = 0x0106 << 16 | 7000
# What the near end sends for a connect and for a teardown.
MESSAGES = {"client": (2, 1), "server": (1, 1)}
THRESHOLDS = ("cd /proc/sys/net/ipv4/neigh/default; "
              "echo {} >gc_thresh1; echo {} >gc_thresh2; echo {} >gc_thresh3")
DEFAULT_TABLE = THRESHOLDS.format(128, 512, 1024)
ROOMY_TABLE = THRESHOLDS.format(*3 * [NETWORK.num_addresses])

_next_host = 0


def install(guest):
    """Move rxe0 and the guest's address to far0, where they stay whichever CM is loaded."""
    guest.insmod("farhosts")
    guest.boot_modules = guest.loaded_modules()
    guest.run("ip -batch -", stdin=f"""link set eth0 down
        address flush dev eth0
        address add {guest.ipv4}/24 dev far0
        link set far0 up
        route add {NETWORK} dev far0\n""")
    replace_adapter(guest)
    guest.run(ROOMY_TABLE)


def replace_adapter(guest):
    guest.run("rdma link delete rxe0 && rdma link add rxe0 type rxe netdev far0")


def forget(guest):
    """Have the driver connect to its own guest again."""
    drive(guest, "hosts 0 0 0")


def fresh_hosts(count):
    """Return the number of the first of so many that have not been met lately."""
    global _next_host
    first = _next_host if _next_host + count <= NETWORK.num_addresses else 0
    _next_host = first + count
    return first


def connect_each(guest, side, count, window, program=False, known=True, hosts=None):
    """Return the charged connect and teardown, each with its failures and its resends."""
    hosts = hosts or count
    first = fresh_hosts(hosts)
    command = None
    if side == "server":
        steps = [f"accept {window} {PROGRAM_SERVICE if program else KERNEL_SERVICE}", "release"]
        role = f"serve {LIBRARIES[guest.cm]} {guest.ipv4}"
    else:
        steps = [f"connect {count} {window} 0", f"disconnect {count} {window}"]
        role = f"-s -p {hosts} connect {LIBRARIES[guest.cm]} {NETWORK[first]}"
    if program:
        command = f"connbench -m -n {count} -w {window} {role}"
        steps = [*steps, PROGRAM] if side == "server" else [PROGRAM, PROGRAM]
    connect, teardown, *tally = charge(guest, *steps, program=command,
                                       first=[f"hosts {first} {hosts} {hosts if known else 0}"])

    if side == "server":
        established = tally[0]["established"] if program else growth(connect, "passive_ready")
        if established != count - connect["failed"]:
            raise RigError(f"the server has {established} of {count}, but its clients {connect}")
    elif program:
        teardown["failed"] -= connect["failed"]
    for half, needed in zip((connect, teardown), MESSAGES[side]):
        half["resent"] = growth(half, "messages") - needed * (count - connect["failed"])
    return connect, teardown


def figures_of(count, connect, teardown):
    return price(count, connect, teardown) | {"failed": connect["failed"] + teardown["failed"]}
