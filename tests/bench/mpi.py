# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Measure one MPI program over the provider, over verbs;ofi_rxm and over UCX, on soft-RoCE."""

import argparse
import collections
import itertools
import json
import statistics
import sys
from pathlib import Path

from rig import RigError, host, mpirun
from rig.cluster import Cluster
from rig.guest import eventually

sys.path.append(str(Path(__file__).parents[1] / "guest"))
from launcher import Job  # noqa: E402

ROWS = ("start", "pair", "ring", "loss")
MEETINGS = (f"/tmp/meeting{number}" for number in itertools.count())
# Nothing but the contender is loaded to carry messages.
COMMON = "--mca mpi_yield_when_idle 1 --mca btl self"
CEP = f"{mpirun.USE_PROVIDER} -x FI_PROVIDER=cep -x FI_PROVIDER_PATH={mpirun.PROVIDER_DIRECTORY}"
# For its default of 1024 peers, rxm asks for a longer CQ than soft-RoCE has.
RXM = ("--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include 'verbs;ofi_rxm' "
       "-x FI_PROVIDER=verbs,ofi_rxm -x FI_VERBS_IFACE=eth0 -x FI_UNIVERSE_SIZE=32")
# Open MPI takes UCX only on Mellanox's adapters unless told otherwise. With its check of
# each datagram's GID, UCX never connects over soft-RoCE and IPv4.
UCX = ("--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any "
       "-x UCX_NET_DEVICES=rxe0:1 -x UCX_UD_VERBS_ETH_DGID_CHECK=n")
# As many buffers as the provider has. Setting up its default number is most of UCX's start.
UCX_TUNED = (f"{UCX} -x UCX_IB_RX_QUEUE_LEN=256 -x UCX_IB_RX_BUFS_GROW=256 "
             "-x UCX_IB_TX_BUFS_GROW=128")
# The CM, and mpirun's options.
CONTENDERS = {
    "cep": ("ours", CEP),
    "cep-adapter": ("ours", f"{CEP} -x CEP_JOB_SHARED_MEMORY=off"),
    "rxm": ("stock", RXM),
    "rxm-tuned": ("stock", f"{RXM} -x FI_OFI_RXM_CM_PROGRESS_INTERVAL=0 -x FI_OFI_RXM_USE_SRX=1 "
                           "-x FI_OFI_RXM_BUFFER_SIZE=4096 -x FI_OFI_RXM_RX_SIZE=256 "
                           "-x FI_OFI_RXM_TX_SIZE=128"),
    "ucx": ("stock", UCX),
    "ucx-tuned": ("stock", f"{UCX_TUNED} -x UCX_TLS=sm,rc,self"),
    "ucx-adapter": ("stock", f"{UCX_TUNED} -x UCX_TLS=rc,self"),
}


class Run:
    """mpi-bench, whose ranks meet in the first guest, or else in the shared directory."""

    def __init__(self, guests, name, ranks, mode, options=""):
        cm, contender = CONTENDERS[name]
        host.parallel(lambda guest: guest.cm == cm or guest.use_cm(cm), guests)
        self.meeting = next(MEETINGS).replace("/tmp", "/shared" if guests[1:] else "/tmp")
        guests[0].run(f"mkdir {self.meeting}")
        self.job = Job(guests, "pmix", ranks, f"mpi-bench {self.meeting} {mode}",
                       options=f"{COMMON} {contender} {options}")

    def lines(self):
        return [json.loads(line) for line in self.job.process.stdout.splitlines()
                if line.startswith("{") and line.endswith("}")]

    def finish(self):
        self.job.wait(500)
        return self.lines()


def span(rows, first, last):
    """In one guest, from the earliest rank's first moment to the latest one's last, in ms."""
    return (max(row[last] for row in rows) - min(row[first] for row in rows)) / 1000


def start(guest, options):
    """An idle guest's clock would leap while it waits for a file of the host's."""
    never_idle = guest.start("chrt --idle 0 sh -c 'while :; do :; done'")
    print("\nMPI_Init to the end of the first all-to-all, in one counted guest, in ms")
    print(f"{'':14}{'ranks':>6}{'total':>9}{'MPI_Init':>10}{'the rest':>10}")
    for ranks, name in itertools.product(options.ranks, options.contenders):
        rows = Run([guest], name, ranks, "start").finish()
        total, init = span(rows, "began_us", "ended_us"), span(rows, "began_us", "initialized_us")
        print(f"{name:14}{ranks:6}{total:9.0f}{init:10.0f}{total - init:10.1f}", flush=True)
    never_idle.kill()


def pair(guest, options):
    print("\nPing-pong between two ranks, in one counted guest: one way, in us")
    for name in options.contenders:
        times = collections.defaultdict(list)
        for row in Run([guest], name, 2, "pair").finish():
            times[row["bytes"]].append(row["one_way_us"])
        print(f"{name:14}" + "".join(f"{size:10} B {statistics.median(each):9.1f}"
                                     for size, each in times.items()), flush=True)


