# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Kernel callers in a counted guest. Each row yields (case, figures) for the loaded contender."""

import json
import re

from rig import RigError, build

# Each contender's CM, and the module that calls it.
CONTENDERS = {
    "floor": ("none", "cmbench_floor"),
    "ours": ("ours", "cmbench_ib_cm"),
    "native": ("native", "cmbench_native"),
    "stock": ("stock", "cmbench_ib_cm"),
}
COMMAND = "/sys/module/cmbench/parameters/command"
TIMEOUT = 3600
WINDOW = 64
BURST = 10000
# Connections in a sample; it is taken this often, and the median counts.
SAMPLE = 500
REPEATS = 3
SLOW_REQUESTS = (0, 16, 256)
# Outlasts timewait, so that one measurement does not pay for the last. It takes no real time.
SETTLE = "sleep 3"


def build_modules(kernel):
    """Return all modules by name, the benchmark's among them."""
    return build.modules(kernel, True, "CEP_BENCH=1")


def load(guest, contender, peer=None, **parameters):
    """Without a peer, the guest connects to itself."""
    cm, module = CONTENDERS[contender]
    if peer:
        parameters |= {"peer": peer.ipv4, "peer_mac": peer.eth0.mac}
    guest.use_cm(cm)
    guest.insmod("cmbench", local=guest.ipv4, **parameters)
    guest.insmod(module)


def drive(guest, *commands):
    """Run the driver's commands back to back, and return their results."""
    script = " && ".join(f"echo {command} >{COMMAND} && echo $(<{COMMAND})" for command in commands)
    return [json.loads(line) for line in guest.query(script, TIMEOUT).splitlines()]


def cycle(guest, count, window, slow=0):
    guest.query(SETTLE)
    return drive(guest, f"connect {count} {window} {slow}", f"disconnect {count} {window}")


def cost(guest, count, window, repeats=REPEATS):
    runs = sorted((cycle(guest, count, window) for _ in range(repeats)),
                  key=lambda run: sum(half["ns"] for half in run))
    connect, teardown = (half["ns"] / count / 1000 for half in runs[repeats // 2])
    return {"connect_us": connect, "teardown_us": teardown, "total_us": connect + teardown,
            "failed": sum(half["failed"] for run in runs for half in run)}


def handshake(guest, options):
    yield "one at a time", cost(guest, SAMPLE // 2, 1)
    yield f"{WINDOW} in flight", cost(guest, SAMPLE * 2, WINDOW)


def burst(guest, options):
    yield f"{BURST} at once", cost(guest, BURST, BURST, repeats=1)


def slow(guest, options):
    for requests in SLOW_REQUESTS:
        connect, teardown = cycle(guest, 100, 1, requests)
        yield f"{requests} slow requests", {
            "median_us": connect["p50"] / 1000, "worst_us": connect["max"] / 1000,
            "failed": connect["failed"] + teardown["failed"]}


def kernel_bytes(guest):
    meminfo = guest.query(f"{SETTLE}; cat /proc/meminfo")
    return 1024 * sum(map(int, re.findall(r"^(?:Slab|VmallocUsed): *(\d+)", meminfo, re.M)))


def time_to_list(guest, established):
    command = "TIMEFORMAT=%R; { time cepctl list --summary --json | tr -d '\\n'; } 2>&1"
    counts, seconds = guest.query(command, TIMEOUT).rsplit("}", 1)
    if json.loads(counts + "}")["ESTABLISHED"] != established:
        raise RigError(f"cepctl lists {counts}, not {established} established ends")
    return float(seconds)


def ends(guest, options):
    """Both ends of each connection are in the guest. Memory is the growth since the first size."""
    live, first = 0, None
    for size in sorted(options.ends):
        filled, = drive(guest, f"connect {size // 2 - live} {WINDOW} 0")
        live = size // 2
        figures = cost(guest, SAMPLE, WINDOW)
        figures["failed"] += filled["failed"]
        held = kernel_bytes(guest)
        if first:
            figures["bytes_an_end"] = (held - first[1]) / (size - first[0])
        first = first or (size, held)
        if "ib_cep" in guest.loaded_modules():
            figures["list_s"] = time_to_list(guest, 2 * live)
        yield f"{size} live ends", figures
    emptied, = drive(guest, f"disconnect {live} {WINDOW}")
    if emptied["failed"]:
        raise RigError(f"{emptied['failed']} of {live} disconnects failed")
