# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Two guests form an InfiniBand subnet under OpenSM, and connect through ib_cep."""

import sys
import textwrap

from . import RigError, apt, build, host, subnet
from .cluster import Cluster
from .guest import Guest

PORT_STATUS = f"ibstat {subnet.DEVICE} 1 | grep -E 'State|lid'"


def show(guest: Guest, command: str, output: str) -> None:
    print(f"\n{guest.name}$ {command}\n{textwrap.indent(output, '  ')}", end="", flush=True)


def run(guest: Guest, command: str) -> None:
    show(guest, command, guest.run(command).output)


def bring_up(guests: list[Guest]) -> None:
    first, last = guests[0], guests[-1]
    host.parallel(lambda guest: guest.insmod("simhca"), guests)
    host.parallel(lambda guest: subnet.plug_in(guest, guests), guests)
    run(last, PORT_STATUS)

    opensm = first.serve(subnet.opensm(first))
    show(first, "opensm &", "".join(opensm.wait_for(f"{news}.*")[0] + "\n" for news in (
        "Entering DISCOVERING", "Entering MASTER", "SUBNET UP")))
    run(last, PORT_STATUS)
    run(last, "ibnodes")

    host.parallel(lambda guest: subnet.start_ipoib(guest, "connected"), guests)
    host.parallel(subnet.wait_for_carrier, guests)


def connect(server: Guest, client: Guest) -> None:
    address = subnet.ipv4(server)
    client.wait_until(f"ping -c 1 -W 1 {address}")
    run(client, f"ping -I ib0 -c 3 -i 0.2 {address}")

    server.serve("cepctl ping --listen").wait_for("(?i)listening")
    run(client, f"cepctl ping {address} --count 3")

    server.serve("rping -s -C 3")
    server.wait_until("rdma resource show cm_id | grep LISTEN")
    run(client, f"rping -c -a {address} -C 3 -S 40 -v -V")


def main() -> None:
    cluster = Cluster(tests=False)
    # simhca is among the test modules; no test program is needed.
    cluster.modules = build.modules(cluster.kernel, True)
    apt.unpacked("opensm")
    with host.turn_to_run_guests(), cluster:
        host.progress(f"Booting two guests on {cluster.kernel.release}, with simulated "
                      "InfiniBand adapters and ib_cep")
        guests = cluster.guests(2, "ours")
        bring_up(guests)
        connect(*guests)
        # IPoIB leaves its groups while the SA is there to answer.
        host.parallel(lambda guest: guest.rmmod("ib_ipoib"), guests)
        cluster.end_scenario()
    print("\nOpenSM, IPoIB and rping ran unchanged, with ib_cep as the CM. "
          "Times are under emulation.")


if __name__ == "__main__":
    try:
        main()
    except RigError as error:
        sys.exit(str(error))
