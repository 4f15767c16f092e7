# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Measure ours, stock ib_cm and bare MADs side by side, in emulated guests with soft-RoCE."""

import argparse
import json
import sys
import time
from pathlib import Path

import rows
from rig import RigError, build, host, kernels
from rig.cluster import Cluster

# Each contender's CM, and the module that calls it.
CONTENDERS = {
    "floor": ("none", "cmbench_floor"),
    "ours": ("ours", "cmbench_ib_cm"),
    "native": ("native", "cmbench_native"),
    "stock": ("stock", "cmbench_ib_cm"),
}
CMS = ("ours", "native", "stock")
# Who takes part in each row. The floor cannot resend, so a burst would lose its MADs.
ROWS = {"handshake": tuple(CONTENDERS), "slow": CMS, "burst": CMS, "ends": CMS,
        "cmtime": ("ours", "stock"), "loss": ("ours", "stock")}


def parse_options():
    def numbers(kind):
        return lambda text: sorted({kind(word) for word in text.split(",")})

    parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; default: all")
    parser.add_argument("--only", type=lambda text: text.split(","), default=list(CONTENDERS),
                        metavar="NAME,...", help=f"contenders: {', '.join(CONTENDERS)}")
    parser.add_argument("--ends", type=numbers(int), default=[1000, 100000], metavar="N,...",
                        help="live connection ends; default 1000,100000")
    parser.add_argument("--cmtime", type=numbers(int), default=[100, 1000, 4000], metavar="N,...",
                        help="cmtime's connections; default 100,1000,4000")
    parser.add_argument("--loss", type=numbers(float), default=[1, 5, 20], metavar="PERCENT,...",
                        help="loss each way; default 1,5,20")
    parser.add_argument("--kernel", default=kernels.DEFAULT)
    parser.add_argument("--json", type=Path, default=host.BUILD / "bench.json", metavar="FILE")
    options = parser.parse_args()
    for chosen, known in ((options.rows, ROWS), (options.only, CONTENDERS)):
        if unknown := set(chosen) - set(known):
            parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(known)}")
    if min(options.ends + options.cmtime) < 1 or not all(0 <= p < 100 for p in options.loss):
        parser.error("counts start at 1, and loss is from 0 to under 100")
    options.rows = options.rows or list(ROWS)
    return options


class Bench:
    def __init__(self, options):
        self.options = options
        self.results = []
        self.cluster = Cluster(options.kernel, tests=False)
        self.cluster.modules, _ = build.kbuild(self.cluster.kernel, self.cluster.kernel.name,
                                               "CEP_TESTS=1", "CEP_BENCH=1", "KCFLAGS=-g0")

    def plan(self, names):
        """Return each chosen contender with its chosen rows among names."""
        plan = {contender: [row for row in ROWS if row in names and row in self.options.rows and
                            contender in ROWS[row]]
                for contender in CONTENDERS if contender in self.options.only}
        return {contender: chosen for contender, chosen in plan.items() if chosen}

    def record(self, row, contender, cases):
        for case, figures in cases:
            figures = {name: round(value, 1) for name, value in figures.items()}
            host.progress(f"{time.strftime('%T')} {contender}, {case}: {figures}")
            self.results.append({"row": row, "case": case, "contender": contender, **figures})

    def load(self, guest, contender, **parameters):
        cm, module = CONTENDERS[contender]
        guest.use_cm(cm)
        guest.insmod("cmbench", local=guest.ipv4, **parameters)
        guest.insmod(module)

    def run_counted(self):
        if not (plan := self.plan(set(ROWS) - {"loss"})):
            return
        most = max(self.options.ends)
        guest = self.cluster.guest("none", counted=True, memory=2048 + most // 500)
        for contender, chosen in plan.items():
            self.load(guest, contender, capacity=most // 2 + rows.BURST)
            rows.cycle(guest, rows.WINDOW, rows.WINDOW)  # warms up
            for row in chosen:
                self.record(row, contender, getattr(rows, row)(guest, self.options))
        self.cluster.end_scenario()

    def run_lossy(self):
        for contender in self.plan({"loss"}):
            guests = self.cluster.guests(2, "none", cpus=1)
            host.parallel(lambda pair: self.load(pair[0], contender, peer=pair[1].ipv4,
                                                 peer_mac=pair[1].eth0.mac),
                          [guests, guests[::-1]])
            self.record("loss", contender, rows.loss(guests[0], self.cluster.switch, self.options))
            # A failed disconnect may leave an end behind, and with it a module that cannot unload.
            if trouble := "".join(guest.console.trouble() or "" for guest in guests):
                raise RigError(trouble)
            self.cluster.abandon()

    def run(self):
        with host.turn_to_run_guests(), self.cluster:
            try:
                self.run_counted()
                self.run_lossy()
            except RigError as error:
                raise RigError(f"{error}\n{self.cluster.report()}") from None


def add_floor_ratios(results):
    """A burst is held against the floor with a full window."""
    floors = {result["case"]: result["total_us"] for result in results
              if result["contender"] == "floor"}
    for result in results:
        case = f"{rows.WINDOW} in flight" if result["row"] == "burst" else result["case"]
        if case in floors:
            result["x_floor"] = round(result["total_us"] / floors[case], 2)


def print_table(row, results):
    cases = list(dict.fromkeys(result["case"] for result in results))
    columns = [name for name in dict.fromkeys(name for result in results for name in result)
               if name not in ("row", "case", "contender")]
    print(f"\n{row:28}" + "".join(f"{name:>{len(name) + 3}}" for name in columns))
    for result in sorted(results, key=lambda result: cases.index(result["case"])):
        print(f"{result['case']:20}{result['contender']:8}" +
              "".join(f"{result.get(name, '-'):>{len(name) + 3}}" for name in columns))


def report(bench):
    add_floor_ratios(bench.results)
    for row in ROWS:
        if results := [result for result in bench.results if result["row"] == row]:
            print_table(row, results)
    setting = f"Linux {bench.cluster.kernel.release}, emulated by QEMU, with soft-RoCE"
    bench.options.json.write_text(
        json.dumps({"setting": setting, "results": bench.results}, indent=1) + "\n")
    print(f"\n{setting}. Written to {bench.options.json}")


def main():
    bench = Bench(parse_options())
    try:
        bench.run()
    finally:
        report(bench)


if __name__ == "__main__":
    try:
        main()
    except RigError as failure:
        sys.exit(str(failure))
