# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Two guests on Debian's kernel connect through ib_cep and exchange data."""

import sys
import textwrap

from . import RigError, host
from .channel import Process
from .cluster import Cluster
from .guest import Guest


def show(guest: Guest, process: Process) -> None:
    print(f"\n{guest.name}$ {process.command}\n{textwrap.indent(process.output, '  ')}", end="")


def main() -> None:
    cluster = Cluster(tests=False)
    with host.turn_to_run_guests(), cluster:
        host.progress(f"Booting two guests on {cluster.kernel.release}, with soft-RoCE and ib_cep")
        server, client = cluster.guests(2, "ours")

        listener = server.start("cepctl ping --listen")
        listener.wait_for("(?i)listening")
        ping = client.run(f"cepctl ping {server.ipv4} --count 3")
        show(server, listener.kill(15))
        show(client, ping)

        print("\nCM messages on the wire:")
        messages = cluster.switch.messages()
        for message in messages:
            print(f"  {(message.time - messages[0].time) * 1000:8.1f} ms  "
                  f"{message.source} > {message.destination}  {message.kind}")
        print(f"and {len(cluster.switch.messages('DATA'))} packets between the queue pairs.")
        cluster.end_scenario()
    print("\nThe guests connected, exchanged data and disconnected. Times are under emulation.")


if __name__ == "__main__":
    try:
        main()
    except RigError as error:
        sys.exit(str(error))
