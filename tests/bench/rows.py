# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The measurements. Each yields (case, figures) for the contender that its guests have loaded."""

import json
import re

from rig import RigError

COMMAND = "/sys/module/cmbench/parameters/command"
TIMEOUT = 3600
WINDOW = 64
BURST = 10000
# Connections in a sample; it is taken this often, and the median counts.
SAMPLE = 500
REPEATS = 3
LOSS_SAMPLE = 1000
SLOW_REQUESTS = (0, 16, 256)
# Outlasts timewait, so that one measurement does not pay for the last. It takes no real time.
SETTLE = "sleep 3"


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
        yield f"{size} live ends", figures
    emptied, = drive(guest, f"disconnect {live} {WINDOW}")
    if emptied["failed"]:
        raise RigError(f"{emptied['failed']} of {live} disconnects failed")


def run_cmtime(guest, connections, port):
    server = guest.start(f"exec cmtime -p {port}")
    guest.wait_until(f"rdma resource show cm_id | grep 'LISTEN.*:{port}'")
    output = guest.run(f"cmtime -s {guest.ipv4} -p {port} -c {connections}", TIMEOUT).output
    server.kill()
    steps = {step: float(ms) for step, ms in re.findall(r"^(\w[\w ]*?) *: +([\d.]+)", output, re.M)}
    return {"connect_ms": steps["connect"], "disconnect_ms": steps["disconnect"],
            "all_steps_ms": sum(steps.values()), "failed": len(re.findall("error|failure", output))}


def cmtime(guest, options):
    run_cmtime(guest, 10, 7000)  # fills the guest's file cache
    for port, connections in enumerate(options.cmtime, 7001):
        yield f"{connections} connections", run_cmtime(guest, connections, port)


def loss(client, switch, options):
    drive(client, "connect 20 1 0", "disconnect 20 1")  # finds the neighbours
    for percent in options.loss:
        rule = switch.lose(percent / 100)
        connect, teardown = drive(client, f"connect {LOSS_SAMPLE} 1 0",
                                  f"disconnect {LOSS_SAMPLE} 1")
        switch.heal()
        if percent and not rule.hits:
            raise RigError("the switch dropped nothing")
        yield f"{percent:g}% loss", {
            "median_ms": connect["p50"] / 1e6, "p99_ms": connect["p99"] / 1e6,
            "failed": connect["failed"], "failed_disconnects": teardown["failed"],
            "dropped": rule.hits}
