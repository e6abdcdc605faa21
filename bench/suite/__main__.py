"""Prints the tables of docs/benchmarks.md: python bench/suite [PATTERN]

PATTERN is a regular expression that picks rows by their first two cells. All of them take about 20 minutes.
"""

import contextlib
import dataclasses
import re
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import scipy.fft
from cases import Case, case, unwrapped
from peers import Goal
from rows import BLURS, ROWS, Rival, Row
from ways import Timing, through_c, time_all, words

import wellposed

PLANES_TIMED, DEADLINE = 10, 12
LIMITED = 14  # further than this from its limit, a job's work is not its transforms


def goal_of(row: Row, given: Case, plane: int | tuple[()], timing: Timing) -> Goal:
    closer = getattr(wellposed, given.command)(**given.inputs | row.options | {"data": given.data}, tolerance=1e-6)
    distance = float(np.sqrt(np.mean(np.abs(timing.result.estimate[plane] - closer.estimate) ** 2)))
    deadline = DEADLINE * timing.python / max(len(given.batch), 1)
    return Goal(closer.estimate, max(distance, 1e-4 * float(closer.estimate.std())), max(deadline, 0.2))


def time_rival(rival: Rival, row: Row, given: Case, timing: Timing) -> tuple[float, bool]:
    """The seconds, and whether they are only a lower bound. A batch is timed on its first planes."""
    planes = [(i, dataclasses.replace(given, batch=given.batch[i:] + given.batch[:i])) for i in range(PLANES_TIMED)]
    times, cut_short = [], False
    for index, plane in planes if given.batch else [((), given)]:
        goal = [goal_of(row, plane, index, timing)] if row.descends else []
        times.append(rival.seconds(plane, *goal))
        cut_short |= bool(goal) and times[-1] > goal[0].deadline
    repeats = timing.result.summary[rival.repeats] if isinstance(rival.repeats, str) else rival.repeats
    return float(np.mean(times)) * repeats * max(len(given.batch), 1), cut_short


def fastest_rival(row: Row, given: Case, timing: Timing) -> str:
    found = []
    for rival in sorted(row.rivals, key=lambda rival: rival.baseline):
        with contextlib.suppress(ModuleNotFoundError, NotImplementedError):
            if not (found and rival.baseline):
                found.append((*time_rival(rival, row, given, timing), rival.name))
    if not found:
        return "none installed | |"
    seconds, cut_short, name = min(found)
    over = "over " * cut_short
    return f"{name} | {over}{seconds:.3g} | {over}{seconds / timing.python:.1f}"


def print_row(row: Row, name: str, folder: Path) -> None:
    given = unwrapped(case(name)) if row.options.get("boundary") == "unknown" else case(name)
    command, options = row.command or given.command, given.inputs | row.options
    t = time_all(command, options, folder)
    limit = (
        f"{t.one_thread / t.limit:.1f}"
        if t.one_thread < LIMITED * t.limit and command not in ("linear", "scatter")
        else ""
    )
    ours = f"{t.cli:.3g} | {t.c:.3g} | {t.python:.3g} | {t.one_thread / t.c:.1f} | {limit}"
    label = row.label + ("" if t.result.summary.get("converged", True) else " (not converged)")
    print(f"| {label} | `{command}` {name} | {ours} | {fastest_rival(row, given, t)} |", flush=True)


def print_step(name: str, folder: Path) -> None:
    """From the difference between two runs whose solves are cut at different lengths."""
    given = case(name)
    fixed = {"data": given.data, "prior": "heavy:gradient:scale=4", "noise": "gaussian:sigma=2", "boundary": "unknown"}
    draws = max(1, 10**6 // given.data.size // 4)
    options = given.inputs | fixed | {"sampler": "rjpo", "chains": 1, "warmup": 0, "draws": draws, "threads": 1}
    runs = [
        np.min([through_c("deconv", words(options | {"cg-steps": n}, folder)) for _ in range(2)], 0) for n in (5, 35)
    ]
    step, limit = 1e6 * (runs[1] - runs[0]) / (30 * draws)
    print(f"| CG step | {name} | {step:.3g} | {limit:.3g} | {step / limit:.2f} |", flush=True)


def main(pattern: str, folder: Path) -> None:
    print("| Job | Input | CLI | C | Python | Gain from threads | Over the limit | Fastest rival | Its time | Ratio |")
    print("|---" * 10 + "|")
    for row in ROWS:
        for name in row.cases:
            if re.search(pattern, f"{row.label} {name}"):
                print_row(row, name, folder)
    print("\n| | Input | µs | Limit, µs | Ratio |\n" + "|---" * 5 + "|")
    for name in BLURS[1:]:
        if re.search(pattern, f"CG step {name}"):
            print_step(name, folder)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as temporary,
        scipy.fft.set_workers(-1),
        warnings.catch_warnings(action="ignore"),
    ):
        main(sys.argv[1] if len(sys.argv) > 1 else "", Path(temporary))
