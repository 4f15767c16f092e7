# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Many connections from user space: the host's end of tests/bench/connbench.c."""

import json

from rig.channel import TIMEOUT
from rig.guest import eventually

LIBRARIES = {"none": "verbs", "native": "libucm", "ours": "librdmacm", "stock": "librdmacm"}


def next_tally(process, timeout=TIMEOUT):
    return json.loads(process.wait_for(r"^\{.*", timeout)[0])


def send_req(guest, server, count, options=""):
    """Start a client, with the library that goes with the guest's CM."""
    return guest.start(f"exec connbench -n {count} {options} connect {LIBRARIES[guest.cm]} "
                       f"{server.ipv4}")


class Server:
    def __init__(self, guest, count, options=""):
        self.count = count
        self.process = guest.serve(f"exec connbench -n {count} {options} serve "
                                   f"{LIBRARIES[guest.cm]} {guest.ipv4}")
        next_tally(self.process)

    def tally(self):
        self.process.write("\n")
        return next_tally(self.process)

    def wait_for(self, *outcomes):
        """Wait until these outcomes account for every connection."""
        eventually(lambda: sum(map(self.tally().get, outcomes)) >= self.count,
                   f"{self.count} connections to be {' or '.join(outcomes)}")

    def stop(self):
        """Return the last tally."""
        tally = self.tally()
        self.process.close_stdin()
        self.process.wait()
        return tally

    def finish(self):
        self.wait_for("ended", "failed")
        return self.stop()
