"""Clocks for calls and for child processes, and the rows of the table."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from experiments.common import print_row

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
COHJAX = (sys.executable, "-m", "cohjax")
COLUMNS = ("Measure", "Measured", "Ratio", "Target", "Met")
_THREADS = ThreadPoolExecutor(CORES)

# A child's peak memory starts from its parent's, so a small process stands between. On Linux
# it adopts the workers that the child leaves behind, so that their CPU time counts.
_LAUNCHER = """
import ctypes, json, os, resource, subprocess, sys, time
if sys.platform == "linux":
    ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
wall = time.perf_counter() - start
try:
    while True:
        os.wait()
except ChildProcessError:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
print(json.dumps([status, wall, used.ru_utime + used.ru_stime, peak]))
"""


class Cost(NamedTuple):
    """Seconds on the wall clock, seconds of CPU time on all cores, and a process's peak in GB."""

    wall: float
    cpu: float
    memory: float = 0.0

    def __str__(self) -> str:
        peak = f", {self.memory:.2f} GB" if self.memory else ""
        return f"{seconds(self.wall)} ({seconds(self.cpu)} CPU{peak})"


def seconds(value: float) -> str:
    """A time, in a unit that suits it."""
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)):  # noqa: B007
        if abs(value) >= size:
            break
    return f"{value / size:,.0f} {unit}" if value >= 100 * size else f"{value / size:.3g} {unit}"


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[Cost, Any]:
    """The mean cost of a call, which must wait for its own result, and the last result."""
    wall, cpu = time.perf_counter(), time.process_time()
    for _ in range(repeats):
        result = call()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return Cost(wall / repeats, max(cpu, 1e-9) / repeats), result


def warmed(call: Callable[[], Any], repeats: int = 1) -> tuple[Cost, float, Any]:
    """The steady cost of a call, how much longer the first took to compile, and the result."""
    first, _ = timed(call)
    steady, result = timed(call, repeats)
    return steady, max(first.wall - steady.wall, 0), result


def on_all_cores(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """Map a function that releases the GIL, with a thread a core."""
    return list(_THREADS.map(function, items))


def child(*command: object, status: int = 0) -> tuple[Cost, str]:
    """The cost of a whole process that should end with this status, and its standard error."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launcher, capture_output=True, text=True, check=True)
    ended, *cost = json.loads(done.stdout)
    if ended != status:
        raise RuntimeError(f"{launcher[4:]} ended with status {ended}:\n{done.stderr[-2000:]}")
    return Cost(*cost), done.stderr


def typical(runs: int, *command: object) -> Cost:
    """The median cost of a process, after one more run that warms every cache."""
    costs = [child(*command)[0] for _ in range(runs + 1)][1:]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def row(
    measure: str, measured: str, ratio: str = "-", target: str = "-", met: bool | str = "-"
) -> None:
    """Print a row of the table."""
    print_row(measure, measured, ratio, target, met if isinstance(met, str) else _yes(met))


def times(more: Cost, less: Cost) -> str:
    """The ratio of two costs."""
    return f"{more.wall / less.wall:.2f} ({more.cpu / less.cpu:.2f} in CPU time)"


def ratio_row(measure: str, first: Cost, second: Cost, most: float = 0, least: float = 0) -> None:
    """Print the ratio of two costs, with the bound that it should keep on the wall clock."""
    ratio, target = first.wall / second.wall, f"at most {most:g}" if most else f"at least {least:g}"
    met = ratio <= most if most else ratio >= least
    row(measure, f"{first} against {second}", times(first, second), target, met)


def _yes(met: bool) -> str:
    return "yes" if met else "**no**"
