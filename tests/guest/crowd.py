# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Users, cgroups and module parameters, and the figures that cep-crowd and cep-race print."""

from control import Line

ALICE, BOB = 1001, 1002


def trusted(user):
    """A prefix for a command of an ordinary user who may make up QP numbers."""
    return (f"setpriv --reuid {user} --regid {user} --clear-groups --inh-caps +net_raw "
            "--ambient-caps +net_raw")


def figures(process, word, timeout=90):
    """Wait for the line that starts with a word, show it, and return its values."""
    line = process.wait_for(f"^{word}.*", timeout)[0]
    print(f"figures: {line}")
    return Line(line)


def tune(guest, **values):
    guest.tune(**values)


def kilobytes(guest, name):
    """A line of /proc/meminfo."""
    return int(guest.query(f"grep '^{name}:' /proc/meminfo").split()[1])


class Cgroup:
    """Put enter before a command to run it inside."""

    def __init__(self, guest, name):
        self.guest, self.path = guest, f"/sys/fs/cgroup/{name}"
        guest.run(f"echo +memory >/sys/fs/cgroup/cgroup.subtree_control && mkdir {self.path}")
        guest.defer(f"rmdir {self.path}")
        self.enter = f"sh -c 'echo 0 >{self.path}/cgroup.procs && exec \"$@\"' sh"

    def slab_bytes(self):
        return int(self.guest.query(f"grep ^slab_unreclaimable {self.path}/memory.stat").split()[1])
