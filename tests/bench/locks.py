# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Which of our locks a connection takes, by the debug kernel's lock statistics."""

import re
from collections import Counter

import connbench
from driver import drive, load
from rig import RigError, host
from rows import WINDOW

CPUS = 4
SAMPLE = 4 * WINDOW
# A lock that is defined outside any structure is one for the whole host.
HOST_WIDE = r"^(?:static )?(?:DEFINE_(?:SPINLOCK|RWLOCK|MUTEX|XARRAY\w*|IDA)|DECLARE_RWSEM)\((\w+)"
OF_AN_OBJECT = r"\b(?:spin_lock|mutex|rwlock)_init\((&[^;]+)\);"


def named_in_sources(pattern):
    return {name for path in (host.CHECKOUT / "kernel").rglob("*.c")
            for name in re.findall(pattern, path.read_text(), re.M)}


def acquisitions(guest, work):
    """Return how often each class of lock was taken during work()."""
    guest.run("echo 0 >/proc/lock_stat && echo 1 >/proc/sys/kernel/lock_stat")
    work()
    guest.run("echo 0 >/proc/sys/kernel/lock_stat")
    taken = Counter()
    for name, columns in re.findall(r"^ *(\S+):((?: +[\d.]+){12})$",
                                    guest.read("/proc/lock_stat"), re.M):
        taken[re.sub(r"\.xa_lock|#\d+|/\d+|-[RW]$", "", name)] += int(columns.split()[7])
    return taken


def measure(guest, work):
    taken = acquisitions(guest, work)
    own = {name: taken[name] / SAMPLE for name in sorted(named_in_sources(OF_AN_OBJECT))}
    if not any(own.values()):
        raise RigError("the statistics show none of our locks")
    return {"host_wide": sum(taken[name] for name in named_in_sources(HOST_WIDE)),
            **{name.lstrip("&"): each for name, each in own.items() if each}}


def kernel_caller(guest):
    results = drive(guest, f"connect {SAMPLE} {WINDOW} 0", f"disconnect {SAMPLE} {WINDOW}")
    if any(result["failed"] for result in results):
        raise RigError(f"connections failed: {results}")


def program(guest, options):
    options += f" -m -w {WINDOW}"
    server = connbench.Server(guest, SAMPLE, options)
    connbench.send_req(guest, guest, SAMPLE, options).wait()
    if (tally := server.finish())["ended"] != SAMPLE:
        raise RigError(f"connections failed: {tally}")


def locks(cluster, contenders, options):
    """host_wide is the total for all connections; the other figures are for each."""
    guest = cluster.guest("none", cpus=CPUS)
    for contender in contenders:
        load(guest, contender)
        yield contender, "kernel caller", measure(guest, lambda: kernel_caller(guest))
        if contender == "native":
            yield contender, "program, path given", measure(guest, lambda: program(guest, "-r"))
            # A resolve call does take a host-wide lock, which shows that one would be seen.
            yield contender, "program, each resolved", measure(guest, lambda: program(guest, ""))
    cluster.end_scenario()
