# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Many connections between two hosts of a fabric, by IP address."""

from connbench import next_tally
from rig.guest import eventually


class Storm:
    """Starts at once. The server takes think_ms over each request, which sets a least duration."""

    def __init__(self, server, client, library, count, window=50, think_ms=0):
        self.count = count
        self.server = server.serve(f"exec connbench -n {count} -t {think_ms} serve {library} "
                                   f"{server.ipv4}")
        next_tally(self.server)
        self.client = client.serve(f"exec connbench -n {count} -w {window} connect {library} "
                                   f"{server.ipv4}")

    def _server_tally(self):
        self.server.write("\n")
        return next_tally(self.server)

    def wait_for_progress(self):
        """Return once more connections have been made, with yet more to come."""
        before = self._server_tally()["established"]
        assert before < self.count, "the storm is over too soon"
        eventually(lambda: self._server_tally()["established"] > before, "the storm to go on")

    def finish(self, timeout=120):
        """Return the client's tally."""
        tally = next_tally(self.client, timeout)
        self.client.wait()
        self.server.kill()
        tally["seconds"] = (tally["ended_ns"] - tally["began_ns"]) / 1e9
        return tally
