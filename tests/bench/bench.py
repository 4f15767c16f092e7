# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Measure ours, stock ib_cm and bare MADs side by side, in emulated guests with soft-RoCE."""

import argparse
import gc
import signal
import sys
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "guest"))
import driver  # noqa: E402
import far  # noqa: E402
import locks  # noqa: E402
import network_rows  # noqa: E402
import peer_rows  # noqa: E402
import plots  # noqa: E402
import rows  # noqa: E402
import user_rows  # noqa: E402
from results import Results  # noqa: E402
from rig import RigError, host, kernels  # noqa: E402
from rig.cluster import Cluster  # noqa: E402

ALL = tuple(driver.CONTENDERS)
CMS = ("ours", "native", "stock")
IB_CMS = ("ours", "stock")
# Who takes part in each row. The floor cannot resend, so a burst would lose its MADs.
# handles comes last, since it leaves the CM believing in its limit.
COUNTED = {rows.handshake: ALL, rows.slow: CMS, rows.burst: CMS, rows.ends: CMS,
           user_rows.user: ALL, user_rows.syscalls: ("native", "stock"), user_rows.cmtime: IB_CMS,
           peer_rows.peers: ALL, peer_rows.program_peers: CMS, peer_rows.neighbours: CMS,
           peer_rows.busy_server: CMS, peer_rows.churn: CMS, peer_rows.full_table: CMS,
           rows.infiniband: ALL, peer_rows.handles: CMS}
NETWORKED = {network_rows.loss: IB_CMS, network_rows.incast: IB_CMS,
             network_rows.close: ("native",)}
ON_DEBUG = {locks.locks: ("ours", "native")}
ROWS = [row.__name__ for row in COUNTED | NETWORKED | ON_DEBUG]


def parse_options():
    def numbers(kind):
        return lambda text: sorted({kind(word) for word in text.split(",")})

    parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW",
                        help=f"{', '.join(ROWS)}; default: all, or with --load none")
    parser.add_argument("--only", type=lambda text: text.split(","), default=ALL,
                        metavar="NAME,...", help=f"contenders: {', '.join(ALL)}")
    parser.add_argument("--ends", type=numbers(int), default=[1000, 100000], metavar="N,...",
                        help="live connection ends; default 1000,100000")
    parser.add_argument("--peers", type=numbers(int), default=[250, 1000, 10000], metavar="N,...",
                        help="cold peers; default 250,1000,10000")
    parser.add_argument("--cmtime", type=numbers(int), default=[100, 1000, 4000], metavar="N,...",
                        help="cmtime's connections; default 100,1000,4000")
    parser.add_argument("--loss", type=numbers(float), default=[1, 5, 20], metavar="PERCENT,...",
                        help="loss each way; default 1,5,20")
    parser.add_argument("--incast", type=int, default=10000, metavar="N",
                        help="connections begun at once by all guests together; default 10000")
    parser.add_argument("--close", type=int, default=100000, metavar="N",
                        help="connections of the file that is closed; default 100000")
    parser.add_argument("--kernel", choices=kernels.NAMES, default=kernels.DEFAULT)
    parser.add_argument("--time-limit", type=int, default=0, metavar="SECONDS",
                        help="then stop the guests, and report what has been measured")
    parser.add_argument("--load", type=Path, action="append", default=[], metavar="FILE",
                        help="begin with saved results; may be repeated, and the later win")
    parser.add_argument("--json", type=Path, default=host.BUILD / "bench.json", metavar="FILE")
    parser.add_argument("--plots", type=Path, default=host.BUILD / "plots", metavar="DIRECTORY")
    options = parser.parse_intermixed_args()
    for chosen, known in ((options.rows, ROWS), (options.only, ALL)):
        if unknown := set(chosen) - set(known):
            parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(known)}")
    if min(*options.ends, *options.cmtime, *options.peers, options.close) < 1 or options.incast < 3:
        parser.error("counts start at 1, and at 3 for --incast")
    if max(options.peers) > far.NETWORK.num_addresses:
        parser.error(f"there are {far.NETWORK.num_addresses} far hosts")
    if not all(0 <= percent < 100 for percent in options.loss) or options.time_limit < 0:
        parser.error("loss is from 0 to under 100, and a time limit is not negative")
    options.rows = options.rows or ([] if options.load else ROWS)
    return options


