# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Measure libucm-job's start-up cost and first-message latency, in guests with soft-RoCE."""

import argparse
import json
import statistics
import sys
from pathlib import Path

from rig import RigError, host, mpirun
from rig.cluster import Cluster

sys.path.append(str(Path(__file__).parents[1] / "guest"))
from launcher import Job  # noqa: E402

ROWS = ("start", "latency", "remote")
PEERS = 9
# For its default of 1024 peers, rxm asks for a longer CQ than soft-RoCE has.
RXM = "FI_UNIVERSE_SIZE=16 job-bench-rxm /shared/meeting"
# The CM, the command and the job's settings.
CONTENDERS = {
    "libucm-job, cm": ("native", "job-bench latency", {"methods": "cm"}),
    "libucm-job, ud": ("native", "job-bench latency", {"methods": "ud"}),
    "rxm on stock ib_cm": ("stock", RXM, {}),
    "rxm, CM polled without pause": ("stock", f"FI_OFI_RXM_CM_PROGRESS_INTERVAL=0 {RXM}", {}),
}


def samples(guests, ranks, command, **settings):
    """Of two guests, the first has rank 0 alone."""
    guests[0].run("rm -rf /shared/meeting; mkdir /shared/meeting")
    slots = [1, ranks - 1] if len(guests) == 2 else None
    job = Job(guests, "pmi1", ranks, command, slots=slots, shared_memory="off", **settings)
    return [json.loads(line) for line in job.wait(180).stdout.splitlines() if line.startswith("{")]


def median(rows, key):
    return statistics.median(row[key] for row in rows)


def start(guest, sizes):
    print("\nStart-up a rank, with the cm method, in one counted guest")
    print(f"{'':5}{'on demand':>24}{'eager':>24}")
    print("ranks" + f"{'ms':>8}{'KB':>8}{'QPs':>8}" * 2)
    samples([guest], 2, "job-bench start", methods="cm")  # fills the file cache
    for ranks in sizes:
        line = f"{ranks:5}"
        for eager in ("off", "on"):
            rows = samples([guest], ranks, "job-bench start", methods="cm", eager=eager)
            if len(rows) != ranks:
                raise RigError(f"{len(rows)} of {ranks} ranks reported")
            took_us = max(row["ended_us"] for row in rows) - min(row["began_us"] for row in rows)
            line += (f"{took_us / 1000 / ranks:8.1f}{median(rows, 'resident_kb'):8.0f}"
                     f"{median(rows, 'qps'):8.0f}")
        print(line, flush=True)


def latency(guests, where):
    host.parallel(mpirun.hide_kernel_symbols, guests)
    print(f"\nRound trip of the first message to each of {PEERS} peers {where}, in ms")
    print(f"{'':30}{'min':>9}{'median':>9}{'max':>9}{'second trip':>13}")
    for name, (cm, command, settings) in CONTENDERS.items():
        host.parallel(lambda guest: guest.cm == cm or guest.use_cm(cm), guests)
        samples(guests, 2, command, **settings)  # fills the file and neighbour caches
        rows = samples(guests, 1 + PEERS, command, **settings)
        first = sorted(row["first_us"] / 1000 for row in rows)
        print(f"{name:30}{first[0]:9.2f}{statistics.median(first):9.2f}{first[-1]:9.2f}"
              f"{median(rows, 'second_us') / 1000:13.2f}", flush=True)


def measure(cluster, rows, sizes):
    if rows & {"start", "latency"}:
        guest = cluster.guest("native", counted=True, memory=2048)
        if "start" in rows:
            start(guest, sizes)
        if "latency" in rows:
            latency([guest], "in one counted guest")
        cluster.end_scenario()
    if "remote" in rows:
        latency(cluster.guests(2, "native", memory=2048), "on another guest, by the wall clock")
        cluster.end_scenario()


def main():
    parser = argparse.ArgumentParser(prog="make bench-job JOB_BENCH=", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; default: all")
    parser.add_argument("--ranks", type=lambda text: [int(word) for word in text.split(",")],
                        default=[4, 16, 64], metavar="N,...", help="for start; default 4,16,64")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(ROWS)}")
    if min(options.ranks) < 1:
        parser.error("a job has at least one rank")
    cluster = Cluster()
    with host.turn_to_run_guests(), cluster:
        try:
            measure(cluster, set(options.rows or ROWS), options.ranks)
        except RigError as error:
            sys.exit(f"{error}\n{cluster.report()}")


if __name__ == "__main__":
    main()
