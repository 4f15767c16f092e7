# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Kernel callers in a counted guest. Each row yields (case, figures) for the loaded contender."""

import json

from driver import LATENCY, RESTS, TIMEOUT, attach, charge, detach, drive, middle, price
from rig import RigError

WINDOW = 64
BURST = 10000
# Connections in a sample; it is taken this often, and the median counts.
SAMPLE = 500
REPEATS = 3
SLOW_REQUESTS = (0, 16, 256)
SIMHCA = "/sys/kernel/debug/simhca/control"


def cycle(guest, count, window):
    halves = charge(guest, f"connect {count} {window} 0", f"disconnect {count} {window}")
    return price(count, *halves) | {"failed": sum(half["failed"] for half in halves)}


def cost(guest, count, window, repeats=REPEATS):
    return middle(cycle(guest, count, window) for _ in range(repeats))


def handshake(guest, options):
    yield "one at a time", cost(guest, SAMPLE // 2, 1)
    yield f"{WINDOW} in flight", cost(guest, SAMPLE * 2, WINDOW)


def infiniband(guest, options):
    detach(guest)
    guest.insmod("simhca")
    guest.run(f"echo add dev=sim0 guid=0x02005e1000000100 lid=256 >{SIMHCA}")
    attach(guest, device="sim0")
    cycle(guest, WINDOW, WINDOW)
    yield from handshake(guest, options)
    detach(guest)
    guest.rmmod("simhca")
    attach(guest)


def burst(guest, options):
    yield f"{BURST} at once", cost(guest, BURST, BURST, repeats=1)


def slow(guest, options):
    for requests in SLOW_REQUESTS:
        *_, connect, latency, teardown = drive(guest, *RESTS, f"connect 100 1 {requests}", LATENCY,
                                               "disconnect 100 1")
        yield f"{requests} slow requests", {
            "median_us": latency["p50"] / 1000, "worst_us": latency["max"] / 1000,
            "failed": connect["failed"] + teardown["failed"]}


def time_to_list(guest, established):
    command = "TIMEFORMAT=%R; { time cepctl list --summary --json | tr -d '\\n'; } 2>&1"
    counts, seconds = guest.query(command, TIMEOUT).rsplit("}", 1)
    if json.loads(counts + "}")["ESTABLISHED"] != established:
        raise RigError(f"cepctl lists {counts}, not {established} established ends")
    return float(seconds)


def ends(guest, options):
    """Both ends of each connection are in the guest."""
    live = 0
    for size in sorted(options.ends):
        added = size // 2 - live
        filled, = charge(guest, f"connect {added} {WINDOW} 0")
        live += added
        figures = cost(guest, SAMPLE, WINDOW)
        figures["failed"] += filled["failed"]
        if 2 * added >= BURST:
            figures["bytes_an_end"] = filled["bytes_idle"] / added / 2
        if "ib_cep" in guest.loaded_modules():
            figures["list_s"] = time_to_list(guest, 2 * live)
        yield f"{size} live ends", figures
    emptied, = drive(guest, f"disconnect {live} {WINDOW}")
    if emptied["failed"]:
        raise RigError(f"{emptied['failed']} of {live} disconnects failed")