def make_cluster(kernel):
    cluster = Cluster(kernel, tests=False)
    host.run("make", "-s", "build/tests/bin/connbench", cwd=host.CHECKOUT)
    cluster.modules = driver.build_modules(cluster.kernel)
    return cluster


class Bench:
    def __init__(self, options, results):
        self.options, self.results, self.failures = options, results, []
        self.cluster = make_cluster(options.kernel)
        self.debug_cluster = make_cluster("debug") if self.plan(ON_DEBUG) else None
        results.use_setting(
            f"Linux {self.cluster.kernel.release}, emulated by QEMU, with soft-RoCE")

    def plan(self, table):
        """Return the chosen rows of a table, each with its chosen contenders."""
        return {row: chosen for row, contenders in table.items()
                if row.__name__ in self.options.rows and
                (chosen := [name for name in contenders if name in self.options.only])}

    def record(self, row, contender, case, figures):
        figures = {name: round(value, 2) for name, value in figures.items()}
        host.progress(f"{time.strftime('%T')} {row.__name__}, {contender}, {case}: {figures}")
        self.results.add({"row": row.__name__, "case": case, "contender": contender, **figures})

    def run_counted(self):
        if not (plan := self.plan(COUNTED)):
            return
        most = max(self.options.ends) // 2 + max(rows.BURST, *self.options.peers)
        guest = self.cluster.guest("none", counted=True, memory=2048 + most // 250)
        far.install(guest)
        for contender in ALL:
            if chosen := [row for row in plan if contender in plan[row]]:
                driver.load(guest, contender, capacity=most)
                rows.cycle(guest, rows.WINDOW, rows.WINDOW)  # warms up
            for row in chosen:
                far.forget(guest)
                for case, figures in row(guest, self.options):
                    self.record(row, contender, case, figures)
        self.cluster.end_scenario()

    def run_own_guests(self, cluster, table):
        with cluster:
            for row, contenders in self.plan(table).items():
                with self.noting_failure(cluster):
                    for measured in row(cluster, contenders, self.options):
                        self.record(row, *measured)

    @contextmanager
    def noting_failure(self, cluster):
        """A failure costs only the rows that share its guests."""
        try:
            yield
        except RigError as error:
            self.failures.append(f"{error}\n{cluster.report()}")
            host.progress(self.failures[-1])
            cluster.abandon()

    def run(self):
        # A collection would hold up the switch, and the guests would take that for loss.
        gc.disable()
        with host.turn_to_run_guests():
            host.progress(f"{time.strftime('%T')} starting")
            signal.signal(signal.SIGALRM, lambda *_: self.time_is_up())
            signal.alarm(self.options.time_limit)
            with self.cluster, self.noting_failure(self.cluster):
                self.run_counted()
            if self.plan(NETWORKED):
                self.run_own_guests(self.cluster, NETWORKED)
            if self.debug_cluster:
                self.run_own_guests(self.debug_cluster, ON_DEBUG)
            signal.alarm(0)

    def time_is_up(self):
        # Threads that wait for a guest end only when it does.
        for guest in self.cluster.in_use:
            guest.power_off()
        sys.exit(f"The time limit of {self.options.time_limit} s has passed")


def report(results, options):
    options.json.parent.mkdir(parents=True, exist_ok=True)
    results.save(options.json)
    for row in filter(results.of, ROWS):
        print(f"\n{results.table(row)}")
    print(f"\n{results.setting}. Written:", options.json, *plots.draw(results, options.plots),
          sep="\n  ")


def main():
    options, results = parse_options(), Results()
    for path in options.load:
        results.load(path)
    bench = Bench(options, results) if options.rows else None
    try:
        if bench:
            bench.run()
    finally:
        report(results, options)
    if bench and bench.failures:
        sys.exit("\n".join(f"Failed: {failure.splitlines()[0]}" for failure in bench.failures))


if __name__ == "__main__":
    try:
        main()
    except (RigError, OSError, ValueError) as failure:
        sys.exit(str(failure))
