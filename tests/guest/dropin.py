# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the scenarios for the drop-in ib_cm share."""

import pytest

from tiers import some

# The server's CM and the client's. Stock to stock shows that a scenario itself is sound.
PAIRS = {"ours-to-ours": ("ours", "ours"), "ours-to-stock": ("stock", "ours"),
         "stock-to-ours": ("ours", "stock"), "stock-to-stock": ("stock", "stock")}


def pairs(*usual, slow=()):
    """Run a scenario for each pair of CMs: see tiers.some()."""
    return pytest.mark.parametrize("cms", some({name: [cms] for name, cms in PAIRS.items()},
                                               usual, slow))


def start_server(guest, command):
    """Start a program as serve() does, and return once it listens through rdma_cm."""
    server = guest.serve(command)
    guest.wait_until("rdma resource show cm_id | grep LISTEN")
    return server


def counters(guest, device="rxe0"):
    """Return the port's CM counters, by names such as "cm_tx_msgs/req"."""
    lines = guest.query(f"cd /sys/class/infiniband/{device}/ports/1 && grep . cm_*/*").split()
    return {name: int(value) for name, value in (line.split(":") for line in lines)}
