"""Prints the table of docs/driving.md from the results of the three sensors.

for sensor in camera true-depth lidar; do
  mono-depth drive --episodes 36 --held-out --seed 1 --json --sensor $sensor > $sensor.json
done
python benchmarks/driving.py true-depth.json camera.json lidar.json
"""

import json
import sys
from pathlib import Path


def goal_times(figures):
    return {each["number"]: each["seconds"] for each in figures["results"] if each["ending"] == "goal"}


def main(*files):
    """The first file is the reference."""
    trials = {Path(file).stem: json.loads(Path(file).read_text()) for file in files}
    reference = goal_times(next(iter(trials.values())))
    for name, figures in trials.items():
        times = goal_times(figures)
        both = times.keys() & reference.keys()
        ratio = sum(times[number] for number in both) / sum(reference[number] for number in both)
        counts = (figures[key] for key in ("goals", "collisions", "falls", "stuck", "metres"))
        print(f"| `{name}`", *counts, f"{len(both) / len(reference):.0%}", f"{ratio:.2f} |", sep=" | ")


if __name__ == "__main__":
    main(*sys.argv[1:])
