# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Programs with real QPs, in a counted guest. The rows are called like those of rows.py."""

import re
from statistics import median

import connbench
from driver import PROGRAM, Shell, charge
from rig import RigError
from rows import REPEATS, WINDOW, cost

SAMPLE = 4 * WINDOW
WINDOWS = {"one at a time": 1, f"{WINDOW} in flight": WINDOW}
TRACING = "/sys/kernel/tracing"
# All that either library does with its descriptor, between open and close.
SYSTEM_CALLS = ("ioctl", "read", "write", "poll")


def converse(guest, window, options=""):
    """Return the client's tally and, but for the floor, the server's."""
    server = guest.cm != "none" and connbench.Server(guest, SAMPLE, f"-w {window}")
    client, = charge(guest, PROGRAM, program=f"connbench -g -n {SAMPLE} -w {window} {options} "
                                             f"connect {connbench.LIBRARIES[guest.cm]} "
                                             f"{guest.ipv4}")
    tallies = [client, *([server.finish()] if server else [])]
    if any(tally["ended"] != SAMPLE for tally in tallies):
        raise RigError(f"not all of {SAMPLE} connections ended well: {tallies}")
    return tallies


def microseconds(guest, window, options=""):
    client, *_ = converse(guest, window, options)
    return (client["ns"] + client["deferred_ns"]) / SAMPLE / 1000


def user(guest, options):
    for case, window in WINDOWS.items():
        total = median(microseconds(guest, window) for _ in range(REPEATS))
        if guest.cm == "none":
            mads = cost(guest, SAMPLE, window)["total_us"]
            yield case, {"total_us": total + mads, "verbs_us": total, "mads_us": mads}
        elif guest.cm == "native":
            yield case, {"total_us": total, "path_given_us": microseconds(guest, window, "-r")}
        else:
            yield case, {"total_us": total}


def calls_on_descriptor(guest, tally):
    """A poll names no one descriptor, so each of the process's counts."""
    lines = guest.query(f"cat {' '.join(event_file(call, 'hist') for call in SYSTEM_CALLS)}")
    return sum(map(int, re.findall(
        rf"common_pid: +{tally['pid']}(?:, fd: +{tally['fd']})? }} hitcount: +(\d+)", lines)))


def event_file(call, name):
    return f"{TRACING}/events/syscalls/sys_enter_{call}/{name}"


def set_triggers(guest, prefix=""):
    guest.run(" && ".join(
        f"echo '{prefix}hist:keys=common_pid{'' if call == 'poll' else ',fd'}' "
        f">>{event_file(call, 'trigger')}" for call in SYSTEM_CALLS))


def syscalls(guest, options):
    guest.run(f"[ -d {TRACING}/events ] || mount -t tracefs tracefs {TRACING}")
    for case, window in WINDOWS.items():
        set_triggers(guest)
        client, server = (calls_on_descriptor(guest, tally) for tally in converse(guest, window))
        set_triggers(guest, "!")
        if not client or not server:
            raise RigError("the tracer saw no system call")
        yield case, {"client_calls": client / SAMPLE, "server_calls": server / SAMPLE}


def run_cmtime(guest, connections, port):
    # It makes two completion channels for each QP.
    cmtime = f"ulimit -n {3 * connections + 100}; exec cmtime -p {port}"
    server = guest.start(cmtime)
    guest.wait_until(f"rdma resource show cm_id | grep 'LISTEN.*:{port}'")
    client, = charge(guest, Shell(f"({cmtime} -s {guest.ipv4} -c {connections}) &>/tmp/cmtime"))
    server.kill()
    output = guest.read("/tmp/cmtime")
    steps = {step: float(ms) for step, ms in re.findall(r"^(\w[\w ]*?) *: +([\d.]+)", output, re.M)}
    return {"connect_ms": steps["connect"], "disconnect_ms": steps["disconnect"],
            "all_steps_ms": sum(steps.values()), "end_to_end_ms": client["busy_ns"] / 1e6,
            "failed": len(re.findall("error|failure", output))}


def cmtime(guest, options):
    run_cmtime(guest, 10, 7100)  # fills the guest's file cache
    for port, connections in enumerate(options.cmtime, 7101):
        yield f"{connections} connections", run_cmtime(guest, connections, port)
