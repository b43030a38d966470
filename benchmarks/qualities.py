"""Prints accuracy against latency for each quality, and draws it.

python benchmarks/qualities.py SET docs/qualities.png
"""

import json
import subprocess
import sys

from matplotlib.figure import Figure

from depth_estimation_ros.settings import QUALITIES

THREADS = {"2 threads": 2, "1 thread": 1}


def mono_depth(*arguments):
    return json.loads(
        subprocess.check_output(["mono-depth", *arguments, "--json"], stderr=subprocess.DEVNULL)
    )


def measure(data, quality):
    plain, mounted = (
        mono_depth("evaluate", "--data", data, "--quality", quality, *more) for more in ((), ("--mounted",))
    )
    row = {"d1": plain["delta1"], "no mount": plain["abs_rel"], "with the mount": mounted["abs_rel"]}
    row["obstacles"] = mounted["abs_rel_obstacles"]
    for name, count in THREADS.items():
        options = ("--quality", quality, "--threads", str(count), "--frames", "150")
        row[name] = mono_depth("bench", "--only", "topics", *options)["topics_ms"]
    print(quality, json.dumps(row), flush=True)
    return row


def main(data, picture):
    rows = [measure(data, quality) for quality in QUALITIES]
    figure = Figure((7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    for colour, error in (("C0", "no mount"), ("C1", "with the mount")):
        for style, threads in zip(("o-", "s:"), THREADS, strict=True):
            points = [(row[threads], 100 * row[error]) for row in rows]
            axes.plot(*zip(*points, strict=True), style, color=colour, label=f"{error}, {threads}")
        for quality, row in zip(QUALITIES, rows, strict=True):
            place = (row["2 threads"], 100 * row[error])
            axes.annotate(quality, place, (0, -15), textcoords="offset points", ha="center", fontsize=9)
    axes.set(xlabel="from a VGA image to depth and cloud, over DDS (ms)", ylabel="mean relative error (%)")
    axes.set(xlim=(0, None), ylim=(0, 14))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
