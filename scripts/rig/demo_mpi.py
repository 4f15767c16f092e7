# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Debian's Open MPI runs a program across two guests, over the libfabric provider."""

import sys

from . import RigError, build, host, mpirun
from .cluster import Cluster
from .demo_ib import run, show
from .guest import Guest

RANKS = 4
INSTALL = f"install -D -t /usr/lib/x86_64-linux-gnu/libfabric {mpirun.PROVIDER_DIRECTORY}/*-fi.so"


def greet(guests: list[Guest]) -> None:
    first = guests[0]
    for guest in guests:
        guest.run(f"{INSTALL} && touch /tmp/hold")
    run(first, "fi_info -p cep")

    hosts = ",".join(f"{guest.name}:{RANKS // len(guests)}" for guest in guests)
    arguments = f"{mpirun.USE_PROVIDER} --host {hosts} -n {RANKS} mpi-hello /tmp/hold"
    job, daemons = mpirun.start(guests, arguments)
    show(first, f"mpirun {arguments} &",
         "".join(sorted(job.wait_for(".* has heard .*")[0] + "\n" for _ in range(RANKS))))
    for guest in guests:
        run(guest, "cepctl list")
        connections = guest.run("cepctl list | grep -ci established").stdout.strip()
        if connections != str((RANKS // 2) ** 2):
            raise RigError(f"{guest.name} has {connections} connections")
    for guest in guests:
        guest.run("rm /tmp/hold")
    job.wait()
    for daemon in daemons:
        daemon.wait(check=False)


def main() -> None:
    cluster = Cluster(tests=False)
    build.make("user", "build/tests/bin/mpi-hello")
    with host.turn_to_run_guests(), cluster:
        host.progress(f"Booting two guests on {cluster.kernel.release}, with soft-RoCE and ib_cep")
        greet(cluster.guests(2, "ours"))
        cluster.end_scenario()
    print("\nOpen MPI and libfabric ran unchanged. Each rank has a connection to the two ranks "
          "of the other guest,\nand shares memory with the one beside it.")


if __name__ == "__main__":
    try:
        main()
    except RigError as error:
        sys.exit(str(error))