def ring(guest, options):
    print("\nThe most that a rank has after one pass round a ring, in one counted guest")
    print(f"{'':14}{'ranks':>6}{'pinned KB':>11}{'RC QPs':>8}{'UD QPs':>8}")
    for ranks, name in itertools.product(options.ranks, options.contenders):
        run = Run([guest], name, ranks, "ring")
        eventually(lambda: len(run.lines()) == ranks, "the ring", 500)
        qps = json.loads(guest.run("rdma -j resource show qp").stdout)
        # A QP is listed under the thread that made it.
        threads = [guest.run(f"ls /proc/{row['pid']}/task").stdout.split() for row in run.lines()]
        guest.run(f"touch {run.meeting}/counted.0")
        rows = run.finish()
        counts = [max(sum(qp["type"] == kind and str(qp.get("pid")) in own for qp in qps)
                      for own in threads) for kind in ("RC", "UD")]
        print(f"{name:14}{ranks:6}{max(row['pinned_kb'] for row in rows):11}"
              f"{counts[0]:8}{counts[1]:8}", flush=True)


def slowest(rows, first):
    return max(row["ended_us"] - row[first] for row in rows) / 1000


def loss(cluster, guests, options):
    ranks = options.ranks[0]
    print(f"\n{ranks} ranks in two guests, {options.runs} runs at 1% loss, in ms by the wall clock")
    print(f"{'':14}{'MPI_Init and all-to-all':>27}{'the all-to-all alone':>27}")
    print(f"{'':14}" + f"{'no loss':>9}{'median':>9}{'worst':>9}" * 2 + "  packets lost")
    for name in options.contenders:
        Run(guests, name, 2, "start").finish()  # fills the file and neighbour caches
        lossless = Run(guests, name, ranks, "start").finish()
        rule = cluster.switch.lose(0.01)
        runs = [Run(guests, name, ranks, "start").finish() for _ in range(options.runs)]
        rule.remove()
        line = f"{name:14}"
        for first in ("began_us", "initialized_us"):
            times = [slowest(rows, first) for rows in runs]
            figures = slowest(lossless, first), statistics.median(times), max(times)
            line += "".join(f"{figure:9.0f}" for figure in figures)
        print(f"{line}{rule.hits:14}", flush=True)


def prepare_counted(guest, options):
    """A rank that spins without yielding, as one does while rxm connects, would keep the only
    CPU for a whole tick. On a real node it has its own, so here it gets only a short slice.
    """
    mpirun.hide_kernel_symbols(guest)
    # Or else each session gets an equal share, the idle loop's too.
    guest.run("sysctl kernel.sched_autogroup_enabled=0")
    guest.run("mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug; "
              "cd /sys/kernel/debug/sched; echo HRTICK > features; echo 100000 > base_slice_ns")
    guest.discard()
    for name in {name.partition("-")[0] for name in options.contenders}:
        Run([guest], name, 1, "start").finish()  # fills the file cache


def measure(cluster, options):
    rows = [row for row in (start, pair, ring) if row.__name__ in options.rows]
    if rows:
        guest = cluster.guest("ours", counted=True, memory=6144)
        prepare_counted(guest, options)
        for row in rows:
            row(guest, options)
        cluster.end_scenario()
    if "loss" in options.rows:
        guests = cluster.guests(2, "ours", memory=2048)
        host.parallel(mpirun.hide_kernel_symbols, guests)
        loss(cluster, guests, options)
        cluster.end_scenario()


def parse_arguments():
    parser = argparse.ArgumentParser(prog="make bench-mpi MPI_BENCH=", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; default: all")
    parser.add_argument("--ranks", type=lambda text: [int(word) for word in text.split(",")],
                        default=[8, 32], metavar="N,...", help="default 8,32; loss takes the first")
    parser.add_argument("--contenders", type=lambda text: text.split(","), default=list(CONTENDERS),
                        metavar="NAME,...", help=f"{', '.join(CONTENDERS)}; default: all")
    parser.add_argument("--runs", type=int, default=20, help="for loss; default 20")
    options = parser.parse_args()
    options.rows = options.rows or ROWS
    for chosen, known in ((options.rows, ROWS), (options.contenders, CONTENDERS)):
        if unknown := set(chosen) - set(known):
            parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(known)}")
    if min(options.ranks) < 2 or options.runs < 1:
        parser.error("it takes at least two ranks and one run")
    return options


def main():
    options = parse_arguments()
    cluster = Cluster()
    with host.turn_to_run_guests(), cluster:
        try:
            measure(cluster, options)
        except RigError as error:
            sys.exit(f"{error}\n{cluster.report()}")


if __name__ == "__main__":
    main()
