# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What a guest must pass after each scenario, and before it is switched off."""

from . import RigError
from .guest import Guest, eventually

LIST_PROCESSES = r"""for process in /proc/[0-9]*; do
    [[ $process != /proc/1 && $process != /proc/$$ && -e $process/exe ]] || continue
    mapfile -d '' words <$process/cmdline && echo "${process#/proc/}: ${words[*]}"
done 2>/dev/null; true"""

DESCRIBE_SETUP = r"""ip -oneline -batch - <<<$'link\naddress\nroute\nneigh show nud permanent'
echo /sys/class/infiniband/* /run/netns/* /sys/fs/cgroup/*/ "$(</proc/mounts)"
"""

# kmemleak reports only what is 5 s old and looked the same in two scans.
SCAN_FOR_LEAKS = """cd /sys/kernel/debug
echo scan >kmemleak && sleep 5 && echo scan >kmemleak && cat kmemleak"""


def setup_of(guest: Guest) -> str:
    """Describe the state that one scenario could leave behind to surprise the next."""
    return guest.query(DESCRIBE_SETUP)


def check_log(guest: Guest) -> None:
    guest.dmesg()
    if trouble := guest.console.trouble():
        raise RigError(f"{guest.name}'s kernel reported:\n{trouble}")


def check_processes(guest: Guest) -> None:
    try:
        eventually(lambda: not guest.query(LIST_PROCESSES, 30), "processes to end", 5)
    except RigError:
        raise RigError(f"{guest.name} still runs:\n{guest.query(LIST_PROCESSES, 5)}") from None


def check_leaks(guest: Guest) -> None:
    if guest.kernel.name == "debug" and guest.running:
        if leaks := guest.query(SCAN_FOR_LEAKS, 300):
            raise RigError(f"kmemleak on {guest.name}, from this or an earlier scenario:\n"
                           f"{leaks[:8000]}")


def tidy(guest: Guest) -> None:
    """Undo a scenario, and raise RigError if it has done harm."""
    if guest.running and not guest.console.trouble():
        while guest.servants:
            guest.servants.pop().kill()
        check_processes(guest)
        while guest.deferred:
            guest.run(guest.deferred.pop())
        guest.use_cm("none")
        guest.query("shopt -s dotglob; rm -rf /tmp/* /dev/shm/*")
    check_log(guest)
