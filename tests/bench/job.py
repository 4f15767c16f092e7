# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""job.py [start] [latency]: libucm-job's start-up cost, and its first-message latency.

Both run on two emulated guests with soft-RoCE, under Hydra, by the wall clock.
"""

import json
import statistics
import sys
from pathlib import Path

from rig import host
from rig.cluster import Cluster

sys.path.append(str(Path(__file__).parents[1] / "guest"))
from launcher import Job  # noqa: E402

SIZES = [4, 16, 32, 64]
LATENCY_RANKS = 12
LATENCY_RUNS = 3


def samples(guests, ranks, command, **settings):
    output = Job(guests, "pmi1", ranks, command, **settings).wait(200).stdout
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def median(rows, key):
    return statistics.median(row[key] for row in rows)


def start(guests):
    print("\nStart-up with the cm method: the slowest rank's time, the median rank's memory")
    print(f"{'':5} {'on demand':>26} {'eager':>26}\n{'ranks':5}" +
          f" {'ms':>8} {'KB':>8} {'QPs':>8}" * 2)
    samples(guests, 2, "job-bench start", methods="cm")  # fills the guests' file caches
    for ranks in SIZES:
        line = f"{ranks:5}"
        for eager in ("off", "on"):
            rows = samples(guests, ranks, "job-bench start", methods="cm", eager=eager,
                           connect_timeout="150s")
            assert len(rows) == ranks
            line += (f" {max(row['start_ms'] for row in rows):8} "
                     f"{median(rows, 'resident_kb'):8.0f} {median(rows, 'connections'):8.0f}")
        print(line, flush=True)


def latency(guests):
    def measure(name, command, **settings):
        rows = [row for run in range(LATENCY_RUNS)
                for row in samples(guests, LATENCY_RANKS, command(run), **settings)]
        first = sorted(row["first_us"] / 1000 for row in rows)
        print(f"{name:32} {first[0]:8.1f} {statistics.median(first):8.1f} {first[-1]:8.1f} "
              f"{median(rows, 'second_us') / 1000:12.1f}", flush=True)
        return statistics.median(first)

    def rxm(run):
        guests[0].run(f"mkdir /shared/rxm{run}")
        return f"job-bench-rxm /shared/rxm{run}"

    print(f"\nRound trip of the first message to a peer on another guest, in ms "
          f"({LATENCY_RUNS * LATENCY_RANKS // 2} peers)")
    print(f"{'':32} {'min':>8} {'median':>8} {'max':>8} {'second trip':>12}")
    ours = measure("libucm-job, cm on ib_cep", lambda _: "job-bench latency", methods="cm")
    measure("libucm-job, ud", lambda _: "job-bench latency", methods="ud")
    host.parallel(lambda guest: guest.use_cm("stock"), guests)
    theirs = measure("libfabric rxm on stock ib_cm", rxm)
    print(f"rxm's median is {theirs / ours:.1f} times that of the cm method.")


def main():
    cluster = Cluster()
    with host.turn_to_run_guests(), cluster:
        guests = cluster.guests(2, "native", memory=2048)
        for part in (start, latency):
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part(guests)
        cluster.end_scenario()


if __name__ == "__main__":
    main()
