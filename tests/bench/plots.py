# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The plots that Documentation/performance.md shows."""

import re

from matplotlib import rcParams
from matplotlib.figure import Figure

# Text stays text and IDs repeat, so the files are small and change only with their figures.
rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9,
                 "axes.spines.top": False, "axes.spines.right": False})

COLOURS = {"floor": "#999999", "stock": "#d55e00", "ours": "#0072b2", "native": "#009e73"}
KERNEL = {"floor": "Bare MADs", "stock": "Stock ib_cm", "ours": "Our ib_cm",
          "native": "Native CEPs"}
USER = {"stock": "librdmacm on stock", "ours": "librdmacm on ours", "native": "libucm"}

# By file: the rows, their figure, its description, the contenders' names, and the scale.
PLOTS = {
    "handshake": (("handshake", "burst"), "total_us",
                  "Connect + teardown in the kernel, µs (thousands of instructions)", KERNEL,
                  "linear"),
    "user": (("user",), "above_floor_us",
             "Connect to destroy with real QPs, µs above the floor", USER, "linear"),
    "peers": (("peers",), "total_us", "One connection a cold peer, in the kernel, µs", KERNEL,
              "linear"),
    "program_peers": (("program_peers",), "total_us",
                      "One connection a cold peer, in a program, µs", USER, "linear"),
    "cmtime": (("cmtime",), "end_to_end_ms", "cmtime from start to exit, ms", KERNEL, "log"),
    "loss": (("loss",), "p99_ms", "99th percentile of a connect, ms", KERNEL, "log"),
    "ends": (("ends",), "total_us", "Connect + teardown beside live ends, µs", KERNEL, "linear"),
}


def bars(results, figure_name, title, names, scale):
    cases = list(dict.fromkeys(result["case"] for result in results))
    contenders = [name for name in names if any(result["contender"] == name for result in results)]
    width = 0.8 / len(contenders)
    figure = Figure(figsize=(max(6.4, 1.4 * len(cases)), 2.6), layout="constrained")
    axes = figure.subplots()
    for place, contender in enumerate(contenders):
        own = [result for result in results if result["contender"] == contender]
        heights = [result[figure_name] for result in own]
        drawn = axes.bar([cases.index(result["case"]) - 0.4 + (place + 0.5) * width
                          for result in own], heights, width, color=COLOURS[contender],
                         label=names[contender])
        axes.bar_label(drawn, [f"{height:,.0f}" for height in heights], fontsize=8)
    axes.set_xticks(range(len(cases)),
                    [re.sub(r"\d{4,}", lambda n: f"{int(n[0]):,}", case).replace(", ", ",\n")
                     for case in cases])
    axes.set_yscale(scale)
    axes.margins(y=0.12)
    if scale == "log":
        axes.set_ylim(1, 3 * max(result[figure_name] for result in results))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.minorticks_off()
    axes.set_title(f"{title}; emulated", loc="left", fontsize=10)
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def draw(results, directory):
    """Return the files written: one for each plot that has results."""
    written = []
    for name, (rows, figure_name, *style) in PLOTS.items():
        if shown := [result for row in rows for result in results.of(row) if figure_name in result]:
            directory.mkdir(parents=True, exist_ok=True)
            written.append(directory / f"{name}.svg")
            bars(shown, figure_name, *style).savefig(written[-1], metadata={"Date": None})
    return written
