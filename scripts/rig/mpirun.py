# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Open MPI's mpirun across guests, which have no ssh."""

import itertools

from .channel import Process
from .guest import Guest

PROVIDER_DIRECTORY = "/checkout/build/lib/libfabric"
USE_PROVIDER = "--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include cep"
SERIAL = itertools.count()
# In place of ssh: leaves mpirun's command for the rig to start in the other guest.
AGENT = '#!/bin/sh\nhost=$1; shift\necho "$*" > $0.new.$host && mv $0.new.$host $0.$host\n'


def start(guests: list[Guest], arguments: str) -> tuple[Process, list[Process]]:
    """Return mpirun, in the first guest, and its daemons in the others."""
    first, agent = guests[0], f"/tmp/agent{next(SERIAL)}"
    for guest in guests:
        guest.run(f"cat > {agent}; chmod +x {agent}", stdin=AGENT)
    process = first.start(
        f"mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none "
        f"--mca plm_rsh_agent {agent} --mca plm_rsh_no_tree_spawn 1 --mca routed direct "
        f"--mca oob_tcp_if_include eth1 --leave-session-attached {arguments}")
    for guest in guests[1:]:
        first.wait_until(f"test -e {agent}.{guest.name}")
    return process, [guest.serve(first.read(f"{agent}.{guest.name}")) for guest in guests[1:]]


def hide_kernel_symbols(guest: Guest) -> None:
    """Spare each process that loads libfabric a search of them for GPU drivers."""
    guest.run("mount --bind /dev/null /proc/kallsyms")
    guest.defer("umount /proc/kallsyms")
