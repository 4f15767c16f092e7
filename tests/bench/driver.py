# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The host's end of cmbench: loading a contender, running commands and charging for them."""

import json
import re

from rig import build

# Each contender's CM, and the module that calls it.
CONTENDERS = {
    "floor": ("none", "cmbench_floor"),
    "ours": ("ours", "cmbench_ib_cm"),
    "native": ("native", "cmbench_native"),
    "stock": ("stock", "cmbench_ib_cm"),
}
PARAMETERS = "/sys/module/cmbench/parameters"
COMMAND = f"{PARAMETERS}/command"
TIMEOUT = 3600
# Together they outlast timewait and all that a CM puts off. They take almost no real time.
RESTS = ("rest 5", "rest 55")
# Steps besides the driver's commands: a line to the program, and the last command's latencies.
PROGRAM, LATENCY = "program", "latency"

# Built-ins only, and no output before the end: a counted guest's clock leaps while it waits for
# the host. Every step costs the same.
SCRIPT = f"""set -e
files=({PARAMETERS}/busy /proc/meminfo /sys/module/@(farhosts|slowhandles)/parameters/counts)
note() {{ notes+=("$1"); for file in "${{files[@]}}"; do notes+=("$(<$file)"); done; notes+=(--); }}
drive() {{ echo "$*" >{COMMAND}; note "$(<{COMMAND})"; }}
{LATENCY}() {{ note "$(<{PARAMETERS}/latency)"; }}
{PROGRAM}() {{ echo >&"${{COPROC[1]}}"; read -r -u "${{COPROC[0]}}"; note "$REPLY"; }}
"""


class Shell(str):
    """A step that is a shell command."""


def build_modules(kernel):
    """Return all modules by name, the benchmark's among them."""
    return build.modules(kernel, True, "CEP_BENCH=1")


def attach(guest, **parameters):
    """Load the driver, and the caller that goes with the guest's CM."""
    guest.insmod("cmbench", local=guest.ipv4, **parameters)
    guest.insmod(dict(CONTENDERS.values())[guest.cm])


def detach(guest):
    guest.rmmod(dict(CONTENDERS.values())[guest.cm], "cmbench")


def load(guest, contender, peer=None, **parameters):
    """Without a peer, the guest connects to itself."""
    if peer:
        parameters |= {"peer": peer.ipv4, "peer_mac": peer.eth0.mac}
    guest.use_cm(CONTENDERS[contender][0])
    attach(guest, **parameters)


def spell(step):
    if isinstance(step, Shell):
        return f"{step}\nnote '{{}}'"
    return step if step in (PROGRAM, LATENCY) else f"drive {step}"


def parse(notes):
    memory = re.findall(r"^(?:Slab|VmallocUsed): *(\d+)", notes, re.M)
    result = {"kernel_bytes": 1024 * sum(map(int, memory))}
    for line in re.findall(r"^\{.*", notes, re.M):
        result |= json.loads(line)
    if "began_ns" in result:
        result["ns"] = result["ended_ns"] - result["began_ns"]
    return result


def drive(guest, *steps, program=None):
    """Run steps back to back, and return each one's result with the counts that follow it.

    A program prints a line when it is ready and for each line of input, and ends with its input.
    """
    start = [f"coproc {program}", 'pid=$! input=${COPROC[1]}; read -r -u "${COPROC[0]}"']
    stop = ["exec {input}>&-; wait $pid"]
    lines = ["shopt -s extglob", SCRIPT, *(start if program else []), *map(spell, steps),
             *(stop if program else []), r'printf "%s\n" "${notes[@]}"']
    process = guest.run("\n".join(lines), TIMEOUT)
    return [parse(notes) | {"stderr": process.stderr}
            for notes in process.stdout.split("--\n")[:-1]]


def charge(guest, *steps, first=(), program=None):
    """Like drive(), with rests. Each result also has all the work that its step caused, the part
    of it that came afterwards, and the growth of memory, at once and after the first rest.

    What the guest does when it has nothing to do is measured as well, and taken off.
    """
    quiet = ("rest 0", *RESTS)
    results = drive(guest, *first, *RESTS, *(each for step in steps
                                             for each in (step, *RESTS, *quiet)), program=program)
    results, charged = results[len(first) + len(RESTS) - 1:], []
    for index in range(0, len(results) - 1, 2 * len(quiet)):
        before, done, idle, rested, *_, after = results[index:index + 2 * len(quiet) + 1]
        background_us = after["busy_us"] - rested["busy_us"]
        busy_ns = 1000 * (rested["busy_us"] - before["busy_us"] - background_us)
        charged.append(done | {
            "busy_ns": busy_ns, "deferred_ns": max(busy_ns - done.get("ns", 0), 0),
            "before": before, "after": after,
            "bytes_at_once": done["kernel_bytes"] - results[0]["kernel_bytes"],
            "bytes_idle": idle["kernel_bytes"] - results[0]["kernel_bytes"]})
    return charged


def growth(result, count):
    """Of one of the far hosts' or slowhandles' counts, over a charged step and its rests."""
    return result["after"][count] - result["before"][count]


def price(count, connect, teardown):
    """The figures of a connection, from two charged steps."""
    figures = {"connect_us": connect["ns"], "teardown_us": teardown["ns"],
               "deferred_us": connect["deferred_ns"] + teardown["deferred_ns"]}
    figures["total_us"] = sum(figures.values())
    return {name: ns / count / 1000 for name, ns in figures.items()}


def middle(runs):
    """The run with the median cost, and the failures of all."""
    runs = sorted(runs, key=lambda run: run["total_us"])
    return runs[len(runs) // 2] | {"failed": sum(run["failed"] for run in runs)}
