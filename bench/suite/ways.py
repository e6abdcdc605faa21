"""One job, timed through the command line, the C API and Python."""

import subprocess
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import wellposed
from wellposed._commands import COMMANDS
from wellposed._library import find_library

BUILD = find_library().parent


class Timing(NamedTuple):
    python: float
    result: wellposed.Result
    cli: float = 0
    c: float = 0
    one_thread: float = 0
    limit: float = 0


def least(work: Callable[[], float], patience: float = 1.5) -> float:
    """The least time of as many runs as start within `patience` seconds, and of at most five."""
    times = [work()]
    while len(times) < 5 and sum(times) < patience:
        times.append(work())
    return min(times)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def words(options: dict[str, object], folder: Path) -> list[str]:
    """As bench_job takes them. Arrays are saved in the folder."""
    found = []
    for name, value in options.items():
        if isinstance(value, np.ndarray):
            np.save(folder / f"{name}.npy", value)
            found.append(f"{name}@{folder / name}.npy")
        else:
            found.append(name if value is True else f"{name}={value}")
    return found


def run(*line: object) -> str:
    done = subprocess.run(list(map(str, line)), capture_output=True, text=True, check=False)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr)
    return done.stdout


def through_c(command: str, given: list[str]) -> tuple[float, float]:
    """The seconds, and the limit."""
    elapsed, limit = map(float, run(BUILD / "bench/bench_job", command, *given).split())
    return elapsed, limit


def time_python(command: str, options: dict[str, object]) -> Timing:
    keywords = {name.replace("-", "_"): value for name, value in options.items()}
    results = []

    def call() -> None:
        with warnings.catch_warnings(action="ignore", category=wellposed.ConvergenceWarning):
            results[:] = [getattr(wellposed, command)(**keywords)]

    return Timing(least(lambda: seconds(call)), results[0])


def time_all(command: str, options: dict[str, object], folder: Path) -> Timing:
    given = words(options, folder)
    flags = [word[5:] if word.startswith("data@") else "--" + word.replace("@", "=") for word in given]
    flags += ["--no-report"] if "no_report" in COMMANDS[command].options else []
    line = BUILD / "wellposed", command, *flags, "--quiet", "--overwrite", "-o", folder / "result"
    limits = []

    def one_thread() -> float:
        elapsed, limit = through_c(command, [*given, "threads=1"])
        limits.append(limit)
        return elapsed

    return time_python(command, options)._replace(
        cli=least(lambda: seconds(lambda: run(*line))),
        c=least(lambda: through_c(command, given)[0]),
        one_thread=least(one_thread),
        limit=min(limits),
    )
