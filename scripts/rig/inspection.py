# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What a guest must pass after each scenario, and before it is switched off."""

from . import RigError
from .guest import Guest, eventually

LIST_PROCESSES = r"""for process in /proc/[0-9]*; do
    [ $process != /proc/1 -a $process != /proc/$$ -a -e $process/exe ] || continue
    echo "${process#/proc/}: $(tr '\0' ' ' <$process/cmdline)"
done 2>/dev/null"""

DESCRIBE_SETUP = """ip neigh show nud permanent
ip -o -4 address | sort
cat /proc/mounts /proc/net/if_inet6 /proc/net/route \
    /sys/class/net/*/address /sys/class/net/*/flags /sys/class/net/*/mtu
echo /sys/class/net/* /sys/class/infiniband/* /run/netns/* /sys/fs/cgroup/*/"""

# kmemleak reports only what is 5 s old and looked the same in two scans.
SCAN_FOR_LEAKS = """cd /sys/kernel/debug
echo scan >kmemleak && sleep 5 && echo scan >kmemleak && cat kmemleak"""


def setup_of(guest: Guest) -> str:
    """Describe the state that one scenario could leave behind to surprise the next."""
    return guest.chore(DESCRIBE_SETUP)


def check_log(guest: Guest) -> None:
    guest.dmesg()
    if trouble := guest.console.trouble():
        raise RigError(f"{guest.name}'s kernel reported:\n{trouble}")


def check_processes(guest: Guest) -> None:
    try:
        eventually(lambda: not guest.chore(LIST_PROCESSES, 30), "processes to end", 5)
    except RigError:
        raise RigError(f"{guest.name} still runs:\n{guest.chore(LIST_PROCESSES, 5)}") from None


def check_leaks(guest: Guest) -> None:
    if guest.kernel.name == "debug" and guest.hardware.kmemleak and guest.running:
        guest.leaks = guest.query(SCAN_FOR_LEAKS, 300)
        if guest.leaks:
            raise RigError(f"kmemleak on {guest.name}, from this or an earlier scenario:\n"
                           f"{guest.leaks[:8000]}")


def tidy(guest: Guest) -> None:
    """Undo a scenario, and raise RigError if it has done harm."""
    if guest.running and not guest.console.trouble():
        while guest.servants:
            guest.servants.pop().kill()
        check_processes(guest)
        while guest.deferred:
            guest.run(guest.deferred.pop())
        guest.use_cm("none")
        guest.chore("rm -rf /tmp/* /tmp/.[!.]* /dev/shm/* /dev/shm/.[!.]*")
    check_log(guest)
